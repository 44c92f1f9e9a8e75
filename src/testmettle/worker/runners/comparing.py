"""Compares what a mutated import leaves with what the unmutated one does, and finds the tests that can tell."""

import marshal
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ... import protocol
from ...model.baseline import ENDING, Baseline, function_name, function_of
from ...model.trials import Difference, Trial, TrialRequest
from .. import debug
from ..graphs import (
    ABSENT,
    ALL,
    ANYTHING,
    KEPT,
    TABLE,
    Graph,
    Readers,
    Slot,
    differences,
    paths_to,
    slots_in,
    vague_slots,
)
from ..slot_names import SlotNames
from .base import Context, Insertion
from .observations import Observation

UNMUTATED = TrialRequest("fresh import", (), is_mutated=False, compares=True)
WATCHED = TrialRequest("fresh import", None, is_mutated=False, tolerates_all=True)
"""The run of the whole suite that learns which slots each test reads."""


@dataclass(frozen=True)
class Usual:
    """The unmutated imports."""

    state: protocol.ImportState
    hits: dict[int, int]
    is_clear: bool  # Nothing in the graph is vague.


@dataclass(frozen=True)
class Watched:
    graph: Graph
    readers: Readers
    unsteady: set[Slot]  # They cannot be compared, or differ between two unmutated runs.

    @cached_property
    def names(self) -> SlotNames:
        return SlotNames(self.graph)


class Comparer:
    def __init__(self, context: Context, run: Callable[[TrialRequest, Insertion, Observation], Trial]) -> None:
        self._baseline, self._run = context.baseline, run
        self.names: frozenset[str] = frozenset()

    def compare(self, request: TrialRequest, insertion: Insertion) -> Trial:
        """Run the mutated imports. The trial has its readers, unless it fails or they cannot be told."""
        usual, hits = self._usual, self._startup_hits
        if not usual or any(usual.hits.get(site) != hits.get(site) for site in insertion.sites):
            return Trial("cold", refusal="their code runs while the tests are collected")
        trial = self._run(request, insertion, seen := Observation())
        if not (state := _state_of(trial, seen)):
            return trial
        if usual.is_clear and state.graph == usual.state.graph:
            return replace(trial, readers=(), difference=Difference(is_none=True))
        graph = marshal.loads(state.graph)
        if "_watched" not in vars(self):  # That run is dear, and may not be needed.
            usual_graph = marshal.loads(usual.state.graph)
            slots = differences(usual_graph, graph)
            if usual.is_clear and not slots:
                return replace(trial, readers=(), difference=Difference(is_none=True))
            if Readers(usual_graph, {}, everyone=1).of(slots):  # Something outside the project holds what differs.
                return trial
        if not (watched := self._watched):
            return trial
        slots = differences(watched.graph, graph)
        _log("differs", watched.graph, slots - watched.unsteady)
        readers, difference = self._readers(watched, slots), Difference(watched.names.of(slots))
        return replace(trial, readers=readers, difference=difference, imports_differ=not slots <= watched.unsteady)

    def readers_of(self, difference: Difference) -> tuple[int, ...] | None:
        """Find the tests that can now tell what an earlier run's comparison found. None is unknown."""
        watched = self._usual and self._watched
        slots = watched.names.find(difference.slots) if watched else None
        return self._readers(watched, slots) if watched and slots is not None else None

    def _readers(self, watched: Watched, slots: set[Slot]) -> tuple[int, ...] | None:
        tests, count = watched.readers.of(slots | watched.unsteady), len(self._baseline.tests)
        return None if tests >> count else tuple(test for test in range(count) if tests >> test & 1)

    @cached_property
    def _startup_hits(self) -> dict[int, int]:
        return self._baseline.startup.hits

    @cached_property
    def _usual(self) -> Usual | None:
        trial = self._run(UNMUTATED, Insertion(database="check"), seen := Observation())
        if not (state := _state_of(trial, seen)):
            return None
        self.names = state.names
        return Usual(state, seen.records[0].hits, is_clear=not vague_slots(marshal.loads(state.graph)))

    @cached_property
    def _watched(self) -> Watched | None:
        assert self._usual
        trial = self._run(WATCHED, Insertion(database="check"), seen := Observation())
        if not (state := _state_of(trial, seen)):
            return None
        graph = marshal.loads(state.graph)
        unsteady = differences(graph, marshal.loads(self._usual.state.graph)) | vague_slots(graph)
        _log("unsteady", graph, unsteady)
        everyone = (2 << len(self._baseline.tests)) - 1
        return Watched(graph, Readers(graph, reads_from(self._baseline, graph, state, seen), everyone), unsteady)


def _log(what: str, graph: Graph, slots: set[Slot]) -> None:
    for path in paths_to(graph, (slot for slot in slots if slot[1] != KEPT)) if debug.is_on() else ():
        debug.log(what, path)


def _state_of(trial: Trial, seen: Observation) -> protocol.ImportState | None:
    state = seen.collection.imports if seen.collection and trial.is_clean else None
    return state if state and state.graph else None


def reads_from(baseline: Baseline, graph: Graph, state: protocol.ImportState, seen: Observation) -> dict[Slot, int]:
    """Give the tests that read each slot, as bits. The bit above theirs is for what happens outside any test."""
    count = len(baseline.tests)
    all_tests, outside = (1 << count) - 1, 1 << count
    reads: defaultdict[Slot, int] = defaultdict(int)

    def charge(texts: Iterable[str], tests: int) -> None:
        from_then_on = all_tests & -(tests & -tests)
        for slot in slots_in(" ".join(texts)):
            reads[slot] |= from_then_on if slot[1] == KEPT else tests

    by_file, by_function, by_fixture = (defaultdict[str, int](int) for _ in range(3))
    by_name = defaultdict[str, defaultdict[object, int]](lambda: defaultdict(int))
    ran = {record.key for record in seen.tests}
    for place, test in enumerate(baseline.tests):
        by_file[test.case.file] |= 1 << place
        by_name[test.case.file][function_name(test.case.key)] |= 1 << place
        by_function[function_of(test.case.key)] |= 0 if test.case.key in ran else 1 << place
        for key in test.record.fixtures:
            by_fixture[key] |= 1 << place
    for file, text in state.reads.items():
        for slot, name in _with_names(graph, slots_in(text)):  # What a test function holds only goes into its cases.
            reads[slot] |= by_name[file].get(name, by_file[file]) if file else outside
    followed = 0
    for record in seen.records:
        if record.kind == "test":
            known = baseline.places.get(record.key)
            tests = by_function[function_of(record.key)] if known is None else 1 << known
            usual = record if known is None else baseline.tests[known].record
            followed |= tests
            if record.outcome == "failed" or (record.outcome, record.sites) != (usual.outcome, usual.sites):
                reads[ANYTHING] |= tests
        else:
            tests = outside if record.key == ENDING else by_fixture.get(record.key, all_tests)
        charge(record.noted("slots"), tests)
    reads[ANYTHING] |= all_tests & ~followed
    return dict(reads)


def _with_names(graph: Graph, slots: Iterable[Slot]) -> Iterator[tuple[Slot, object]]:
    """Give each slot of a namespace with its name. Going through one reads each name, and notices new ones."""
    for number, place in slots:
        kind, _, parts = graph[number]
        if kind == TABLE or place == ABSENT:
            yield (number, place), None
        elif place == ALL:
            yield (number, ABSENT), None
            yield from (((number, at), name) for at, name in enumerate(parts[::2]))
        else:
            yield (number, place), parts[2 * place]
