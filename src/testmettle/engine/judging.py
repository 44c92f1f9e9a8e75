"""Gives each mutation a result, by the fastest route on which its subject's neutral mutation passes."""

import hashlib
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property

from testmettle.engine.bench import Bench, holds
from testmettle.engine.deciding import Decision, Unsound
from testmettle.engine.inventory import Inventory
from testmettle.engine.killers import Killers
from testmettle.engine.plan import REFERENCE, Plan, Planner
from testmettle.engine.spares import Spares, Waits
from testmettle.engine.survey import Survey
from testmettle.engine.vetting import vet
from testmettle.engine.workers import Worker
from testmettle.model.flaky import FlakyTests
from testmettle.model.results import Result
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import ROUTES, Route, TestId, Trial, Verdict, judge
from testmettle.worker.messages import Edit, Order

NAMED_SUSPECTS = 5


class Judge:
    def __init__(
        self, survey: Survey, inventory: Inventory, planner: Planner, bench: Bench, suspects: FlakyTests, matrix: bool
    ) -> None:
        self._survey, self._inventory, self._planner, self.bench = survey, inventory, planner, bench
        self._killers, self._suspects, self._matrix = Killers(survey), suspects, matrix
        self.detours: Counter[str] = Counter()  # Why mutations left their planned route.
        self.mutations: defaultdict[Subject, list[Mutation]] = defaultdict(list)
        for mutation in inventory.mutations:
            self.mutations[mutation.subject].append(mutation)
        self.strays: dict[Mutation, tuple[int, ...] | None] = {}  # None is not known.
        self._neutrals: dict[tuple[Subject, Route], Trial] = {}
        self._controlled: set[Subject] = set()
        self._narrowed: dict[Mutation, Plan] = {}
        self._reviewed: set[int] = set()  # The shaky tests whose kills have been judged as such.
        self._were_suspects: set[int] = set()
        self._vetted: set[int] = set()
        self._spares = Spares()
        bench.prepared = planner.prepared
        self._lock = threading.Lock()

    def results(self, worker: Worker, mutation: Mutation) -> Iterator[Result | Future[Result]]:
        """The mutation's, after its subject's controls if nobody has given those yet."""
        with self._lock:
            is_first = mutation.subject not in self._controlled
            self._controlled.add(mutation.subject)
        if is_first:
            yield from self._controls(worker, mutation.subject)
        if not (plan := self._plan(mutation)):
            yield Result("evil", mutation.subject.identification, mutation.code, Verdict.UNREACHED, None)
            return
        try:
            yield self._decide(worker, mutation, plan, may_step_aside=True)
        except Waits:
            yield self._spares.submit(worker, lambda spare: self._decide(spare, mutation, plan))

    def hint(self, mutation: Mutation, test: int) -> None:
        """This test killed it in an earlier run."""
        self._killers.hints[mutation] = test

    def doubt(self, killers: Collection[int]) -> None:
        """An earlier run counted their kills, and ended before it could vet them."""
        self._killers.proven.update(killers)

    def narrow(self, mutation: Mutation, tests: Collection[int]) -> None:
        """All other tests are known to pass with it."""
        if plan := self._planner.plan(mutation):
            self._narrowed[mutation] = self._planner.narrowed(plan, tests)

    def _plan(self, mutation: Mutation) -> Plan | None:
        return self._narrowed.get(mutation) or self._planner.plan(mutation)

    def begin(self, workers: Sequence[Worker]) -> None:
        """Before the first trial."""
        survey, bench = self._survey, self.bench
        self._spares = Spares.beside(len(workers), survey)
        known = ((place, self._suspects(test.id)) for place, test in enumerate(survey.tests))
        bench.suspects.update((place, reason) for place, reason in known if reason)
        for test in sorted(survey.wavering - survey.needs.keys() - survey.opaque):
            if (
                not bench.look_for_wavering(workers[0], self._planner.fastest, test)
                and test not in survey.fail_reversed
            ):
                bench.shaky.add(test)
        self._reviewed, self._were_suspects = set(bench.shaky), set(bench.suspects)

    def is_suspect(self, test: int) -> bool:
        return test in self.bench.suspects or self._suspects(self._survey.tests[test].id) is not None

    def to_judge_again(self, workers: Sequence[Worker], results: Sequence[Result]) -> list[Result]:
        """A test may turn out to be unreliable only after some of its kills were counted."""
        bench = self.bench
        credited = self._killers.proven.union(*(result.killers or () for result in results))
        if unvetted := credited - self._vetted - bench.suspects.keys():
            self._vetted |= unvetted
            vet(unvetted, self._survey, bench, workers, self._planner.fastest)
        new = (bench.shaky - self._reviewed) | (bench.suspects.keys() - self._were_suspects)
        self._reviewed, self._were_suspects = set(bench.shaky), set(bench.suspects)
        return [one for one in results if not new.isdisjoint((one.trial and one.trial.killer, *(one.killers or ())))]

    def suspects(self) -> dict[TestId, str]:
        """With the reason for each."""
        return {self._survey.tests[test].id: reason for test, reason in sorted(self.bench.suspects.items())}

    def remarks(self) -> list[str]:
        return suspect_remarks(self.suspects())

    def replay(self, worker: Worker, mutation: Mutation) -> Result:
        """By the reference: the whole suite, in order, in a fresh interpreter."""
        return self._decide(worker, mutation, REFERENCE)

    def _decide(self, worker: Worker, mutation: Mutation, plan: Plan, may_step_aside: bool = False) -> Result:
        started, subject = time.monotonic(), mutation.subject
        edit = self._edit(subject, mutation.source)
        share = 1 if plan is REFERENCE else self._planner.cpu_share(mutation)
        decision = Decision(self.bench, self._survey, self._planner, self._killers, worker, mutation, edit, plan, share)
        decision.step_aside = self._spares.step_aside if may_step_aside else None
        for route in ROUTES[ROUTES.index(plan.route) :]:
            trusted = False
            if holds(trial := self._neutral(worker, subject, route)):
                try:
                    trial, trusted = decision.by(route)
                    break
                except Unsound as unsound:
                    trial = unsound.trial
            self.detours[trial.refusal or f"the {route} route failed its check"] += 1
        killers: tuple[int, ...] | None = None
        if self._matrix:
            killers = () if trial.killer is None or not trusted else (trial.killer,)
            with suppress(Unsound):
                killers = killers and decision.all_killers(trial)
        runtime, strays = time.monotonic() - started, self.bench.take_strays(edit)
        self.strays[mutation] = None if strays is None else tuple(strays)
        verdict = judge(trial) if trusted else Verdict.INCONCLUSIVE
        return Result(
            "evil", subject.identification, mutation.code, verdict, trial, runtime, killers, tuple(decision.controls)
        )

    def _controls(self, worker: Worker, subject: Subject) -> Iterator[Result]:
        plans = filter(None, map(self._plan, self.mutations[subject]))
        first = min((ROUTES.index(plan.route) for plan in plans), default=ROUTES.index(self._planner.fastest))
        code = hashlib.sha256(subject.source.encode(errors="replace")).hexdigest()[:6]
        for route in ROUTES[first:]:
            if holds(neutral := self._neutral(worker, subject, route)):
                break
        yield Result("neutral", subject.identification, code, judge(neutral), neutral, runtime=neutral.runtime)
        if not holds(neutral):
            noop = self.bench.noop(worker)
            yield Result("noop", subject.identification, code, judge(noop), noop, runtime=noop.runtime)

    def _neutral(self, worker: Worker, subject: Subject, route: Route) -> Trial:
        if (subject, route) not in self._neutrals:
            edit = self._edit(subject, subject.source) if route == "warm" else None
            tests = self._neutral_tests(subject, route)
            trial = self._scouted(worker, tests, edit) if edit and tests else None
            trial = trial or (self.bench.control(worker, route, tests, edit) if tests else None)
            # These tests may need others that the survey did not show. Their kills are then checked in the whole suite.
            if not trial or not (holds(trial) or trial.refusal):
                is_used = any(plan and plan.route == "warm" for plan in map(self._plan, self.mutations[subject]))
                trial = self.bench.control(worker, route, None, edit if is_used else None)
            self._neutrals[subject, route] = trial
        return self._neutrals[subject, route]

    def _neutral_tests(self, subject: Subject, route: Route) -> list[int]:
        """Few, since each killer gets a check of its own. None for the whole suite."""
        plans = [plan for mutation in self.mutations[subject] if (plan := self._plan(mutation))]
        if route == "warm":  # A test for each path through the subject.
            paths = {id(plan): plan.candidates for plan in plans if plan.route == "warm" and plan.candidates}
            if paths:
                return self._planner.prepared({min(tests, key=self._cost) for tests in paths.values()})
        # On disk a neutral mutation leaves the same bytes, so all subjects can share one trial.
        return [] if self._planner.is_exact else self._planner.prepared([self._cheapest])

    def _scouted(self, worker: Worker, tests: list[int], edit: Edit) -> Trial | None:
        if not self._planner.self_contained.issuperset(tests):
            return None
        trial = self.bench.run(worker, Order("warm", tests, edit, True, tolerated=[], scouts=True, purpose="control"))
        return trial if trial.refusal or (holds(trial) and trial.started == len(tests)) else None

    @cached_property
    def _cheapest(self) -> int:
        return min(range(len(self._survey.tests)), key=self._cost)

    def _cost(self, test: int) -> tuple[bool, bool, float]:
        return test in self.bench.suspects, test not in self._planner.self_contained, self._survey.tests[test].wall

    def _edit(self, subject: Subject, source: str) -> Edit:
        return Edit(subject.path, self._inventory.places[subject], source)


def suspect_remarks(suspects: dict[TestId, str]) -> list[str]:
    named = [f"Flaky test: {test} {reason}." for test, reason in list(suspects.items())[:NAMED_SUSPECTS]]
    named += [f"And {len(suspects) - NAMED_SUSPECTS:,} more."] if len(suspects) > NAMED_SUSPECTS else []
    return named and [*named, "A flaky test's kill counted only once repeats put luck at under 1 in a million."]
