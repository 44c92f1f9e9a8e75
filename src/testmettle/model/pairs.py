"""Gives a flaky test its say on a mutation, through pairs of runs with and without it."""

import math
from dataclasses import replace

from .flaky import Control
from .plan import Plan
from .search import Judgement, Search, Steps
from .trials import Trial, TrialRequest, Verdict, judge

# If a test ignores the mutation, a coin decides which run of a pair gets a lone failure. So each pair in which only
# the mutated run fails halves the chance of a false kill: 20 make it one in a million, and 2 more allow for retries.
TELLING_PAIRS = 22
# A test that fails four times in five with nothing mutated still gets its telling pairs.
PATIENCE = 5
# A test that has not passed once in this many unmutated runs is taken to be broken.
HOPELESS_AFTER = 30


class Pairs:
    def __init__(self, search: Search) -> None:
        self.flaky, self._coins = dict(search.flaky), search.coins
        self.controls: list[Control] = []
        self.first_pass: Trial | None = None  # Of a flaky test with the mutation.

    def last_say(self, plan: Plan, failed: set[int], ran_all: bool) -> Steps[Judgement | None]:
        """Judge by the flaky tests that have `failed`, and unless the whole suite has run, by those of the plan."""
        undecided = None
        needed = TELLING_PAIRS + math.ceil(math.log2(len(self.flaky) or 1))
        for test in sorted(failed.union(() if ran_all else plan.tests)):
            if test in self.flaky and (failure := (yield from self.run(plan, test, needed, ran_all))):
                if self.controls[-1].confirmed:
                    return Judgement(judge(failure), failure)
                undecided = undecided or Judgement(Verdict.INCONCLUSIVE, failure)
        return undecided

    def run(self, plan: Plan, test: int, needed: int, ran_all: bool) -> Steps[Trial | None]:
        """Run a flaky test with and without the mutation. Gives one of its failures, unless it passed with it."""
        runner = "subprocess" if test in plan.opaque else "fork" if plan.runner == "in place" else plan.runner
        # It may only fail through what the mutant leaves behind in earlier tests.
        earlier = [one for one in plan.tests if ran_all and one < test and one not in self.flaky]
        runs, failures = {True: 0, False: 0}, {True: 0, False: 0}
        failure = None
        while runs[True] == failures[True] and runs[True] < needed * PATIENCE:
            telling = runs[False] - failures[False]
            if telling == needed or (not telling and runs[False] == HOPELESS_AFTER):
                break
            self._coins, coin = divmod(self._coins, 2)
            for is_mutated in (bool(coin), not coin):
                if runs[True] > failures[True]:
                    break
                request = TrialRequest(runner, (*earlier, test), is_mutated=is_mutated, judges_flaky=True)
                trial = yield request
                if not trial.has_run and runner == "fork":
                    runner = "fresh import"
                    trial = yield replace(request, runner=runner)
                runs[is_mutated] += 1
                failures[is_mutated] += not trial.passed
                if is_mutated:
                    failure = None if trial.passed else trial
                    self.first_pass = self.first_pass or (trial if trial.passed else None)
        is_confirmed = bool(failure and failure.has_run) and runs[False] - failures[False] == needed
        counts = runs[True], failures[True], runs[False], failures[False]
        self.controls.append(Control(self.flaky[test], *counts, is_confirmed))
        return failure
