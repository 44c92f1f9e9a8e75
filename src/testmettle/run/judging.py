"""Gets each of a run's mutations a result, from the cache, from an unfinished run or from trials, and journals it."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace

from testmettle import protocol
from testmettle.model.plan import REFERENCE, Plan
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import ROUTES, Verdict
from testmettle.model.wording import counted
from testmettle.results.ids import new_session_id
from testmettle.results.journal import Journal, unfinished_results
from testmettle.results.sampling import Sample, spread
from testmettle.results.shards import Shard
from testmettle.results.triage import acceptance_test
from testmettle.run.cache.reuse import Reuse
from testmettle.run.cache.snapshot import digest_of
from testmettle.run.engine import SEEN_FLAKY, Engine
from testmettle.run.executing import Executor
from testmettle.run.listener import Disagreement, Outlook
from testmettle.run.scheduling import (
    USUAL_SURVIVAL,
    affordable,
    are_infections_worth_finding,
    estimate,
    module_to_start_with,
    quickest_first,
    repeats_of,
    seconds_apart,
    waiting_first,
)

ALIVE = (Verdict.SURVIVED, Verdict.UNREACHED)
# So many of the verdicts that were reached in place are reached again in a fork, as far as time allows.
SAMPLE_SHARE, SMALLEST_SAMPLE = 0.01, 4
NAMED_FLAKY_TESTS = 5


class Judging:
    def __init__(self, engine: Engine, finds_all_killers: bool, fails_fast: bool, is_sampling: bool) -> None:
        self._engine, self._baseline, self._listener = engine, engine.baseline, engine.listener
        self._finds_all_killers, self._fails_fast, self._is_sampling = finds_all_killers, fails_fast, is_sampling
        self._mutations = {mutation.identification: mutation for mutation in engine.inventory.mutations}
        self._reuse = Reuse(engine.cache, self._baseline, engine.inventory, engine.plan_of)
        self._is_accepted = acceptance_test(engine.project.root)
        self._executor = Executor([], {*engine.flaky_reasons, *self._reuse.flaky})
        self._fresh: dict[str, protocol.Decided] = {}
        self._unvetted = set(self._reuse.unvetted)
        self._may_run_in_place = True
        self._remarks: list[str] = []
        self.detours: Counter[str] = Counter()
        self.disagreements: list[Disagreement] = []
        self.costs: list[dict[str, object]] = []
        self.verified = 0

    def plan(self, resumes: bool, verifies: int, shard: Shard | None, facts: Mapping[str, object]) -> None:
        """Take the results that are known already, start the journal, and get the workers ready for the rest."""
        engine, baseline = self._engine, self._baseline
        may_recall = not (self._finds_all_killers or engine.project.selection.names_only_mutations)
        known = {one.identification: one for one in self._reuse.recall(self._executor.flaky)} if may_recall else {}
        cached, fingerprint = len(known.keys() & self._mutations.keys()), self._fingerprint()
        if resumes and cached < len(self._mutations):
            known = self._resumed(unfinished_results(engine.project.root, fingerprint)) | known
        self.reused = len(known.keys() & self._mutations.keys())
        if self.reused < len(self._mutations) or verifies or self._unvetted:
            self._executor = engine.executor(self._executor.flaky)
            self._executor.finds_all_killers = self._finds_all_killers
            spared = {one.identification: one for one in self._reuse.spare_non_readers(self._executor.workers[0].ask)}
            cached += len(spared.keys() & self._mutations.keys() - known.keys())
            known |= spared
            self.reused = len(known.keys() & self._mutations.keys())

        ids = [test.case.id for test in baseline.tests]
        skipped = [test.case.id for test in baseline.tests if test.record.outcome == "skipped"]
        self.journal = Journal(engine.project.root, new_session_id(), fingerprint, ids, skipped=skipped, **facts)
        self._results = self.journal.entries.results
        by_subject: defaultdict[Subject, list[Plan]] = defaultdict(list)
        for mutation in self._mutations.values():
            by_subject[mutation.subject].append(engine.plan_of(mutation))
        for subject, plans in by_subject.items():
            self.journal.add_subject(subject, len(plans), _tests_of(plans))
        for result in known.values():
            self._record(result)
        self.plans_ahead = {one.identification: self._plan_ahead(one) for one in self._untried()}
        distinct = {id(plan): plan for plan in self.plans_ahead.values()}
        owed = set(map(id, self._reuse.owed.values()))
        seconds = {
            key: estimate(plan, baseline, 1 if key in owed else USUAL_SURVIVAL) for key, plan in distinct.items()
        }
        self._estimates = {name: seconds[id(plan)] for name, plan in self.plans_ahead.items()}
        self._listener.planned(self._outlook(len(by_subject), cached, shard))

    def _plan_ahead(self, mutation: Mutation) -> Plan:
        """Give a mutation's plan, without the tests that it is known to pass."""
        return self._reuse.owed.get(mutation) or self._engine.plan_of(mutation)

    def _fingerprint(self) -> str:
        """Give a digest of all that an unfinished run's results rest on."""
        settings, keys = self._engine.project.settings, list(self._baseline.places)
        facts = [settings.isolation, settings.skip_failing, self._finds_all_killers, keys, list(self._mutations)]
        return digest_of([self._engine.cache.fingerprint, *facts])

    def _resumed(self, earlier: dict[str, Result]) -> dict[str, Result]:
        """Choose the results that stand: only beside their subject's passing neutral, and not by a flaky test."""
        sound = {one.subject for one in earlier.values() if one.kind == "neutral" and one.verdict is Verdict.SURVIVED}
        standing = {
            name: result
            for name, result in earlier.items()
            if result.subject in sound and (result.kind == "neutral" or name in self._mutations)
            if not self._rests_on_luck(result)
        }
        self._unvetted.update(test for result in standing.values() for test in _killers_of(result))
        return standing

    def _outlook(self, subjects: int, cached: int, shard: Shard | None) -> Outlook:
        engine, untried = self._engine, self._untried()
        by_module: defaultdict[str, float] = defaultdict(float)
        for mutation in untried:
            by_module[mutation.subject.module] += self._estimates[mutation.identification]
        return Outlook(
            mutations=len(self._mutations),
            subjects=subjects,
            tests=len(self._baseline.tests),
            jobs=len(self._executor.workers),
            reused=self.reused,
            cached=cached,
            routes=Counter(
                ROUTES[plan.runner] if plan.is_reached else "unreached" for plan in self.plans_ahead.values()
            ),
            work=sum(self._estimates.values()),
            lightest=module_to_start_with(by_module, len(self._executor.workers)),
            left_out=list(self._baseline.left_out.values()),
            serial_tests=engine.recording.serial_tests,
            shard=shard,
        )

    def _record(self, result: Result) -> None:
        mutation = self._mutations.get(result.identification)
        self.journal.record(result, mutation, self._engine.plan_of(mutation).reached_by if mutation else None)

    def _untried(self) -> list[Mutation]:
        return [mutation for name, mutation in self._mutations.items() if name not in self._results]

    def evil_results(self) -> list[Result]:
        return [result for result in self._results.values() if result.kind == "evil"]

    @property
    def is_complete(self) -> bool:
        return not self._untried()

    def sample(self) -> Sample:
        return Sample(tuple(name for name in self._estimates if name in self._results), len(self._untried()))

    def decide_all(self) -> None:
        if not (self._fails_fast and any(map(self._is_finding, self.evil_results()))):
            self._decide(self._untried(), may_narrow=True)

    def _task(self, mutation: Mutation, may_narrow: bool = False, may_run_in_place: bool = True) -> protocol.Task:
        plan = self.plans_ahead[mutation.identification] if may_narrow else self._engine.plan_of(mutation)
        result = self._results.get(mutation.identification)
        if not (may_run_in_place and self._may_run_in_place):
            plan = plan.without_reuse()
        hint = result.trial.killer if result and result.trial else self._reuse.killer_of(mutation)
        return self._engine.task(mutation, plan, hint)

    def _decide(self, mutations: Sequence[Mutation], may_narrow: bool = False) -> None:
        if self._is_sampling:  # Whatever is done in time must be a fair sample.
            tasks = [self._task(mutation, may_narrow) for mutation in spread(mutations, random.Random(0))]
            urgent = len(tasks)
        else:
            tasks, urgent = waiting_first([self._task(mutation, may_narrow) for mutation in mutations], self._baseline)
            tasks, urgent = quickest_first(tasks, self._estimates), urgent + 1
        # A budget may be too short for that to pay, and the matrix needs every test that a mutant's pollution fails.
        may_spare = may_narrow and not (self._is_sampling or self._finds_all_killers)
        seconds = sum(self._estimates.values())
        finds_infections = may_spare and are_infections_worth_finding(tasks, seconds, self._baseline)
        with closing(self._executor.decide(tasks, urgent, finds_infections)) as results:
            for decided in results:
                result, name = decided.result, decided.result.identification
                is_new = result.kind == "evil" and name not in self._results
                self._fresh[name] = decided
                self._record(result)
                self._unvetted.update(_killers_of(result))
                self.detours.update([decided.detour] if decided.detour else [])
                if is_new:
                    self._listener.judged(result, self._estimates[name])
                    if self._fails_fast and self._is_finding(result):
                        return

    def _is_finding(self, result: Result) -> bool:
        is_alive = result.verdict in ALIVE or self._engine.project.settings.coverage_criteria.discounts(result.verdict)
        return is_alive and not self._is_accepted(self._mutations[result.identification])

    def check_reuse(self) -> None:
        """Try some verdicts of the in-place runner again, in forks. If one differs, all of them are."""
        warm = (self._mutations[name] for name, one in self._fresh.items() if one.runner in ("in place", "fork"))
        in_place = [one for one in warm if self._engine.plan_of(one).runner != "fork"]
        quick = [one for one in in_place if not self._was_dear(one)]
        fewest = 0 if self.reused else SMALLEST_SAMPLE  # An earlier run has looked at the runner in this project.
        drawn = random.sample(quick, min(len(quick), fewest + math.ceil(SAMPLE_SHARE * len(quick))))
        for result in self._second_looks(drawn):
            first = self._results[result.identification]
            is_comparable = result.verdict is not Verdict.INCONCLUSIVE and not (
                result.controls or self._rests_on_luck(first)
            )
            if is_comparable and result.verdict.is_caught != first.verdict.is_caught:
                self._remarks.append(
                    f"{result.identification} was {first.verdict.value} in a process that is reused, and "
                    f"{result.verdict.value} in a new one. "
                    f"So {counted(len(in_place), 'mutation')} got a new process each."
                )
                self._may_run_in_place = False
                self._decide(in_place)
                return

    def _second_looks(self, mutations: Sequence[Mutation]) -> list[Result]:
        """Try the cheapest, which shows what a new process costs, and then as many as there is time for."""
        tasks = sorted(map(self._second_look, mutations), key=lambda task: seconds_apart(task.plan, self._baseline))
        if not (first := self._results_of(tasks[:1])):
            return []
        spent = sum(decided.result.runtime for decided in self._fresh.values())
        costs = (first[0].runtime + seconds_apart(task.plan, self._baseline) for task in tasks[1:])
        return [*first, *self._results_of(tasks[1 : 1 + affordable(costs, spent)])]

    def _results_of(self, tasks: Sequence[protocol.Task]) -> list[Result]:
        return [decided.result for decided in self._executor.decide(tasks) if decided.result.kind == "evil"]

    def _was_dear(self, mutation: Mutation) -> bool:
        """Say whether it has waited out a limit or run the whole suite. A new process does either."""
        decided = self._fresh[mutation.identification]
        return decided.needed_whole_suite or bool(decided.result.trial and decided.result.trial.is_slow)

    def _second_look(self, mutation: Mutation) -> protocol.Task:
        """A kill stands if its killer fails in a fork too."""
        task = self._task(mutation, may_narrow=True, may_run_in_place=False)
        is_caught = self._results[mutation.identification].verdict.is_caught
        return replace(task, plan=task.plan.narrowed([task.hint])) if is_caught and task.hint is not None else task

    def vet_killers(self) -> None:
        """Look for flaky tests that nobody knew of among the killers, and judge again what those have killed."""
        executor, vetted = self._executor, set[int]()
        while True:
            self.costs = [asdict(cost) for cost in executor.account()]
            if killers := self._unvetted - vetted - executor.flaky:
                executor.vet(
                    repeats_of(killers, self._baseline, sum(one.result.runtime for one in self._fresh.values()))
                )
                vetted |= killers
            lucky = [self._mutations[one.identification] for one in self.evil_results() if self._rests_on_luck(one)]
            if not lucky:
                self._unvetted = set()
                return
            self._decide(lucky)

    def _rests_on_luck(self, result: Result) -> bool:
        """Say whether a test has had a part in a kill that, being flaky, should have been tried in pairs."""
        paired = {control.test for control in result.controls}
        flaky = self._executor.flaky.intersection(_killers_of(result))
        return any(self._baseline.tests[test].case.id not in paired for test in flaky)

    def doubt_kills_by_flaky_tests(self) -> None:
        """Call them inconclusive, since there is no time left to judge them again."""
        for result in filter(self._rests_on_luck, self.evil_results()):
            self._record(replace(result, verdict=Verdict.INCONCLUSIVE))
            self._fresh.pop(result.identification, None)

    def verify(self, count: int) -> None:
        """Replay so many verdicts by the reference. Caught and alive take turns, so the rarer kind is checked too."""
        if not count:
            return
        judged = [result for result in self.evil_results() if result.verdict is not Verdict.INCONCLUSIVE]
        random.shuffle(judged)
        turns: Counter[bool] = Counter()
        ranked = []
        for result in judged:
            turns[result.verdict.is_caught] += 1
            ranked.append((turns[result.verdict.is_caught], result.identification))
        tasks = [self._engine.task(self._mutations[name], REFERENCE) for _, name in sorted(ranked)[:count]]
        self._listener.verifying(len(tasks))
        for decided in self._executor.decide(tasks):
            replay, name = decided.result, decided.result.identification
            if replay.kind == "evil":
                self.verified += 1
                first = self._results[name].verdict
                if replay.verdict is Verdict.INCONCLUSIVE or replay.verdict.is_caught != first.is_caught:
                    self.disagreements.append(Disagreement(name, first, replay.verdict))
                    self._fresh[name] = decided
                    self._record(replay)

    def remember(self, is_everything: bool) -> None:
        """Give the cache the new results. `is_everything` says that no flag left mutations out."""
        engine = self._engine
        is_all = (
            is_everything and self.is_complete and not (self._unvetted or engine.project.selection.names_only_mutations)
        )
        fresh = [decided for decided in self._fresh.values() if not self._rests_on_luck(decided.result)]
        found = self._executor.flaky - {test for test, why in engine.flaky_reasons.items() if why != SEEN_FLAKY}
        self._reuse.keep(fresh, found, self._unvetted, engine.code_version(engine.cache.files) * is_all)

    def remarks(self) -> list[str]:
        engine, tests = self._engine, self._baseline.tests
        unfit = [
            f"Worker {number} is not used: {test} fails there unmutated."
            for number, test in self._executor.unfit.items()
        ]
        flaky = [
            f"Flaky test: {tests[test].case.id} {engine.flaky_reasons.get(test, SEEN_FLAKY)}."
            for test in sorted(self._executor.flaky)
        ]
        if len(flaky) > NAMED_FLAKY_TESTS:
            flaky[NAMED_FLAKY_TESTS:] = [f"And {len(flaky) - NAMED_FLAKY_TESTS:,} more."]
        flaky += ["A flaky test's kill counted only once repeats put luck at under 1 in a million."] if flaky else []
        cluster = engine.pool.remarks() if engine.is_started else []
        return [*engine.recording.fallbacks, *self._remarks, *unfit, *cluster, *flaky]


def _killers_of(result: Result) -> Iterable[int]:
    if result.kind != "evil" or not (result.trial and result.verdict.is_caught):
        return ()
    return result.killers or (() if result.trial.killer is None else (result.trial.killer,))


def _tests_of(plans: Sequence[Plan]) -> list[int] | None:
    """Give the tests that are chosen for some plans, or None for the whole suite."""
    distinct = {id(plan): plan for plan in plans}.values()
    if any(plan.needs_whole_suite for plan in distinct):
        return None
    return sorted({test for plan in distinct for test in (*plan.tests, *plan.opaque)})
