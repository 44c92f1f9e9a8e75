"""Checks that some sessions may be joined: they are of one tool and one source, and no shard is missing. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from testmettle.model.errors import UserError
from testmettle.model.wording import some
from testmettle.results.entries import SubjectEntry
from testmettle.results.merge.merger import Part

HEADING = re.compile(r"(?s)(?:[ \t]*@.*?\n)?([ \t]*)(?:async[ \t]+)?def\b")
NAMED = 20  # Missing shards, in a message: about two lines of them.


def require_mergeable(parts: Sequence[Part]) -> None:
    ours = {part.entries.run.is_ours: part.name for part in parts}
    if len(ours) > 1:
        raise UserError(
            f"{ours[True]} was written by mettle and {ours[False]} by mutant, whose verdicts are recorded differently.",
            "Merge each tool's sessions by themselves.",
        )
    for subject, one, other in _conflicts(parts):
        raise UserError(
            f"`{subject.expression}` ({subject.path}) has different source in {one.name} and {other.name}.",
            "Run every shard on the same commit, and merge only the files of that run.",
        )
    _require_all_shards(parts)


def _conflicts(parts: Sequence[Part]) -> Iterator[tuple[SubjectEntry, Part, Part]]:
    sources: dict[object, tuple[str, Part]] = {}
    for part in parts:
        for subject in part.entries.subjects.values():
            claims: list[tuple[object, str]] = [(subject.identification, subject.source)]
            if part.entries.run.is_ours and (first := subject.first_line):  # An edit above a subject changes its name.
                lines = enumerate(subject.source.split("\n"), first)
                claims += [((subject.path, number), line) for number, line in lines]
            for place, text in claims:
                known, holder = sources.setdefault(place, (text, part))
                if known != text and holder is not part:
                    yield subject, holder, part
    splits = {part.shard and part.shard[0] for part in parts}
    if parts[0].entries.run.is_ours and (None in splits or len(splits) > 1):
        yield from _moved_functions(parts)


def _moved_functions(parts: Sequence[Part]) -> Iterator[tuple[SubjectEntry, Part, Part]]:
    """Find a function that two parts have on different lines.

    Functions may share a name, but then they differ in their decorators, or stand under an `if` or a `try`.
    """
    places: dict[tuple[str, str, str], tuple[set[str], Part]] = {}
    for part in parts:
        found = defaultdict(list)
        for subject in part.entries.subjects.values():
            heading, depth = HEADING.match(subject.source), subject.expression.rpartition(":")[2].count(".")
            if heading and len(heading[1].expandtabs(4)) <= 4 * depth:
                found[subject.path, subject.expression, heading[0]].append(subject)
        for key, subjects in found.items():
            names = {subject.identification for subject in subjects}
            known, holder = places.setdefault(key, (names, part))
            if known.isdisjoint(names):
                yield subjects[0], holder, part


def _require_all_shards(parts: Sequence[Part]) -> None:
    runs: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
    for part in parts:
        if part.shard:
            runs[part.shard[0]].add(part.shard[1])
    missing = [f"{number}/{of}" for (_, of), have in runs.items() for number in range(1, of + 1) if number not in have]
    # A file without its journal may be any shard.
    if len(missing) <= (unknown := sum(not part.entries.journal for part in parts)):
        return
    if len({of for _, of in runs}) < len(runs):
        raise UserError(
            f"These shards divide different lists of mutations, so some are missing from each: {some(missing, NAMED)}.",
            "Run every shard on the same commit, with the same selection, settings and Python.",
        )
    problem = f"Shard {missing[0]} is missing." if len(missing) == 1 else f"Shards {some(missing, NAMED)} are missing."
    if unknown:
        problem += f" The files without a journal can be only {unknown} of them."
    raise UserError(problem, f"Run `mettle run --shard {missing[0]}`, and give its session too.")
