"""Takes one mutation through trials, cheapest first, until one gives the answer that plain pytest would."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from testmettle.engine.bench import Bench, Tests, holds
from testmettle.engine.confirming import confirm, pairs_needed
from testmettle.engine.killers import Killers
from testmettle.engine.matrix import failing
from testmettle.engine.plan import Plan, Planner, slower
from testmettle.engine.survey import Survey
from testmettle.engine.workers import Worker
from testmettle.model.flaky import Control
from testmettle.model.subjects import Mutation
from testmettle.model.trials import Route, Trial, Verdict, judge
from testmettle.worker.messages import Edit, Order

FIRST_GUESSES = 6
GUESSED_FILES = 2
MOST_PUT_OFF = 3
LONG_WAIT = 2.0
MOST_SCOUTED, SCOUTING_SECONDS = 40, 0.025
MATRIX_PAIRS = 6  # Another test has caught the mutation, so no verdict rests on these.


class Unsound(Exception):
    """This route cannot be trusted with the mutation. Carries the trial that showed it."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial


class Doubt(Exception):
    """Only the whole suite, in order, can tell."""


@dataclass
class Decision:
    bench: Bench
    survey: Survey
    planner: Planner
    killers: Killers
    worker: Worker
    mutation: Mutation
    edit: Edit
    plan: Plan
    cpu_share: float
    step_aside: Callable[[Worker], None] | None = None  # Called when a test waits.
    controls: list[Control] = field(default_factory=list)
    _put_off: set[int] = field(default_factory=set)
    _is_in_doubt: bool = False  # A test has failed whose kills only the whole suite can confirm.
    _failed_suspects: dict[int, Route] = field(default_factory=dict)

    def by(self, route: Route) -> tuple[Trial, bool]:
        """The deciding trial, and whether its tests pass unmutated. Suspects have the last say."""
        while not (trial := self._by_steady_tests(route)).passed:
            if trial.killer not in self.bench.suspects:  # It may have become one meanwhile.
                self.killers.note_outcome(self.mutation, survived=False)
                return trial, True
        self.killers.note_outcome(self.mutation, survived=True)
        undecided = None
        for test, its_route in list(self._failed_suspects.items()):
            control, failure = self._confirm(test, its_route, pairs_needed(len(self.bench.suspects)))
            if failure and control.confirmed:
                return failure, True
            undecided = undecided or failure
        return undecided or trial, not undecided

    def all_killers(self, deciding: Trial) -> tuple[int, ...]:
        """Of a caught mutation."""
        plan, route = self.plan, slower(deciding.route, self.plan.whole or "warm")
        if deciding.killer is None:
            return ()

        def failures(route: Route, tests: Sequence[int], edit: Edit | None) -> set[int]:
            order = Order(route, None, edit, True, plan.database, purpose="matrix")
            return failing(tests, lambda rest: self.bench.run(self.worker, replace(order, tests=rest, tolerated=rest)))

        found = {deciding.killer}
        everything = range(len(self.survey.tests)) if plan.whole else plan.tests
        for its_route, tests in ((route, everything), (slower(route, "cold"), plan.readers)):
            failed = failures(its_route, tests, self.edit) - found
            if failed and not holds(self.bench.control(self.worker, its_route, tests)):
                failed -= failures(its_route, tests, None)
            doubted = failed & self.bench.suspects.keys()
            found |= failed - {
                test for test in doubted if not self._confirm(test, its_route, MATRIX_PAIRS)[0].confirmed
            }
        return tuple(sorted(found))

    def _confirm(self, test: int, route: Route, needed: int) -> tuple[Control, Trial | None]:
        """With a trial in which it failed, unless it also passed with the mutation."""
        failures: list[Trial] = []

        def fails(tests: list[int], mutated: bool) -> bool:
            others = [other for other in list(self.bench.suspects) if other != test]
            order = Order(route, tests, self.edit if mutated else None, False, self.plan.database, self.cpu_share)
            trial = self.bench.run(self.worker, replace(order, tolerated=others, fresh_chance=True, purpose="suspect"))
            if trial.refusal or trial.error:
                raise Unsound(trial)
            failures.extend([trial] if mutated and trial.killer == test else [])
            return trial.killer == test if mutated else not holds(trial)

        contexts = [self.planner.prepared([test])]
        if (test in self.survey.order_bound or not self.plan.is_stateless) and len(contexts[0]) <= test:
            contexts.append(list(range(test + 1)))
        for tests in contexts:
            self.controls.append(control := confirm(self.survey.tests[test].id, partial(fails, tests), needed))
            if control.confirmed:
                break
        return control, failures[-1] if control.failures_with == control.runs_with else None

    def _by_steady_tests(self, route: Route) -> Trial:
        plan, trial = self.plan, None
        ranked = self.killers.likeliest(self.mutation, plan.candidates) if plan.candidates else []
        if (hint := self.killers.hints.get(self.mutation)) is not None:
            ranked = [hint, *(test for test in ranked if test != hint)]
        ranked = [test for test in ranked if test not in self.bench.suspects]
        if route == "warm" and plan.is_stateless:
            kill, ranked = self._scout(ranked)
            if kill:
                return kill
        elif route == "cold" and self.planner.fastest == "warm" and self.mutation.subject.is_function and hint is None:
            with suppress(Unsound):  # What ran at import was not mutated, so this kill is only a hint.
                kill, ranked = self._scout(ranked)
                hint = kill.killer if kill else None
        try:
            for stage_route, tests, is_guess in self._stages(route, ranked, hint):
                if (trial := self._search(stage_route, tests, is_guess)) and not trial.passed:
                    return trial
            if trial and not plan.whole:
                return trial
        except Doubt:
            pass
        return self._whole(slower(route, "cold" if plan.readers else plan.whole or route))

    def _scout(self, ranked: list[int]) -> tuple[Trial | None, list[int]]:
        """A kill, or the tests that are still worth a guess."""
        tests, allowance = list[int](), SCOUTING_SECONDS
        for test in ranked[:MOST_SCOUTED]:
            if test in self.planner.self_contained and test not in self.bench.shaky and allowance > 0:
                tests.append(test)
                allowance -= self.survey.tests[test].wall
            elif not tests and test in self.killers.on_line(self.mutation):
                return None, ranked  # The best guess needs a fork.
        if not tests:
            return None, ranked
        trial = self.bench.run(self.worker, Order("warm", tests, self.edit, hasty=True, tolerated=[], scouts=True))
        if trial.refusal or trial.error:
            raise Unsound(trial)
        if trial.failed and trial.killer is not None:
            self.killers.learn(self.mutation, trial.killer)
            return trial, ranked
        self._step_aside_if_waiting(trial)
        if trial.killer is not None:
            self._put_off.add(trial.killer)
        passed = set(tests) if trial.started == len(tests) else set()
        return None, [test for test in ranked if test not in passed]

    def _stages(self, route: Route, ranked: list[int], hint: int | None) -> list[tuple[Route, Sequence[int], bool]]:
        plan = self.plan
        if plan.whole and self.survey.sensitive.issuperset(ranked):
            return []
        guesses = self._warm_guesses(ranked) if route == "warm" else self._cold_guesses(ranked)
        stages: list[tuple[Route, Sequence[int], bool]] = [(route, guesses, True)] if guesses != plan.tests else []
        if hint is not None and hint in ranked:
            stages.insert(0, (route, self.planner.prepared([hint]), True))
        elif route != "warm" and len(guesses) > 1 and ranked[0] in self.killers.on_line(self.mutation):
            stages.insert(0, (route, self.planner.prepared(ranked[:1]), True))
        elif route != "warm" and plan.whole and self.killers.expects_survival(self.mutation):
            stages = []
        # The whole suite includes these tests. It is worth running them first only where that costs little.
        if route == "warm" or not plan.whole:
            quick = self._quick_tests() if route == "warm" else []
            stages += [(route, quick, True)]
            stages += [(route, plan.tests, False), (slower(route, "cold"), plan.readers, False)]
        return [stage for stage in stages if stage[1]]

    def _warm_guesses(self, ranked: list[int]) -> list[int]:
        tests = self.survey.tests
        allowance = 0.01 + sum(tests[test].own_wall for test in self.plan.tests) / 4
        guesses = self.planner.prepared(ranked[:1])  # So that its kill needs no second trial.
        for test in ranked[1:FIRST_GUESSES]:
            if test not in guesses and (allowance := allowance - tests[test].own_wall) > 0:
                guesses.append(test)
        return guesses

    def _quick_tests(self) -> list[int]:
        """Where a few slow tests take most of the time, the rest get their chance first."""
        costs = {test: self.survey.tests[test].own_wall for test in self.plan.candidates}
        total = sum(costs.values())
        quick = [test for test, cost in costs.items() if cost < total / 20]
        return quick if total > 0.1 and sum(map(costs.__getitem__, quick)) < total / 3 else []

    def _cold_guesses(self, ranked: list[int]) -> list[int]:
        """Collecting a file costs more than running its tests, so these are whole files' worth, in order."""
        tests = self.survey.tests
        files = list(dict.fromkeys(tests[test].file for test in ranked))[:GUESSED_FILES]
        allowance, guesses = self.survey.startup / 4, list[int]()
        for test in ranked:
            if tests[test].file in files and (not guesses or (allowance := allowance - tests[test].own_wall) > 0):
                guesses.append(test)
        return self.planner.prepared(guesses)

    def _search(self, route: Route, tests: Sequence[int], is_guess: bool) -> Trial | None:
        """A confirmed catch, or a trial in which all the tests passed. A guess may end in neither."""
        remaining = [test for test in tests if test not in self._put_off]
        # Where the whole wait is short, it costs less than trying more tests in haste.
        while remaining and len(self._put_off) < (MOST_PUT_OFF if self.cpu_share == 1 else 1):
            trial = self._run(route, remaining, hasty=True)
            self._step_aside_if_waiting(trial)
            is_hang = trial.exceeded in ("cpu", "wall") and not trial.failed
            is_dear = is_hang or (not trial.passed and trial.killer in self.survey.sensitive)
            if is_dear and trial.killer in remaining:
                # That takes a long wait or the whole suite to confirm, and another test may simply fail.
                self._put_off.add(trial.killer)
                self._is_in_doubt |= not is_hang
                remaining = remaining[remaining.index(trial.killer) + 1 :]
            elif trial.passed and not self._put_off.isdisjoint(tests):
                break
            else:
                return self._confirmed(route, remaining, trial)
        if self._is_in_doubt and not is_guess:
            raise Doubt
        return None if is_guess else self._confirmed(route, tests, self._run(route, tests))

    def _confirmed(self, route: Route, tests: Sequence[int], trial: Trial) -> Trial:
        """A killer must pass unmutated when run as the trial ran it."""
        if holds(trial):
            return trial
        culprit = trial.killer
        # Leaving early with status 0 is a pass to plain pytest, unless an earlier test fails first.
        if trial.passed or (culprit in self.survey.sensitive and not trial.exceeded):
            raise Doubt
        ran = list(tests)
        if culprit is not None and culprit in tests and (route == "warm" or ran != self.planner.prepared(ran)):
            ran, alone = ran[: ran.index(culprit) + 1], self.planner.prepared([culprit])
            # A long wait is not had twice for tests that ran in the suite's order.
            if ran != alone and not (self._was_slow(trial) and ran == sorted(ran)):
                ran, trial = alone, self._run(route, alone)
        elif culprit is None and not trial.started:  # It failed while collecting, so only the files matter.
            ran = list({self.survey.tests[test].file: test for test in reversed(tests)}.values())[::-1]
        if trial.passed or not self._passes_unmutated(route, ran, trial):
            raise Doubt
        if (trial := self._repeated(route, ran, trial)).passed:
            raise Doubt
        return trial

    def _step_aside_if_waiting(self, trial: Trial) -> None:
        if trial.exceeded == "wall" and self.step_aside:
            self.step_aside(self.worker)

    def _was_slow(self, trial: Trial) -> bool:
        return trial.exceeded in ("cpu", "wall") or trial.runtime > LONG_WAIT

    def _whole(self, route: Route) -> Trial:
        trial = self._run(route, None)
        if not trial.passed:
            if not self._passes_unmutated(route, None, trial):
                raise Unsound(trial)
            trial = self._repeated(route, None, trial)
        if trial.passed and not trial.finished and route == "warm":
            raise Unsound(trial)
        return trial

    def _passes_unmutated(self, route: Route, tests: Tests, trial: Trial) -> bool:
        # What lies outside the sandbox may have been spoilt since the last check.
        is_exposed = trial.killer is not None and self.survey.tests[trial.killer].exclusive
        return holds(self.bench.control(self.worker, route, tests, afresh=is_exposed))

    def _repeated(self, route: Route, tests: Tests, trial: Trial) -> Trial:
        """Something other than the mutant may have killed the process, or upset a test that shares a resource."""
        if trial.killer in self.bench.shaky or judge(trial) is Verdict.CRASHED:
            trial = self._run(route, tests, alone=trial.killer in self.bench.shaky)
        if trial.failed and trial.killer is not None:
            self.killers.learn(self.mutation, trial.killer)
        return trial

    def _run(self, route: Route, tests: Tests, hasty: bool = False, alone: bool = False) -> Trial:
        places = None if tests is None else list(tests)
        order = Order(route, places, self.edit, hasty, self.plan.database, self.cpu_share)
        trial = self.bench.run(self.worker, order, alone)
        if trial.refusal or trial.error:
            raise Unsound(trial)
        self._failed_suspects.update(dict.fromkeys(trial.tolerated, route))
        if trial.killer is not None and trial.killer in self.bench.suspects:  # It hung or crashed.
            self._failed_suspects[trial.killer] = route
            everything = range(len(self.survey.tests)) if tests is None else tests
            return self._run(route, [test for test in everything if test != trial.killer], hasty, alone)
        return trial
