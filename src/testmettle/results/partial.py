"""Says what a score is limited to, when it is not the whole project's. Pure."""

from collections.abc import Iterator, Sequence

from testmettle.model.wording import counted, some
from testmettle.results.entries import Entries, Section

# With one of these, a run has no fewer operators than usual.
WITH_THE_USUAL = frozenset({"all", "default"})


def partial_label(entries: Entries, sections: Sequence[Section]) -> str | None:
    """Give words such as "2 changed lines" or "only src/cart.py", or None for a whole run."""
    return "; ".join([*_choices(entries, sections), *_endings(entries, sections)]) or None


def _choices(entries: Entries, sections: Sequence[Section]) -> Iterator[str]:
    facts = entries.facts
    mutations = [entry for section in sections for entry in section.mutations]
    if facts.get("lacks_whole_run"):
        yield f"what {len(facts['standing']):,} partial runs tried"
    if facts.get("retry"):
        yield counted(len(mutations), "retried mutation")
        return
    if since := facts.get("since"):
        lines = len({(entry.subject.path, entry.details.line) for entry in mutations})
        yield (
            f"{counted(lines, 'line')} with changed code or tests"
            if since.get("guarded")
            else counted(lines, "changed line")
        )
    if shard := facts.get("shard"):
        yield f"shard {shard['number']} of {shard['of']}"
    narrowed = facts.get("narrowed", {})
    if selection := narrowed.get("selection"):
        yield f"only {some(selection)}"
    operators = narrowed.get("operators", ())
    if left_out := [f"`{name[1:]}`" for name in operators if name.startswith("-")]:
        yield f"without {some(left_out)}"
    elif operators and WITH_THE_USUAL.isdisjoint(operators):
        yield f"only {some([f'`{name}`' for name in operators])}"
    if narrowed.get("functions_only"):
        yield "only functions"


def _endings(entries: Entries, sections: Sequence[Section]) -> Iterator[str]:
    if entries.samples:
        yield "a sample"
    elif any(section.untried for section in sections):
        yield "stopped early"
