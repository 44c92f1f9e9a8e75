"""Gives each trial to its runner, and sees to it that no runner judges a subject before it has proved itself."""

import time
from dataclasses import replace
from itertools import islice
from typing import Any

from ... import protocol
from ...model.baseline import is_session_fixture
from ...model.subjects import Subject
from ...model.trials import RUNNERS, RunnerName, Trial, TrialRequest
from ..sandbox.limits import has_landlock
from ..sandbox.usage import KNOWS_WAITING
from .base import Context, Insertion, Runner, existing_parent
from .fork import PreparedForkRunner
from .fresh_import import FreshImportRunner
from .in_place import InPlaceRunner
from .prepared import PreparedServer
from .servers import CollectedServer
from .subprocess import SubprocessRunner

# A test that fails 3 times in 10 shows both outcomes within 24 runs, in all but 1 case in 5,000.
MOST_LOOKS = 24
# A slow test gets only a few runs.
FEWEST_LOOKS, LOOKING_SECONDS = 5, 5.0


class Reconsider(Exception):
    """Something has been learned that may change what the trials so far would show."""

    def __init__(self, writable: frozenset[str] = frozenset()) -> None:
        self.writable = writable  # More folders outside the sandbox in which the mutant may make files.


class Runners:
    def __init__(self, context: Context, server: CollectedServer) -> None:
        self._context, baseline = context, context.baseline
        prepared = PreparedServer(context, server)
        self.in_place = InPlaceRunner(context, prepared, can_fork=not server.refusal)
        self.fresh_import = FreshImportRunner(context)
        self._runners: dict[RunnerName, Runner] = {
            "in place": self.in_place,
            "fork": PreparedForkRunner(context, server, prepared),
            "fresh import": self.fresh_import,
            "subprocess": SubprocessRunner(context),
        }
        if context.sandbox.setup.command:
            self.in_place.refusal = server.refusal = "`test-command` stands in for pytest"
        elif baseline.has_exclusive_startup:
            self.in_place.refusal = "importing the tests takes a port or a file that workers cannot share"
            server.refusal = self.in_place.refusal
        elif any(
            is_session_fixture(key) and baseline.shared & {*one.noted("claim")}
            for key, one in baseline.fixtures.items()
        ):
            self.in_place.refusal = "a session's fixture takes a port, a file or a database that workers cannot share"
        prepared.refusal = self.in_place.refusal
        self.neutrals: dict[tuple[Subject, RunnerName], Trial] = {}
        self._controls: dict[Any, Trial] = {}
        self._examined: set[int] = set()
        self._costs: dict[tuple[RunnerName, str], protocol.Cost] = {}

    def run(self, request: TrialRequest, insertion: Insertion) -> Trial:
        """Raises `Reconsider`."""
        if not request.is_mutated:
            return self._control(request, insertion)
        if request.runner == "in place" and (failure := self._failed_neutral(request, insertion)):
            return failure
        trial = self._once(request, insertion)
        if trial.was_lightened:
            trial = self._after_lightening(request, insertion, trial)
        if trial.exceeded == "wall" and not (request.is_hasty or KNOWS_WAITING):  # It may only have been starved.
            trial = self._once(request, insertion)
        folders = frozenset(map(existing_parent, self._context.wanted_outside)) if trial.failed else frozenset()
        if has_landlock() and not folders <= insertion.writable:  # Making a new file destroys nothing.
            raise Reconsider(folders)
        # A fork is dear, and a pass there shows by itself that swapping code does no harm.
        if request.runner == "fork" and trial.has_run and not trial.passed:
            tests = (trial.killer,) if trial.killer in (request.tests or ()) else request.tests
            if failure := self._failed_neutral(replace(request, tests=tests), insertion):
                return failure
        return trial

    def _after_lightening(self, request: TrialRequest, insertion: Insertion, trial: Trial) -> Trial:
        """Repeat a failure with all probes, unless its test is known not to notice their absence."""
        assert insertion.mutant
        context, lightener = self._context, self._context.lightener
        if trial.is_clean:
            tests = range(len(context.baseline.tests)) if request.tests is None else trial.cleared
            lightener.note_pass({*tests}.difference(request.skipped, trial.tolerated), insertion.mutant.subject)
        if trial.passed or lightener.is_harmless_to(trial.killer):
            return trial
        again = self._once(request, replace(insertion, may_lighten=False))
        lightener.does_harm |= again.passed or again.killer != trial.killer
        return again

    def _failed_neutral(self, request: TrialRequest, insertion: Insertion) -> Trial | None:
        """Swap the subject's own code in, once. On disk a neutral mutation changes nothing, so a control is enough."""
        assert insertion.mutant
        key = insertion.mutant.subject, request.runner
        if request.is_guess and insertion.runs_at_import:
            return None
        neutral = replace(insertion, mutant=insertion.mutant.neutral(), may_lighten=False)
        tests = () if key in self.neutrals else request.tests or self._first_reaching(insertion)
        steady = [test for test in tests if test not in self._context.flaky]
        for test in steady:
            trial = self._once(TrialRequest(request.runner, (test,)), neutral, "control")
            if trial.started or not trial.is_clean:
                # A test that fails without it too says nothing about the swap.
                if (
                    trial.is_clean
                    or trial.refusal
                    or self._control(TrialRequest(request.runner, (test,), False), insertion).is_clean
                ):
                    self.neutrals[key] = trial
                break
        if (known := self.neutrals.get(key)) is None or known.is_clean:
            return None
        return self._context.refused(known.route, known.refusal or "the subject's neutral mutation fails there")

    def _first_reaching(self, insertion: Insertion) -> list[int]:
        tests = enumerate(self._context.baseline.tests)
        return list(islice((place for place, test in tests if insertion.sites & {*test.record.site_numbers}), 1))

    def _control(self, request: TrialRequest, insertion: Insertion) -> Trial:
        """Run tests unmutated. Raises `Reconsider` if it turns out why they fail."""
        context = self._context
        tests = range(len(context.baseline.tests)) if request.tests is None else request.tests
        # What lies outside the sandbox, or in a process that is reused, may have been spoilt since the last time.
        may_be_kept = request.runner != "in place" and not request.judges_flaky
        may_be_kept = may_be_kept and not any(context.baseline.tests[test].is_exclusive for test in tests)
        key = request, len(context.flaky), insertion.may_reuse
        if may_be_kept and key in self._controls:
            return self._controls[key]
        trial = self._once(request, insertion)
        may_fail = request.runner == "in place" or request.judges_flaky or request.is_alone
        if trial.has_run and not (trial.is_clean or may_fail):
            self._look_for_refusal(request, insertion, trial)
            if trial.killer is not None and self.examine(trial.killer, request.runner):
                raise Reconsider
        if may_be_kept and trial.has_run:
            self._controls[key] = trial
        return trial

    def _look_for_refusal(self, request: TrialRequest, insertion: Insertion, failure: Trial) -> None:
        """Lift the kernel's guard for a test that fails under it and passes without, twice each."""
        context = self._context
        if not has_landlock() or not context.unconfined.isdisjoint((None, failure.killer)):
            return
        for _ in range(2):
            context.unconfined.add(failure.killer)
            freed = self._once(request, insertion)
            context.unconfined.remove(failure.killer)
            if not (freed.is_clean or freed.killer != failure.killer) or self._once(request, insertion).is_clean:
                return
        context.unconfined.add(failure.killer)
        self._controls.clear()
        raise Reconsider

    def examine(self, test: int, fastest: RunnerName) -> bool:
        """Run a test by itself until it has both passed and failed, which makes it flaky. Says whether that is news."""
        context = self._context
        if test in self._examined or test in context.flaky:
            return False
        self._examined.add(test)
        failures, runners, seconds = list[bool](), list(RUNNERS[max(RUNNERS.index(fastest), 1) :]), 0.0
        while runners and len(failures) < (MOST_LOOKS if seconds < LOOKING_SECONDS else FEWEST_LOOKS):
            request = TrialRequest(runners[0], (test,), is_mutated=False, judges_flaky=True)
            if not (trial := self._once(request, Insertion(), "vetting")).has_run:
                runners.pop(0)
                continue
            failures.append(trial.killer == test)
            seconds += trial.runtime
            if len(set(failures)) > 1:
                context.flaky.add(test)
                return True
        return False

    def _once(self, request: TrialRequest, insertion: Insertion, purpose: str = "") -> Trial:
        """A harness error is tried again before it is believed."""
        for _ in range(2):
            started, tested = time.monotonic(), self._context.test_seconds
            trial = self._runners[request.runner].run(request, insertion)
            kind = request.runner, purpose or _purpose(request, trial)
            cost = self._costs.get(kind) or protocol.Cost(*kind)
            seconds = cost.seconds + time.monotonic() - started
            in_tests = cost.test_seconds + self._context.test_seconds - tested
            self._costs[kind] = protocol.Cost(*kind, cost.trials + 1, seconds, in_tests)
            if not trial.error:
                break
        return trial

    def account(self) -> list[protocol.Cost]:
        return list(self._costs.values())


def _purpose(request: TrialRequest, trial: Trial) -> str:
    if request.judges_flaky:
        return "flaky"
    if not request.is_mutated:
        return "control"
    return "hang" if trial.exceeded else "kill" if trial.has_run and not trial.passed else "pass"
