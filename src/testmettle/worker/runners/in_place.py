"""The in-place runner: one long-lived process swaps the code, runs the tests, and rolls its state back."""

from collections.abc import Sequence
from dataclasses import replace

from ... import protocol
from ...model.baseline import Baseline, Effect, Record, Step, is_session_fixture
from ...model.trials import Trial, TrialRequest
from .. import debug
from .base import Context, Insertion
from .observations import Observation
from .prepared import PreparedServer
from .processes import Process

# Pytest and its plugins keep a little for each test that they run. This many take about 100 MB.
LIFE_IN_TESTS = 100_000
# What a fork costs, with the pages that it must copy and its first test's set-up.
FORK_SECONDS = 0.03


def cheaper_in_forks(baseline: Baseline, is_prepared: bool) -> set[int]:
    """Find the tests that take longer than a fork and their prerequisites. In place, a kill runs its test thrice."""
    found, before = set(), FORK_SECONDS
    for place, test in enumerate(baseline.tests):
        if test.record.cpu > before + (test.cpu - test.record.cpu):
            found.add(place)
        before += test.cpu if test.is_writer and not is_prepared else 0
    return found


class InPlaceRunner:
    def __init__(self, context: Context, prepared: PreparedServer, can_fork: bool) -> None:
        self._context, self._baseline, self._prepared = context, context.baseline, prepared
        self._process: Process | None = None
        self._tests_run = 0
        self._unfit: set[int] = set()
        self._slow = cheaper_in_forks(context.baseline, prepared.may_fork) if can_fork else set()
        self._effects: dict[int, Effect | None] = {}  # Of repeatable tests, where they are not the baseline's.
        self._hidden: dict[int, set[int]] = {}  # The sites that a test only runs the first time, for no visible reason.
        self.refusal = ""

    def run(self, request: TrialRequest, insertion: Insertion) -> Trial:
        context, tests = self._context, request.tests or ()
        if insertion.writable:
            return context.refused("warm", "the mutant writes outside the copy")
        self._prove([test for test in tests if not self._is_proven(test) and self._may_be_fit(test)])
        if self.refusal:
            return context.refused("warm", self.refusal)
        fit = [test for test in tests if self._is_proven(test) and self._may_be_fit(test)]
        seen = Observation(left_out=set(tests).difference(fit), expected=self._effects, is_finished=True)
        swaps: bytes | None = b""
        if request.is_mutated and fit:
            seen.counts_calls = not request.is_guess
            swaps = context.swaps(insertion, seen.counts_calls)
        if swaps is None:
            return context.refused("warm", "the mutated function cannot be found")
        if fit:
            alone = [Step(test, self._baseline.tests[test].earliest) for test in fit]
            self._run(alone if request.is_alone else self._baseline.steps(fit), request, swaps, seen)
        trial = context.trial("warm", request, insertion, seen)
        if not (request.is_mutated or trial.is_clean):
            self._stop()  # An earlier mutant may have left something that no rollback sees.
        is_cached = any(not insertion.sites.isdisjoint(self._hidden.get(test, ())) for test in seen.left_out)
        return replace(trial, leaves_other_state=True) if is_cached and request.is_mutated else trial

    def _is_proven(self, test: int) -> bool:
        return test in self._context.repeatable or test in self._effects

    def _may_be_fit(self, test: int) -> bool:
        is_excluded = test in self._unfit or test in self._context.unconfined
        return self._baseline.tests[test].may_run_in_place and not (is_excluded or test in self._slow)

    def _prove(self, tests: Sequence[int]) -> None:
        """Find out which of these tests are repeatable: twice over, they pass with the baseline's counts."""
        if not tests or not self._ready():
            return
        tests = sorted(tests)
        request = TrialRequest("in place", tuple(tests), is_mutated=False, tolerates_all=True)
        runs: list[dict[int | None, Record]] = []
        for _ in range(2):
            seen = Observation()
            self._run(self._baseline.steps(tests), request, b"", seen)
            runs.append(dict(zip(seen.order, seen.tests, strict=False)))
            if not self._process:  # One of them crashed it or left something behind.
                self._unfit.update(tests if len(tests) == 1 else ())
                for half in (tests[: len(tests) // 2], tests[len(tests) // 2 :]) if len(tests) > 1 else ():
                    self._prove(half)
                return
        self._context.sandbox.take_log()
        for test in tests:
            self._judge_repeats(test, runs[0][test], runs[1][test])

    def _judge_repeats(self, test: int, first: Record, second: Record) -> None:
        usual = self._baseline.tests[test].record
        if self._prepared.items.is_exact(test):
            missing = usual.hits.items() - second.hits.items()
        else:  # It ran with the other cases that cannot be identified.
            missing = {hit for hit in usual.hits.items() if hit[0] not in second.hits}
        # More code may run each time, since its module and its package are set up for it alone.
        if missing or first.hits != second.hits or not first.outcome == second.outcome == usual.outcome:
            unsteady = first.hits.items() ^ second.hits.items()
            debug.log("not repeatable", [usual.key, second.outcome, sorted(missing | unsteady)])
            self._unfit.add(test)
            self._hidden[test] = set(usual.site_numbers).difference(second.site_numbers)
        elif first.effect == second.effect == usual.effect:
            self._context.repeatable.add(test)
        elif first.effect == second.effect:
            self._effects[test] = second.effect
        else:
            self._effects[test] = usual.effect
            self._context.unsteady.add(test)

    def _run(self, steps: Sequence[Step], request: TrialRequest, swaps: bytes, seen: Observation) -> None:
        context = self._context
        if not (process := self._ready()):
            seen.refusal = self.refusal
            return
        context.sandbox.watch("guard", has_probes=True)
        context.sandbox.reset(process.files)
        seen.order, seen.steps = [step.test for step in steps], self._prepared.run_steps(steps, request)
        run = protocol.Run(
            seen.steps, swaps, "roll back", describes=not request.is_guess, fresh_chance=request.judges_flaky
        )
        watch = context.watch(seen.order, is_hasty=request.is_hasty, may_abort=True)
        ran = context.observe(process, run, watch, seen)
        is_whole = isinstance(ran, protocol.Ran)
        if not is_whole or ran.has_written:
            context.sandbox.doubt_files()
        seen.changed_files = context.sandbox.changed_files()
        self._tests_run += len(steps)
        # A session's fixture that is set up now has seen the mutant, and would outlive it.
        has_new_fixture = any(record.kind == "fixture" and is_session_fixture(record.key) for record in seen.records)
        if not is_whole or ran.is_spoilt or has_new_fixture or self._tests_run > LIFE_IN_TESTS:
            self._stop()

    def _ready(self) -> Process | None:
        """Give a fork of the prepared process, which is cheap to replace, or else that process itself."""
        prepared = self._prepared
        if not (self._process or self.refusal):
            self._process = prepared.fork(prepared.confinement(), shares_counters=False) or prepared.process()
            self._tests_run, self.refusal = 0, prepared.refusal
        return self._process

    def _stop(self) -> None:
        if self._process:
            self._process.end()
        self._process = None
