"""Chooses a mutation's next trial, cheapest first, until its trials add up to the verdict of the user's command."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .killers import all_killers
from .pairs import Pairs
from .plan import Plan
from .search import Judgement, Search, Steps
from .trials import RunnerName, Trial, TrialRequest, Verdict, judge

# Nine kills in ten come from one of the first few tests that are tried.
FIRST_GUESSES = 3
# The rest run in batches, so that those which the whole suite is to run anyway can be spared.
FIRST_BATCH, LATER_BATCHES = 40, 150
# A fresh import costs as much as a hundred tests in place, so more are tried before it, and so few
# are not worth an import of their own.
GUESSES_BEFORE_IMPORT = 30
# The import and the prerequisites are most of such a trial's cost, so it may as well have more tests.
GUESSES_AFTER_IMPORT = 16
# Most mutants that get past those survive, and their tests must then run again after the import.
HINTING_SHARE = 0.15
# Looking at what each test leaves doubles its cost, and the whole suite needs none of that.
WHOLE_SUITE_SHARE = 0.5
# Fewer than this take less time than the whole suite's start.
MANY_TESTS = 300
# Each test that is cut short has cost its short limit. After this many, the rest will likely hang too.
MOST_PUT_OFF = 3


def next_step(search: Search, trials: Iterable[Trial]) -> TrialRequest | Judgement:
    """Give the trial to run after these, or the verdict that they add up to."""
    steps = _Ladder(search).climb()
    try:
        request = next(steps)
        for trial in trials:
            request = steps.send(trial)
    except StopIteration as end:
        judgement: Judgement = end.value
        return judgement
    return request


class _Ladder:
    """Each method yields the trials that it wants and is sent what they showed. It returns a catch, or None."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._plan = search.plan
        self._flaky = dict(search.flaky)
        self._cleared: set[int] = set()  # They passed, and really ran the mutation.
        self._guessed: set[int] = set()
        self._put_off: list[int] = []
        self._must_keep_order = False
        self._may_be_mended = False  # A cleared test has polluted, so one that fails without it may pass after it.
        self._needs_whole_suite = search.plan.needs_whole_suite
        self._leaves_other_state = search.has_unsteady_test and search.plan.runner == "in place"
        self._failed_flaky: set[int] = set()
        self._shortcuts = search.shortcuts
        self._last_pass: Trial | None = None

    @property
    def _will_run_all(self) -> bool:
        return self._needs_whole_suite or self._leaves_other_state

    def climb(self) -> Steps[Judgement]:
        if not self._plan.is_reached:
            return Judgement(Verdict.UNREACHED, killers=() if self._search.finds_all_killers else None)
        pairs = Pairs(self._search)
        judgement = (
            (yield from self._try_guesses())
            or (yield from self._try_chosen_tests())
            or (yield from self._try_whole_suite())
            or (yield from pairs.last_say(self._plan, self._failed_flaky, self._needs_whole_suite))
            or Judgement(Verdict.SURVIVED, self._last_pass or pairs.first_pass)
        )
        if self._search.finds_all_killers:
            killers = yield from all_killers(self._plan, judgement, pairs, self._needs_whole_suite)
            judgement = replace(judgement, killers=killers)
        return replace(judgement, controls=tuple(pairs.controls))

    def _try_guesses(self) -> Steps[Judgement | None]:
        """Run the likeliest killers first, and give up soon on one that hangs."""
        plan = self._plan
        ranked = [test for test in self._search.ranked if test not in self._flaky]
        if plan.runs_at_import:  # Where the tests are chosen already, a guess would only cost another import.
            return (yield from self._guess_after_import(ranked)) if plan.needs_whole_suite else None
        if plan.runner == "in place":
            if catch := (yield from self._in_haste("in place", ranked[:FIRST_GUESSES], is_guess=True)):
                return catch
            for start in (0, *range(FIRST_BATCH, len(ranked), LATER_BATCHES)):
                batch = ranked[start : start + (LATER_BATCHES if start else FIRST_BATCH)]
                if catch := (yield from self._in_haste("in place", batch)):
                    return catch
                if self._cleared and self._will_run_all:
                    return None
        untried = [test for test in ranked if test not in self._guessed]
        is_likely_alive = len(self._cleared) > len(untried)
        if plan.runner == "subprocess" or self._may_be_mended or is_likely_alive or len(untried) <= FIRST_GUESSES:
            return None
        return (yield from self._in_haste("fork", untried[:FIRST_GUESSES]))

    def _guess_after_import(self, ranked: list[int]) -> Steps[Judgement | None]:
        """Find a killer in place, which is only a hint: what ran at import was not mutated there."""
        plan = self._plan
        hint = yield from self._hint(ranked[:GUESSES_BEFORE_IMPORT])
        if hint is not None and (catch := (yield from self._try_hint(hint))):
            return catch
        favourite = self._search.favourite
        is_worth_an_import = (
            "guess" in self._shortcuts and hint is None and favourite not in (*self._flaky, *self._guessed)
        )
        if favourite is not None and is_worth_an_import and (catch := (yield from self._guess_by_import([favourite]))):
            return catch
        if plan.after_import and "compare" in self._shortcuts and not self._search.finds_all_killers:
            request = TrialRequest("fresh import", (), compares=True)
            trial = yield request
            self._note_hang(trial)
            if trial.failed and (catch := (yield from self._confirm(request, trial))):
                return catch
            self._narrow(plan.after_import, trial)
            if not self._plan.runs_at_import:
                return (yield from self._try_guesses())
        is_worth_hinting = hint is None and len(ranked) <= HINTING_SHARE * len(plan.hints)
        if is_worth_hinting and (hint := (yield from self._hint(ranked[GUESSES_BEFORE_IMPORT:]))) is not None:
            return (yield from self._try_hint(hint))
        untried = [test for test in self._search.suite if test not in self._guessed and test not in self._flaky]
        have_likeliest_passed = self._needs_whole_suite and len(self._guessed) >= GUESSES_AFTER_IMPORT
        if have_likeliest_passed or "guess" not in self._shortcuts:
            return None
        if not self._needs_whole_suite:
            chosen = set(self._plan.tests)
            untried = [test for test in untried if test in chosen] if len(chosen) > GUESSES_BEFORE_IMPORT else []
        return (yield from self._guess_by_import(untried[:GUESSES_AFTER_IMPORT]))

    def _hint(self, tests: Sequence[int]) -> Steps[int | None]:
        if not tests:
            return None
        trial = yield TrialRequest("in place", tuple(tests), is_hasty=True, is_guess=True)
        self._guessed.update(trial.cleared)
        self._must_keep_order |= trial.pollutes and self._has_earlier_tests(trial.killer)
        return None if self._must_keep_order else trial.killer

    def _try_hint(self, test: int) -> Steps[Judgement | None]:
        """A test that has failed from its true state need not be given that again, if it fails without it too."""
        request = TrialRequest("fresh import", (test,), is_hasty=True, is_guess=True, is_alone=True)
        trial = yield request
        self._note_hang(trial)
        if trial.is_slow and trial.killer == test:
            self._put_off.append(test)
        elif trial.has_run and not trial.is_clean and not trial.is_slow:
            return (yield from self._confirm(request, trial)) or (yield from self._guess_by_import([test]))
        return None

    def _guess_by_import(self, tests: Sequence[int]) -> Steps[Judgement | None]:
        """Such a trial imports only some test files, so what it leaves says nothing about the need for the rest."""
        needs_whole_suite = self._needs_whole_suite
        catch = yield from self._in_haste("fresh import", tests, is_guess=True)
        self._needs_whole_suite = needs_whole_suite
        return catch

    def _narrow(self, ordinary: Plan, trial: Trial) -> None:
        """Take in a comparison of the imports. Only the tests that run the mutation or read what differs can tell."""
        if trial.readers is None:
            return
        readers = set(trial.readers).difference(ordinary.opaque)
        needs_import = {*ordinary.tests, *readers} if trial.imports_differ else readers
        if len(needs_import) > max(GUESSES_BEFORE_IMPORT, WHOLE_SUITE_SHARE * len(self._plan.hints)):
            return
        self._last_pass, self._needs_whole_suite = trial, False
        if trial.imports_differ or not readers.isdisjoint(self._flaky):
            self._plan = self._plan.narrowed({*ordinary.tests, *ordinary.opaque, *readers})
        else:
            self._plan = replace(ordinary, needs_fresh_import=tuple(sorted({*ordinary.needs_fresh_import, *readers})))

    def _in_haste(self, runner: RunnerName, tests: Sequence[int], is_guess: bool = False) -> Steps[Judgement | None]:
        remaining = [test for test in tests if test not in self._put_off]
        while remaining and len(self._put_off) < MOST_PUT_OFF and not self._must_keep_order:
            request = TrialRequest(runner, tuple(remaining), is_hasty=True, is_guess=is_guess)
            trial = yield request
            if not trial.has_run:
                return None
            self._guessed.update(set(remaining) - set(trial.left_out))
            self._note(trial, clears=not is_guess)
            # What a prerequisite leaves is not looked at.
            may_pollute = trial.pollutes or trial.killer not in (None, *remaining)
            self._must_keep_order = may_pollute and self._has_earlier_tests(trial.killer)
            if trial.is_clean or self._must_keep_order:
                return None
            if trial.is_slow and trial.killer in remaining:
                # Its full limit is a long wait, and another test may simply fail.
                self._put_off.append(trial.killer)
                done = {*self._put_off, *trial.cleared}
                remaining = [test for test in remaining if test not in done]
                continue
            catch = None if trial.is_slow else (yield from self._confirm(request, trial))
            self._must_keep_order = not catch
            return catch
        return None

    def _has_earlier_tests(self, killer: int | None) -> bool:
        """Say whether the mutant could have polluted, before this test, so that it passes after all."""
        earlier = (test for test in self._plan.tests if killer is None or test < killer)
        return killer is None or any(self._may_be_mended or test not in self._cleared for test in earlier)

    def _try_chosen_tests(self) -> Steps[Judgement | None]:
        """Run all the plan's tests that are left, in the suite's order and with their full limits."""
        plan = self._plan
        if plan.runner == "subprocess" or (plan.runs_at_import and plan.needs_whole_suite):
            return None
        runners: Sequence[RunnerName] = ["fresh import"] if plan.runs_at_import else ["fork", "fresh import"]
        worth_trying = max(MANY_TESTS, WHOLE_SUITE_SHARE * self._search.suite_size)
        if self._cleared and self._will_run_all:
            worth_trying = FIRST_GUESSES
        are_spared = not plan.opaque and len(self._pending(plan.tests)) > worth_trying
        for tests in (self._put_off[:1], () if are_spared else plan.tests):
            for runner in runners:
                pending = [] if self._may_be_mended else self._pending(tests)
                if pending and (catch := (yield from self._patiently(runner, pending))):
                    return catch
        self._needs_whole_suite |= bool(self._pending(plan.tests)) and not (are_spared and self._leaves_other_state)
        importing = [test for test in plan.needs_fresh_import if test not in self._flaky]
        if importing and not self._needs_whole_suite:
            self._cleared.difference_update(importing)
            if catch := (yield from self._patiently("fresh import", importing)):
                return catch
            self._needs_whole_suite |= bool(self._pending(importing))
        return None

    def _pending(self, tests: Iterable[int]) -> list[int]:
        return [test for test in tests if test not in self._cleared and test not in self._flaky]

    def _patiently(self, runner: RunnerName, tests: Sequence[int]) -> Steps[Judgement | None]:
        request = TrialRequest(runner, tuple(tests))
        trial = yield request
        if not trial.has_run:
            return None
        self._note(trial, clears=True)
        if trial.is_clean:
            # Another runner would leave out the same tests.
            self._needs_whole_suite |= bool(trial.left_out)
            self._cleared.update(trial.left_out)
            return None
        is_out_of_order = trial.pollutes and len(tests) < len(self._pending(self._plan.tests))
        return None if is_out_of_order else (yield from self._confirm(request, trial))

    def _try_whole_suite(self) -> Steps[Judgement | None]:
        plan = self._plan
        runners: list[RunnerName] = ["fresh import"]
        if plan.may_end_in_fork and not (self._needs_whole_suite or plan.runs_at_import or plan.needs_fresh_import):
            runners.insert(0, "fork")  # Only what the tests leave is in doubt, so the imports need not run again.
        self._needs_whole_suite = self._will_run_all
        if self._needs_whole_suite and not plan.opaque and plan.runner != "subprocess":
            for runner in runners:
                judgement = yield from self._with_ending(runner, None)
                if judgement is None or judgement.verdict is not Verdict.INCONCLUSIVE:
                    return judgement
        elif plan.opaque and not self._needs_whole_suite:
            judgement = yield from self._with_ending("subprocess", plan.opaque)
            if judgement is None or judgement.verdict is not Verdict.INCONCLUSIVE:
                return judgement
        elif not self._needs_whole_suite:
            return None
        return (yield from self._with_ending("subprocess", None))

    def _with_ending(self, runner: RunnerName, tests: tuple[int, ...] | None) -> Steps[Judgement | None]:
        """Run to the command's very end. Gives None for a pass, and an inconclusive verdict if nothing is shown."""
        request = TrialRequest(runner, tests)
        trial = yield request
        while trial.killer is not None and trial.killer in self._flaky and trial.killer not in request.skipped:
            self._failed_flaky.add(trial.killer)  # It hung or crashed.
            request = replace(request, skipped=(*request.skipped, trial.killer))
            trial = yield request
        self._failed_flaky.update(trial.tolerated)
        if trial.passed:
            self._last_pass = trial
            return None
        catch = (yield from self._confirm(request, trial)) if trial.has_run else None
        return catch or Judgement(Verdict.INCONCLUSIVE, trial)

    def _note_hang(self, trial: Trial) -> None:
        """An import that is slow would be so in each further shortcut."""
        if trial.is_slow and not trial.started:
            self._shortcuts = frozenset()

    def _note(self, trial: Trial, clears: bool) -> None:
        self._note_hang(trial)
        self._needs_whole_suite |= trial.leaves_other_state and self._plan.runs_at_import
        self._leaves_other_state |= trial.leaves_other_state and not self._plan.runs_at_import
        self._failed_flaky.update(trial.tolerated)
        if clears:
            self._cleared.update(trial.cleared)
            self._may_be_mended |= trial.pollutes and trial.leaves_other_state
        if trial.is_clean and (trial.started or not self._last_pass):
            self._last_pass = trial

    def _confirm(self, request: TrialRequest, trial: Trial) -> Steps[Judgement | None]:
        """Count a failure as a catch only if the same tests pass without the mutation."""
        killer = trial.killer
        # Leaving early with status 0 is a pass to the user's command, unless an earlier test fails first.
        if trial.passed or killer in self._flaky:
            return None
        again = request
        if request.runner == "in place":
            if killer is None:
                return None
            # Earlier tests that run the mutation may leave another state than the baseline's. So the test must also
            # fail from a state that owes them nothing.
            follows_a_writer = self._plan.first_writer is not None and self._plan.first_writer < killer
            again = replace(request, tests=(killer,), is_alone=follows_a_writer, is_guess=True)
        elif request.tests is not None and killer is not None:
            tests = (*sorted(test for test in request.tests if test < killer), killer)
            again = replace(request, tests=tests, may_be_prepared=trial.was_prepared)

        control = yield replace(again, is_mutated=False, is_hasty=False)
        if not control.is_clean or control.left_out:
            return None
        # Something other than the mutant may have ended the process, or be left over in one that is reused.
        if judge(trial) is Verdict.CRASHED or (request.runner == "in place" and not trial.exceeded):
            repeat = yield again
            if judge(repeat) is not judge(trial):
                return None
        return Judgement(judge(trial), trial)
