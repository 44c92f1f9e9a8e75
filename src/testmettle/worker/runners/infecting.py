"""Learns, in one unmutated run, which tests each mutation infects."""

import marshal
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from ...model.baseline import ENDING, Baseline, Record, Test
from ...model.infection import Infection
from ...model.plan import Reach
from ...model.subjects import Mutation
from ...model.trials import TrialRequest
from ...protocol import Task
from ..catalogue import Catalogue
from ..infection.instrumenting import TOO_MUCH, compile_with_infection_probes
from ..sandbox.copies import remove
from .base import Context
from .fresh_import import FreshImportRunner
from .observations import Observation

# What such a test runs may vary, or may follow from the text of the source.
UNSPARING_NOTES = ("thread", "tries-literals")


def find_infections(
    context: Context, runner: FreshImportRunner, catalogue: Catalogue, tasks: Sequence[Task]
) -> list[Infection | None]:
    """Gives None for a mutation of which nothing certain is learned."""
    baseline = context.baseline
    probed = _save_bytecode(context, catalogue, tasks)
    needed = baseline.with_prerequisites(set().union(*(tasks[number].plan.tests for number in probed)))
    skipped = tuple(set(range(len(baseline.tests))).difference(needed))
    request = TrialRequest("fresh import", None, is_mutated=False, skipped=skipped, tolerates_all=True)
    seen = runner.observe(replace(request, infection_probes=len(tasks))) if probed else Observation()
    context.sandbox.clear_counters()  # The tests' children have counted there.
    paths = {path for record in seen.records if record.key == ENDING for path in record.noted("probed")} - runner.loaded
    run = ProbedRun(baseline, seen, context.flaky)
    return [
        run.infection(number, task.reach) if number in probed and task.reach.path in paths else None
        for number, task in enumerate(tasks)
    ]


def _save_bytecode(context: Context, catalogue: Catalogue, tasks: Sequence[Task]) -> set[int]:
    """Give the places of the tasks that have got a probe."""
    sandbox, probed = context.sandbox, set[int]()
    by_file: defaultdict[str, dict[int, Mutation]] = defaultdict(dict)
    for number, task in enumerate(tasks):
        changes_only_its_site = len(task.reach.sites) == 1 and task.reach.definition is None
        if changes_only_its_site:
            by_file[task.reach.path][number] = task.mutation
    remove(sandbox.layout.infection_bytecode)
    sandbox.layout.infection_bytecode.mkdir()
    for path, its_mutations in by_file.items():
        file, first_site = catalogue[path].file, sandbox.first_sites[path]
        with suppress(*TOO_MUCH):
            code, numbers = compile_with_infection_probes(file, its_mutations, first_site, sandbox.setup.probe_name)
            name = catalogue.bytecode_name(path, first_site)
            (sandbox.layout.infection_bytecode / name).write_bytes(marshal.dumps(code))
            probed |= numbers
    return probed


class ProbedRun:
    """Sets of tests are the bits of a number."""

    def __init__(self, baseline: Baseline, seen: Observation, flaky: Collection[int]) -> None:
        self._baseline = baseline
        self._infected: defaultdict[int, int] = defaultdict(int)
        self._outside: set[int] = set()  # The probes that saw a difference at import, in a wide fixture or at the end.
        self._called: defaultdict[int, set[int]] = defaultdict(set)
        self._steady = 0
        self._on_disk: dict[str, int] = {}
        sharing = {test for resource in baseline.resources for test in resource.users}
        for record in seen.records:
            numbers = [int(word) for text in record.noted("infects") for word in text.split()]
            if record.kind != "test":
                self._outside.update(numbers)
            elif (place := baseline.places.get(record.key)) is not None:
                for number in numbers:
                    self._infected[number] |= 1 << place
                if place not in flaky and place not in sharing and _is_steady(baseline.tests[place], record):
                    self._steady |= 1 << place
            for probe, site in map(str.split, record.noted("calls")):
                self._called[int(probe)].add(int(site))
        self._unseen = _counted_elsewhere(baseline, seen)

    def infection(self, number: int, reach: Reach) -> Infection | None:
        note, baseline = ("read", reach.path), self._baseline
        is_read = note in baseline.startup.notes or note in baseline.ending.notes
        if is_read or number in self._outside or not self._unseen.isdisjoint(reach.sites):
            return None
        spared = self._steady & ~self._infected[number] & ~self._taking_from_disk(reach.path)
        return Infection(spared, frozenset(self._called[number]))

    def _taking_from_disk(self, path: str) -> int:
        if path not in self._on_disk:
            tests = enumerate(self._baseline.tests)
            self._on_disk[path] = sum(1 << place for place, test in tests if test.needs_on_disk(path))
        return self._on_disk[path]


def _is_steady(test: Test, record: Record) -> bool:
    """Say whether it has done just what it did in the baseline, and all of that in the process with the probes."""
    usual = test.record
    is_as_usual = (record.outcome, record.sites, record.counts) == (usual.outcome, usual.sites, usual.counts)
    return is_as_usual and record.outcome != "failed" and not any(usual.noted(*UNSPARING_NOTES))


def _counted_elsewhere(baseline: Baseline, seen: Observation) -> set[int]:
    """Find the sites that ran more or less often outside the tests than in the baseline."""
    balance: defaultdict[int, int] = defaultdict(int)
    usual = baseline.startup, baseline.ending, *baseline.fixtures.values()
    for sign, records in ((1, usual), (-1, [record for record in seen.records if record.kind != "test"])):
        for record in records:
            for site, count in record.hits.items():
                balance[site] += sign * count
    return {site for site, surplus in balance.items() if surplus}
