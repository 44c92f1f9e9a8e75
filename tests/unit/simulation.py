"""A made-up suite in place of the runners, for what real tests bring about only by chance or after a long wait."""

import itertools
from array import array
from dataclasses import replace

from testmettle.model.baseline import STARTUP, Case, Effect, Record
from testmettle.model.plan import Planner, Reach
from testmettle.model.search import Search
from testmettle.model.steps import next_step
from testmettle.model.trials import ROUTES, Trial, TrialRequest
from testmettle.protocol import RunStep
from testmettle.run.recording import Recording, baseline_from
from testmettle.worker.runners.observations import Observation, trial_from

SITE = 5
REACH = Reach("ages.py", (SITE,))
UNFINISHED = {
    "spins": {"status": 137, "exceeded": "cpu"},
    "waits": {"status": 137, "exceeded": "wall"},
    "deadlocks": {"status": 137, "exceeded": "deadlock"},
    "crashes": {"status": 139},
    "exits": {"status": 0},
}


def in_turn(*outcomes):
    """Over and over."""
    turns = itertools.cycle(outcomes)
    return lambda request, state: next(turns)


def at_first(*outcomes):
    """And then it passes."""
    turns = iter(outcomes)
    return lambda request, state: next(turns, "passes")


def given_mark(mark, outcome, otherwise="passes"):
    """By whether an earlier test has left this mark in the process."""
    return lambda request, state: outcome if mark in state else otherwise


def on(runner, outcome):
    return lambda request, state: outcome if request.runner == runner else "passes"


def dawdles(request, state):
    return "spins" if request.is_hasty else "passes"


def record(key, sites=(), kind="test", notes=(), **facts):
    counts = array("Q", [1] * len(sites)).tobytes()
    return Record(kind, key, sites=array("I", sites).tobytes(), counts=counts, notes=frozenset(notes), **facts)


def effect(marks):
    return Effect(frozenset(marks), repr(sorted(marks))) if marks else None


def recording_of(tests, size=8, fixtures=(), startup=(), **facts):
    """`tests` has, by place, the arguments of `record` for those tests that have any."""
    records = {f"t{place}#": record(f"t{place}#", **tests.get(place, {})) for place in range(size)}
    cases = [Case(key, key.removesuffix("#"), "test_ages.py") for key in records]
    wide = {key: record(key, kind="fixture", **its_facts) for key, its_facts in dict(fixtures).items()}
    return Recording(cases, records, wide, record(STARTUP, kind="outside", **dict(startup)), **facts)


class Suite:
    """Tests, and one mutation that those in `reach` run.

    `original` says how tests end, if not by passing, and `mutant` how that differs with the mutation. `leaves` and
    `mutant_leaves` give the marks that tests leave in their process. `upset` may give what a whole trial ends in.
    `readers` are the tests that read what the mutated import leaves otherwise, if that can be told.
    """

    def __init__(
        self,
        mutant=(),
        original=(),
        *,
        reach=(0, 1, 2),
        leaves=(),
        mutant_leaves=(),
        notes=(),
        flaky=(),
        at_import=False,
        readers=None,
        upset=lambda request: None,
        **facts,
    ):
        self.mutant, self.original, self.upset = dict(mutant), dict(original), upset
        self.leaves, self.mutant_leaves = dict(leaves), dict(mutant_leaves)
        self.flaky, self.requests, self.readers = set(flaky), [], readers
        tests = {
            place: {
                "sites": [SITE] * (place in reach),
                "effect": effect(self.leaves.get(place)),
                "notes": dict(notes).get(place, ()),
            }
            for place in range(8)
        }
        facts.setdefault("startup", {"sites": [SITE] * at_import})
        self.baseline = baseline_from(recording_of(tests, **facts))
        self.plan = Planner(self.baseline).plan(REACH)

    def search(self, **details):
        flaky = [(test, f"t{test}") for test in sorted(self.flaky)]
        return replace(Search(self.plan, self.plan.tests, flaky, suite=self.plan.hints), **details)

    def decide(self, run=None, **details):
        search, trials = self.search(**details), []
        while isinstance(step := next_step(search, trials), TrialRequest):
            trials.append((run or self.run)(step))
        self.judgement = step
        return step.verdict.value

    def run(self, request):
        self.requests.append(request)
        blank = Trial(ROUTES[request.runner])
        if upset := self.upset(request):
            return replace(blank, **upset)
        if request.compares:
            return replace(blank, status=0, finished=True, readers=self.readers, imports_differ=bool(self.readers))
        seen, state = Observation(is_finished=True), set()
        steps = self._steps(request, seen)
        seen.order = [test for test, _ in steps]
        seen.steps = [RunStep(f"t{test}#", (test,), is_tolerated=self._tolerates(request, test)) for test in seen.order]
        habits = self.original | (self.mutant if request.is_mutated else {})
        leaves = self.leaves | (self.mutant_leaves if request.is_mutated else {})
        for number, (test, start) in enumerate(steps):
            if start is not None:
                state = {mark for earlier, marks in self.leaves.items() if earlier < start for mark in marks}
            habit = habits.get(test, "passes")
            outcome = habit(request, state) if callable(habit) else habit
            if outcome in UNFINISHED:
                seen = replace(seen, step=number, is_finished=False, **UNFINISHED[outcome])
                break
            new_marks = set(leaves.get(test, ())) - state
            state |= new_marks
            ending = {"passes": "passed", "fails": "failed"}[outcome]
            seen.records.append(record(f"t{test}#", outcome=ending, effect=effect(new_marks)))
            if outcome == "fails" and not seen.steps[number].is_tolerated:
                break
        return trial_from(self.baseline, request, frozenset(), seen, blank)

    def _steps(self, request, seen):
        """Give each test to run, with the test whose starting state is first put back, if any."""
        baseline, tests = self.baseline, request.tests
        if request.runner != "in place":
            skipped = {*request.skipped, *(() if request.runner == "subprocess" else baseline.opaque)}
            chosen = range(len(baseline.tests)) if tests is None else baseline.with_prerequisites(tests)
            return [(test, None) for test in chosen if test not in skipped]
        fit = [test for test in tests if baseline.tests[test].may_run_in_place]
        seen.left_out = set(tests).difference(fit)
        if request.is_alone:
            return [(test, baseline.tests[test].earliest) for test in fit]
        return [(step.test, step.state) for step in baseline.steps(fit)]

    def _tolerates(self, request, test):
        is_judged = request.judges_flaky and test in request.tests
        return request.tolerates_all or (test in self.flaky and not is_judged)
