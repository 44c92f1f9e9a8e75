"""What all runners share: their interface, what they know of the suite, and the running of tests in a process."""

import marshal
import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from ... import protocol
from ...model.baseline import Baseline, Case, function_of
from ...model.plan import DatabaseUse
from ...model.trials import Route, Trial, TrialRequest
from ..board import NO_STEP
from ..inserting import Mutant
from ..lightening import Lightener
from ..sandbox.locks import wait_for_lock
from ..sandbox.outside import restore_outside
from ..sandbox.sandbox import Sandbox
from ..turns import Turn
from .observations import Observation, trial_from
from .processes import Process, Processes
from .supervising import Allowance, Watch

# A test's short allowance is this, and so many times what it took in the baseline. It only chooses the next trial.
SHORT_CPU, SHORT_WALL, SHORT_TIMES = 0.04, 0.15, 3
# Its full allowance is the user's limit, and so many times what it took.
FULL_TIMES = 10
# A busy loop may have an infection probe for each of its many mutations.
INFECTION_TIMES = 10


@dataclass(frozen=True)
class Insertion:
    """What a trial is about."""

    mutant: Mutant | None = None
    sites: frozenset[int] = frozenset()  # Those of the original that the mutated code stands in for.
    database: DatabaseUse = "template"
    runs_at_import: bool = False
    may_reuse: bool = False  # Its tests may start from a state that was put back.
    may_lighten: bool = True
    writable: frozenset[str] = frozenset()  # Folders outside the sandbox, in which this mutant may make files.


class Runner(Protocol):
    def run(self, request: TrialRequest, insertion: Insertion) -> Trial:
        """Run a trial. Tests that would not start here as they do in the suite are left out, and named."""


@dataclass
class Context:
    """What a worker's runners know."""

    sandbox: Sandbox
    processes: Processes
    baseline: Baseline
    limits: protocol.Limits
    kept: Mapping[str, str | None]
    turn: Turn
    lightener: Lightener
    flaky: set[int] = field(default_factory=set)
    repeatable: set[int] = field(default_factory=set)
    unsteady: set[int] = field(default_factory=set)  # What they leave differs from run to run, even unmutated.
    unconfined: set[int | None] = field(default_factory=set)  # They write outside through other programs.
    wanted_outside: set[str] = field(default_factory=set)  # The new paths that the last failing test tried to write.
    test_seconds: float = 0.0  # The CPU time of all trials' tests so far.

    @cached_property
    def startup_allowance(self) -> Allowance:
        records = self.baseline.startup, self.baseline.ending
        return self._full(sum(one.cpu for one in records), sum(one.wall for one in records))

    def _full(self, cpu: float, wall: float) -> Allowance:
        return Allowance(self.limits.cpu + FULL_TIMES * cpu, self.limits.wall + FULL_TIMES * wall)

    def watch(self, order: Sequence[int | None], has_infection_probes: bool = False, **options: Any) -> Watch:
        """Make the watch for a run of these tests. None stands for one that the baseline does not have."""

        def allowance(step: int) -> tuple[Allowance, Allowance]:
            if step == NO_STEP or (place := order[step]) is None:
                startup = self.baseline.startup
                short = Allowance(SHORT_CPU + SHORT_TIMES * startup.cpu, SHORT_WALL + SHORT_TIMES * startup.wall)
                unknown = self._full(*[startup.wall + self.baseline.seconds] * 2)
                return short, self.startup_allowance if step == NO_STEP else unknown
            test = self.baseline.tests[place]
            # The baseline's CPU time leaves out the test's children, and the limit counts them.
            cpu = max(test.cpu, test.wall) if test.starts_programs else test.cpu
            full = self._full(cpu * INFECTION_TIMES if has_infection_probes else cpu, test.wall)
            # A test that is cut short does not clear up, which only does no harm inside the sandbox.
            short = Allowance(SHORT_CPU + SHORT_TIMES * test.cpu, SHORT_WALL + SHORT_TIMES * test.wall)
            return full if test.is_exclusive else short, full

        return Watch(allowance, **options)

    def confinement(self, tests: Iterable[int], insertion: Insertion) -> protocol.Confinement:
        """Give the limits of a process that is to run these tests."""
        tests = set(tests)
        claims, layout = self.sandbox.claims, self.sandbox.layout
        if not self.unconfined.isdisjoint({None, *tests}):
            return protocol.Confinement(self.limits.memory, None, claims)
        used = {*self.baseline.startup.noted("claim", "made"), *self.baseline.ending.noted("claim", "made")}
        if any(self.baseline.tests[test].writes_outside for test in tests):
            used = set(claims)
        folders = [str(layout.folder), str(layout.databases), "/dev", "/proc", *insertion.writable]
        return protocol.Confinement(self.limits.memory, [*folders, *map(existing_parent, used & claims)], claims)

    @contextmanager
    def sole_use(self, tests: Iterable[int]) -> Iterator[None]:
        """Wait until no other worker uses the ports, paths and databases that these tests do."""
        baseline = self.baseline
        if not (baseline.has_exclusive_startup or any(baseline.tests[test].is_exclusive for test in tests)):
            yield
            return
        lock = wait_for_lock(self.sandbox.setup.lock)
        try:
            yield
        finally:
            restore_outside(self.kept)
            os.close(lock)

    def tolerated(self, request: TrialRequest, test: int | None) -> bool:
        is_judged = request.judges_flaky and test in (request.tests or ())
        return request.tolerates_all or (test in self.flaky and not is_judged)

    def refused(self, route: Route, reason: str) -> Trial:
        return Trial(route, self.sandbox.setup.number, refusal=reason)

    def swaps(self, insertion: Insertion, counts_calls: bool) -> bytes | None:
        """Give None if the mutation cannot be swapped in."""
        assert insertion.mutant
        swaps = insertion.mutant.swaps(self.sandbox.setup.probe_name if counts_calls else None)
        return None if swaps is None else marshal.dumps(swaps)

    def lightening(self, request: TrialRequest, insertion: Insertion, order: Sequence[int | None]) -> bytes:
        """An unmutated trial keeps all its probes, since its counts are compared with the baseline's."""
        expects_pass = not (request.is_hasty or request.tolerates_all or request.judges_flaky)
        if not (request.is_mutated and insertion.mutant and insertion.may_lighten and expects_pass):
            return b""
        return self.lightener.swaps(order, insertion.mutant.subject, is_on_disk=request.runner == "fresh import")

    def save_mutant(self, mutant: Mutant, has_probes: bool) -> None:
        self.sandbox.edit(mutant.subject.path, mutant.file_bytes, mutant.module_code if has_probes else None)

    def observe(self, process: Process, request: protocol.Request[Any], watch: Watch, seen: Observation) -> Any:
        """Send a request, and add all that comes of it to the observation. Gives the answer."""
        started = time.monotonic()
        answer = process.ask(request, watch)
        seen.runtime += time.monotonic() - started
        known = len(seen.records)
        seen.add(watch, answer, process.status)
        self.test_seconds += sum(record.cpu for record in seen.records[known:] if record.kind != "outside")
        return answer

    def trial(self, route: Route, request: TrialRequest, insertion: Insertion, seen: Observation) -> Trial:
        """Finish an observation, and say what it shows."""
        seen.log = self.sandbox.take_log()
        if not seen.is_finished:  # What it counted would be charged to the next test.
            self.sandbox.clear_counters()
        self.wanted_outside = {path for failing in seen.failing.values() for path in failing.outside}
        sites = insertion.sites if request.is_mutated else frozenset()
        trial = trial_from(self.baseline, request, sites, seen, Trial(route, self.sandbox.setup.number))
        if not trial.passed:
            self.sandbox.require_space()
        return trial


def existing_parent(path: str) -> str:
    parent = os.path.dirname(path)
    return parent if os.path.isdir(parent) else existing_parent(parent)


class Items:
    """Finds the baseline's tests among those that one process has collected."""

    def __init__(self, baseline: Baseline, cases: Sequence[Case]) -> None:
        self._baseline, self.cases = baseline, cases
        self._by_key = {case.key: item for item, case in enumerate(cases)}

    @cached_property
    def _by_function(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for item, case in enumerate(self.cases):
            found[function_of(case.key)].append(item)
        return found

    def is_exact(self, test: int) -> bool:
        return self._baseline.tests[test].case.key in self._by_key

    def of(self, test: int) -> Sequence[int]:
        """Give a test's own item; or else, if its case cannot be identified, all of its function's unknown ones."""
        key = self._baseline.tests[test].case.key
        if key in self._by_key:
            return (self._by_key[key],)
        siblings = self._by_function.get(function_of(key), ())
        return [item for item in siblings if self.cases[item].key not in self._baseline.places]

    def has_others(self, tests: Iterable[int]) -> bool:
        """Say whether the functions of these tests have cases that the baseline lacks, and that none stands for."""
        tests, known = list(tests), self._baseline.places
        functions = {function_of(self._baseline.tests[test].case.key) for test in tests}
        items = {item for function in functions for item in self._by_function.get(function, ())}
        return any(self.cases[item].key not in known for item in items.difference(*map(self.of, tests)))

    def places(self, skipped: Collection[int]) -> list[tuple[int, int | None]]:
        """Pair each item that the whole suite runs with its place in the baseline, or with that of a sibling."""
        baseline = self._baseline
        failing = set(baseline.left_out.values())
        siblings = {function_of(key): place for key, place in baseline.places.items() if key not in self._by_key}
        places = [baseline.places.get(case.key, siblings.get(function_of(case.key))) for case in self.cases]
        return [
            (item, place)
            for item, (case, place) in enumerate(zip(self.cases, places, strict=True))
            if case.key not in baseline.left_out and case.id not in failing and place not in skipped
        ]
