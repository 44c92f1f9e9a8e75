"""Puts the main branch's commits in order: git's wherever that is known, and otherwise by time. Pure."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import msgspec

from testmettle.flake.model import Run
from testmettle.project.git import SHORTEST_HASH, Commit

_STORED_DIGITS = 12  # Of an ancestor's hash. That tells apart the commits of the largest repositories.


class Revisions:
    """Finds the revisions that name a commit, though either may be abbreviated."""

    def __init__(self, revisions: Iterable[str]) -> None:
        self._by_start: defaultdict[str, list[str]] = defaultdict(list)
        for revision in revisions:
            self._by_start[revision[:SHORTEST_HASH]].append(revision)

    def naming(self, commit: str) -> list[str]:
        alike = self._by_start.get(commit[:SHORTEST_HASH], ())
        return [revision for revision in alike if revision.startswith(commit) or commit.startswith(revision)]


def ancestors_of(commits: Iterable[Commit]) -> tuple[str, ...]:
    """List the parents of a commit and of its nearest ancestors, as a run stores them."""
    return tuple(dict.fromkeys(parent[:_STORED_DIGITS] for commit in commits for parent in commit.parents))


def with_ancestry(runs: Iterable[Run], revisions: Iterable[str], commits: Mapping[str, Commit]) -> list[Run]:
    """Add to the runs of these revisions what git now knows about the order among them."""
    known = Revisions(revisions)
    hashes = {revision: commit for commit in commits for revision in known.naming(commit)}
    nearest = {revision: _nearest_known(commit, commits, known) for revision, commit in hashes.items()}

    def completed(run: Run) -> Run:
        if run.revision not in hashes:
            return run
        ancestors = tuple(dict.fromkeys([*run.ancestors, *nearest[run.revision]]))
        return msgspec.structs.replace(run, ancestors=ancestors, committed_at=commits[hashes[run.revision]].time)

    return list(map(completed, runs))


def positions_of(runs: Sequence[Run]) -> dict[str, int]:
    """Number the clean commits of these runs, which are oldest first. A commit comes after all its ancestors.

    Otherwise it stands by its own date, else by its first run, so that running an old one again reorders nothing.
    """
    times: dict[str, tuple[float, int]] = {}
    ancestors: defaultdict[str, set[str]] = defaultdict(set)
    for run in runs:
        if run.commit:
            times.setdefault(run.commit, (run.committed_at or run.happened_at, len(times)))
            ancestors[run.commit].update(run.ancestors)
    known = Revisions(times)
    sorter = TopologicalSorter(
        {commit: [other for ancestor in ancestors[commit] for other in known.naming(ancestor)] for commit in times}
    )
    try:
        sorter.prepare()
    except CycleError:  # Only a damaged bundle can say that.
        return {commit: position for position, commit in enumerate(times)}
    positions: dict[str, int] = {}
    ready: list[tuple[tuple[float, int], str]] = []
    while sorter.is_active():
        for commit in sorter.get_ready():
            heapq.heappush(ready, (times[commit], commit))
        _, commit = heapq.heappop(ready)
        positions[commit] = len(positions)
        sorter.done(commit)
    return positions


def _nearest_known(start: str, commits: Mapping[str, Commit], known: Revisions) -> list[str]:
    """Walk back from a commit along every line, as far as the first known revision."""
    found = []
    seen = set()
    pending = list(commits[start].parents)
    while pending:
        if (commit := pending.pop()) in seen:
            continue
        seen.add(commit)
        if known.naming(commit):
            found.append(commit[:_STORED_DIGITS])
        elif commit in commits:
            pending += commits[commit].parents
    return found
