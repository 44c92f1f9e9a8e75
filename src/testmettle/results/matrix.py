"""What each test is worth, from the journal of a run with `--matrix`. Pure."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from testmettle.model.results import Result
from testmettle.model.trials import TestId
from testmettle.results.entries import Entries


@dataclass(frozen=True)
class Catch:
    """A caught mutation, and every test that catches it."""

    mutation: str  # Its identification.
    path: str
    line: int | None
    killers: frozenset[TestId]  # Empty when no one test can be named, as when the suite does not load.


@dataclass(frozen=True)
class Matrix:
    session_id: str
    is_complete: bool
    tests: list[TestId]  # In the suite's order.
    tried: frozenset[str]  # The identifications of all its mutations, caught or not.
    catches: list[Catch]

    @property
    def mutations(self) -> int:
        return len(self.tried)


@dataclass(frozen=True)
class Loss:
    """What would no longer be caught without one test."""

    alone: list[Catch]
    shared: list[Catch]  # Caught besides only by tests that have been given up already.


def matrix_of(entries: Entries) -> Matrix | None:
    """Gather which tests catch each mutation. Give None for a run without `--matrix`."""
    if not entries.facts.get("matrix"):
        return None
    evil = [result for result in entries.results.values() if result.kind == "evil"]
    catches = [_catch(result, entries) for result in evil if result.verdict.is_caught]
    catches.sort(key=lambda catch: (catch.path, catch.line or 0, catch.mutation))
    tried = frozenset(result.identification for result in evil)
    return Matrix(entries.session_id, entries.ending == "complete", list(entries.tests), tried, catches)


def _catch(result: Result, entries: Entries) -> Catch:
    details = entries.details.get(result.identification)
    path = result.subject.split(":", 2)[-1].rpartition(":")[0]
    killers = frozenset(entries.tests[place] for place in result.killers or () if 0 <= place < len(entries.tests))
    return Catch(result.identification, path, details.line if details else None, killers)


def catch_counts(matrix: Matrix) -> Counter[TestId]:
    return Counter(test for catch in matrix.catches for test in catch.killers)


def sole_catches(matrix: Matrix) -> dict[TestId, list[Catch]]:
    """Find the mutations that only one test catches. The test with most of them comes first."""
    found = defaultdict(list)
    for catch in matrix.catches:
        if len(catch.killers) == 1:
            found[min(catch.killers)].append(catch)
    return dict(sorted(found.items(), key=lambda pair: (-len(pair[1]), pair[0])))


def idle_tests(matrix: Matrix) -> list[TestId]:
    """Find the tests that catch nothing."""
    counts = catch_counts(matrix)
    return [test for test in matrix.tests if not counts[test]]


def redundant_tests(matrix: Matrix) -> dict[TestId, list[TestId]]:
    """Find tests that could all go with no catch lost, each with tests that stay and catch all that it does."""
    caught: dict[TestId, set[int]] = {test: set() for test in matrix.tests}
    for number, killers in enumerate(dict.fromkeys(catch.killers for catch in matrix.catches)):
        for test in killers:
            caught[test].add(number)
    kept = _cover(set().union(*caught.values()), matrix.tests, caught)
    spare = [test for test in matrix.tests if caught[test] and test not in kept]
    covers = {kind: _cover(kind, kept, caught) for kind in {frozenset(caught[test]) for test in spare}}
    return {test: list(covers[frozenset(caught[test])]) for test in spare}


def _cover(wanted: Collection[int], tests: Iterable[TestId], caught: dict[TestId, set[int]]) -> dict[TestId, None]:
    """Choose few tests that catch all that is wanted, none of which could be spared. Of equals, take the earlier."""
    left, chosen = set(wanted), dict[TestId, None]()
    queue = [(-gain, place, test) for place, test in enumerate(tests) if (gain := len(caught[test] & left))]
    heapify(queue)
    while left:
        promised, place, test = heappop(queue)
        if (gain := len(caught[test] & left)) == -promised:
            chosen[test] = None
            left -= caught[test]
        elif gain:
            heappush(queue, (-gain, place, test))
    covering = Counter(number for test in chosen for number in caught[test].intersection(wanted))
    for test in list(chosen):
        if all(covering[number] > 1 for number in caught[test] if number in covering):
            covering.subtract(caught[test].intersection(wanted))
            del chosen[test]
    return chosen


def loss_without(catches: Iterable[Catch], tests: Collection[TestId], given_up: Collection[TestId] = ()) -> Loss:
    """Work out what is no longer caught without `tests`: one test, or all the cases of one."""
    own, gone = frozenset(tests), frozenset({*tests, *given_up})
    lost = [catch for catch in catches if catch.killers <= gone and not catch.killers.isdisjoint(own)]
    return Loss([catch for catch in lost if catch.killers <= own], [catch for catch in lost if catch.killers - own])
