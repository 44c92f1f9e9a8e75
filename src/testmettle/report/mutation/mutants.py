"""One mutation in full: what `mettle show` prints."""

from collections.abc import Iterator, Sequence

from testmettle.model.observations import Observation
from testmettle.model.trials import Verdict
from testmettle.model.wording import counted, one_line
from testmettle.report.mutation.session_data import Data, mutant_data
from testmettle.report.mutation.sessions import BLANK, DIFF_COLOURS, Line, mishaps, notes, place
from testmettle.report.mutation.suggestions import observation_data
from testmettle.results.diffs import find_hunk
from testmettle.results.mutants import Mutant

# Lines. Together they fit on one screen of a terminal, and `--verbose` has the rest.
CONTEXT = 6
TESTS_SHOWN = 10


def shown_data(mutant: Mutant, observation: Observation | None) -> Data:
    return mutant_data(mutant) | {
        "session_id": mutant.session_id,
        "tests": list(mutant.tests),
        "killer": mutant.killer,
        "killers": mutant.killers,
        "source": mutant.subject.source,
        "observation": observation_data(observation),
    }


def shown_lines(mutant: Mutant, observation: Observation | None, *, verbose: bool) -> Iterator[Line]:
    verdict = mutant.verdict.value
    colour = "green" if not mutant.is_open else "yellow" if mutant.is_alive else "magenta"
    yield one_line(f"{place(mutant.path, mutant.line)}  {verdict}  {mutant.id}  {mutant.expression}"), colour
    yield BLANK
    yield from _numbered_diff(mutant, len(mutant.subject.source) if verbose else CONTEXT)
    yield BLANK
    if mutant.explanation:
        yield one_line(mutant.explanation), "cyan"
    if mutant.accepted is not None:
        yield one_line(f"Accepted: {mutant.accepted}"), "green"
    if observation:
        yield from _observed(observation)
    yield from _evidence(mutant, verbose)
    yield BLANK
    yield one_line(f"Full id: {mutant.identification}"), None
    if mutant.operator:
        yield f"Operator: {mutant.operator}", None


def _numbered_diff(mutant: Mutant, context: int) -> Iterator[Line]:
    subject = mutant.subject
    if not (hunk := find_hunk(subject.source, mutant.source, context)):
        return
    number = (subject.first_line or 1) + hunk.start
    width = len(str(number + len(hunk.lines)))
    for text in hunk.lines:
        # A Ruby session's source is not as the file has it, so its lines have no numbers.
        label = "" if text.startswith("+") or not mutant.is_placed else str(number)
        yield f"{text[0]} {label:>{width}} | {text[1:]}".rstrip(), DIFF_COLOURS.get(text[0])
        number += not text.startswith("+")


def _observed(observation: Observation) -> Iterator[Line]:
    yield BLANK
    yield from ((one_line(text), None) for text in (observation.sentence, *observation.details))
    if suggestion := observation.suggestion:
        yield one_line(f"This catches it, after {place(suggestion.path, suggestion.line)}:"), None
        yield from ((f"  {line}", "green") for line in (*suggestion.imports, *suggestion.code.split("\n")))
    yield BLANK


def _evidence(mutant: Mutant, verbose: bool) -> Iterator[Line]:
    seen = mutant.evidence
    if mutant.verdict is Verdict.SURVIVED and seen.outcome and seen.outcome.passed:
        yield from _tests("ran this code and passed anyway", mutant.tests, verbose)
    elif mutant.verdict is Verdict.UNREACHED:
        yield from _tests("ran other parts of this subject", mutant.subject.tests, verbose)
    elif mutant.killers:
        yield from _tests("caught it", mutant.killers, verbose)
    elif mutant.killer:
        yield one_line(f"Caught by {mutant.killer}"), None
    for control in mutant.controls:
        mutated = f"{control.failures_with} of {control.runs_with} runs with the mutation"
        unmutated = f"{control.failures_without} of {control.runs_without} without"
        yield one_line(f"{control.test} failed {mutated}, and {unmutated}"), None
    logs = [seen.outcome.output] if seen.outcome and not seen.outcome.passed else []
    texts = (log.strip("\n") for log in [*logs, *([seen.log] if verbose else ())])
    yield from notes([*mishaps(seen), *filter(None, texts)])


def _tests(did: str, tests: Sequence[str], verbose: bool) -> Iterator[Line]:
    if not tests:
        return
    yield f"{counted(len(tests), 'test')} {did}:", None
    # The cases of one parametrized test would fill the list.
    families: dict[str, list[str]] = {}
    for test in tests:
        families.setdefault(test if verbose or len(tests) <= TESTS_SHOWN else test.partition("[")[0], []).append(test)
    names = [cases[0] if len(cases) == 1 else f"{name}  ({len(cases):,} cases)" for name, cases in families.items()]
    shown = names if verbose else names[:TESTS_SHOWN]
    yield from ((one_line(f"  {name}"), None) for name in shown)
    if len(shown) < len(names):
        yield f"  and {len(names) - len(shown):,} more; `--verbose` lists them", None
