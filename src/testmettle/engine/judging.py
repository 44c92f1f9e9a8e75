"""Gives each mutation a result, by the fastest route on which its subject's neutral mutation passes."""

import hashlib
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from testmettle.core.results import Result
from testmettle.core.subjects import Mutation, Subject
from testmettle.core.suspects import Suspects
from testmettle.core.trials import ROUTES, Route, Trial
from testmettle.engine.bench import Bench, holds
from testmettle.engine.deciding import Decision, Unsound
from testmettle.engine.inventory import Inventory
from testmettle.engine.killers import Killers
from testmettle.engine.plan import Planner
from testmettle.engine.survey import Survey
from testmettle.engine.workers import Worker
from testmettle.worker.messages import Edit, Order


class Judge:
    def __init__(
        self, survey: Survey, inventory: Inventory, planner: Planner, bench: Bench, suspects: Suspects, matrix: bool
    ) -> None:
        self._survey, self._inventory, self._planner, self.bench = survey, inventory, planner, bench
        self._killers, self._suspects, self._matrix = Killers(survey), suspects, matrix
        self.detours: Counter[str] = Counter()  # Why mutations left their planned route.
        self.mutations: defaultdict[Subject, list[Mutation]] = defaultdict(list)
        for mutation in inventory.mutations:
            self.mutations[mutation.subject].append(mutation)
        self._neutrals: dict[tuple[Subject, Route], Trial] = {}
        self._controlled: set[Subject] = set()
        self._reviewed: set[int] = set()
        self._lock = threading.Lock()

    def results(self, worker: Worker, mutation: Mutation) -> Iterator[Result]:
        """The mutation's, after its subject's controls if nobody has given those yet."""
        with self._lock:
            is_first = mutation.subject not in self._controlled
            self._controlled.add(mutation.subject)
        if is_first:
            yield from self._controls(worker, mutation.subject)
        started = time.monotonic()
        trial, trusted = self._decide(worker, mutation)
        yield Result("evil", mutation.subject.identification, mutation.code, trial, trusted, time.monotonic() - started)

    def begin(self, workers: Sequence[Worker]) -> None:
        """Before the first trial."""

    def is_suspect(self, test: int) -> bool:
        return test in self.bench.shaky or self._suspects(self._survey.tests[test].id) is not None

    def to_judge_again(self, workers: Sequence[Worker], results: Sequence[Result]) -> list[Result]:
        """A test may turn out to be unreliable only after some of its kills were counted."""
        new, self._reviewed = self.bench.shaky - self._reviewed, set(self.bench.shaky)
        return [one for one in results if one.trial and one.trial.culprit in new]

    def remarks(self) -> list[str]:
        return []

    def replay(self, worker: Worker, mutation: Mutation) -> Result:
        """By the reference: the whole suite, in order, in a fresh interpreter."""
        order = Order("process", None, self._edit(mutation.subject, mutation.source), database="migrate")
        trial = self.bench.run(worker, order)
        trusted = trial.passed or holds(self.bench.control(worker, "process", None))
        return Result("evil", mutation.subject.identification, mutation.code, trial, trusted, trial.runtime)

    def _decide(self, worker: Worker, mutation: Mutation) -> tuple[Trial | None, bool]:
        if not (plan := self._planner.plan(mutation)):
            return None, True
        edit = self._edit(mutation.subject, mutation.source)
        share = self._planner.cpu_share(mutation)
        decision = Decision(self.bench, self._survey, self._planner, self._killers, worker, mutation, edit, plan, share)
        for route in ROUTES[ROUTES.index(plan.route) :]:
            if holds(trial := self._neutral(worker, mutation.subject, route)):
                try:
                    return decision.by(route), True
                except Unsound as unsound:
                    trial = unsound.trial
            self.detours[trial.refusal or f"the {route} route failed its check"] += 1
        return trial, False

    def _controls(self, worker: Worker, subject: Subject) -> Iterator[Result]:
        plans = filter(None, map(self._planner.plan, self.mutations[subject]))
        first = min((ROUTES.index(plan.route) for plan in plans), default=ROUTES.index(self._planner.fastest))
        code = hashlib.sha256(subject.source.encode(errors="replace")).hexdigest()[:6]
        for route in ROUTES[first:]:
            if holds(neutral := self._neutral(worker, subject, route)):
                break
        yield Result("neutral", subject.identification, code, neutral, runtime=neutral.runtime)
        if not holds(neutral):
            noop = self.bench.noop(worker)
            yield Result("noop", subject.identification, code, noop, runtime=noop.runtime)

    def _neutral(self, worker: Worker, subject: Subject, route: Route) -> Trial:
        if (subject, route) not in self._neutrals:
            edit = self._edit(subject, subject.source)
            plans = [plan for mutation in self.mutations[subject] if (plan := self._planner.plan(mutation))]
            warm = [plan for plan in plans if plan.route == "warm"]
            # A test for each path through the subject. Each killer gets a check of its own besides.
            tests = self._planner.prepared({min(plan.suspects, key=self._cost) for plan in warm if plan.suspects})
            trial = self.bench.control(worker, route, tests, edit) if route == "warm" and tests else None
            # These tests may need others that the survey did not show. Their kills are then checked in the whole suite.
            if not trial or not (holds(trial) or trial.refusal):
                trial = self.bench.control(worker, route, None, edit if warm else None)
            self._neutrals[subject, route] = trial
        return self._neutrals[subject, route]

    def _cost(self, test: int) -> float:
        return self._survey.tests[test].wall

    def _edit(self, subject: Subject, source: str) -> Edit:
        return Edit(subject.path, self._inventory.places[subject], source)
