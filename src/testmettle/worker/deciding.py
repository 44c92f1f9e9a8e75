"""Decides a worker's batches of mutations, where the tests are."""

import hashlib
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from .. import protocol
from ..model.infection import without_spared
from ..model.plan import Plan
from ..model.ranking import Ranking
from ..model.results import Result
from ..model.search import Judgement, Search
from ..model.shortcuts import Shortcuts
from ..model.steps import next_step
from ..model.subjects import Subject
from ..model.trials import RUNNERS, Difference, Trial, TrialRequest, judge
from ..mutation.identity import short_id
from . import debug
from .catalogue import Catalogue
from .runners.base import Context, Insertion
from .runners.dispatch import Reconsider, Runners
from .suite_text import SuiteText

# Enough random bits for all the pairs of several flaky tests.
COIN_BYTES = 128


class Decider:
    def __init__(
        self, context: Context, runners: Runners, catalogue: Catalogue, send: Callable[[object], None]
    ) -> None:
        self._context, self._runners, self._catalogue, self._send = context, runners, catalogue, send
        self._ranking = Ranking(context.baseline, SuiteText(catalogue.folder).of)
        self._shortcuts = Shortcuts(context.baseline.startup.wall + context.baseline.seconds)
        self._controlled: set[Subject] = set()
        self._threads: list[threading.Thread] = []
        self._errors: list[BaseException] = []

    def decide(self, batch: protocol.Decide) -> protocol.Knowledge:
        """Send each result as it is reached. Returns once each task is decided, or only waits."""
        self._context.flaky |= batch.news.flaky
        self._context.repeatable |= batch.news.repeatable
        pending = deque(batch.tasks)
        while pending and not self._errors:
            is_free = threading.Event()
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            self._threads.append(threading.Thread(target=self._work, args=(pending, batch, is_free), daemon=True))
            self._threads[-1].start()
            is_free.wait()
        for thread in self._threads if batch.waits_for_all else ():
            thread.join()
        if self._errors:
            raise self._errors.pop()
        return self.knowledge()

    def knowledge(self) -> protocol.Knowledge:
        return protocol.Knowledge(frozenset(self._context.flaky), frozenset(self._context.repeatable))

    def _work(self, pending: deque[protocol.Task], batch: protocol.Decide, is_free: threading.Event) -> None:
        """Take tasks until there are none, or one has had to wait, so that another thread has taken over."""
        turn = self._context.turn
        turn.on_giving_up.notify = is_free.set
        try:
            with turn.held():
                while pending and not is_free.is_set():
                    self._decide(pending.popleft(), batch.finds_all_killers)
        except BaseException as error:
            self._errors.append(error)
        finally:
            is_free.set()

    def _decide(self, task: protocol.Task, finds_all_killers: bool) -> None:
        mutation, started = task.mutation, time.monotonic()
        subject = mutation.subject
        with debug.about(short_id(subject.expression, subject.path, mutation.code)):
            plan = without_spared(task.plan, task.infection, self._context.baseline) if task.infection else task.plan
            judgement, steps = self._judge(task, plan, finds_all_killers)
            verdict, trial = judgement.verdict, judgement.trial
            runtime = time.monotonic() - started
            if subject not in self._controlled:
                self._controlled.add(subject)
                self._send_controls(subject, task)
            if verdict.is_caught and trial and trial.killer is not None:
                self._ranking.learn(mutation, trial.killer)
            if plan.runs_at_import and plan.needs_whole_suite:
                self._weigh_shortcuts(steps)
            mutated = [(request, trial) for request, trial in steps if request.is_mutated and trial.has_run]
            is_known = all(trial.sites is not None for _, trial in mutated)
            sites = frozenset(site for _, trial in mutated for site in trial.sites or ())
            sites |= task.infection.sites if task.infection else frozenset()
            unchanged = Difference(is_none=True) if task.plan.runs_at_import and not plan.runs_at_import else None
            result = Result(
                "evil",
                subject.identification,
                mutation.code,
                verdict,
                _bare(trial),
                runtime,
                judgement.killers,
                judgement.controls,
            )
            decided = protocol.Decided(
                result,
                sites=sites if is_known else None,
                runner=next((request.runner for request, one in steps if one is trial), None),
                needed_whole_suite=any(request.tests is None for request, _ in mutated),
                difference=next((trial.difference for _, trial in mutated if trial.readers is not None), unchanged),
                detour=next((trial.refusal for _, trial in steps if trial.refusal), ""),
            )
            debug.log("decided", decided)
            self._send(decided)

    def _weigh_shortcuts(self, steps: Sequence[tuple[TrialRequest, Trial]]) -> None:
        self._shortcuts.learn(steps)
        if self._shortcuts.wants_suite_timed:
            self._shortcuts.time_suite(self.check(TrialRequest("fresh import", None, is_mutated=False)))

    def _judge(
        self, task: protocol.Task, plan: Plan, finds_all_killers: bool
    ) -> tuple[Judgement, list[tuple[TrialRequest, Trial]]]:
        """Run trials, cheapest first, until they add up to a verdict."""
        mutant = self._catalogue.mutant(task.mutation) if plan.is_reached else None
        sites, may_reuse = frozenset(task.reach.sites), plan.runner == "in place"
        insertion = Insertion(mutant, sites, plan.database, plan.runs_at_import, may_reuse)
        while True:
            search = self._search(task, plan, finds_all_killers)
            steps: list[tuple[TrialRequest, Trial]] = []
            try:
                while isinstance(step := next_step(search, (trial for _, trial in steps)), TrialRequest):
                    debug.log("trial", step)
                    steps.append((step, self._runners.run(step, insertion)))
                return step, steps
            except Reconsider as news:
                insertion = replace(insertion, writable=insertion.writable | news.writable)

    def _search(self, task: protocol.Task, plan: Plan, finds_all_killers: bool) -> Search:
        tests = self._context.baseline.tests
        flaky = [(test, tests[test].case.id) for test in self._context.flaky]
        # Many mutations share the tests of their task's plan, so those are only ranked once.
        ranked = self._ranking.likeliest(task.mutation, task.plan.tests, task.hint)
        return Search(
            plan,
            ranked=ranked if plan is task.plan else _only(plan.tests, ranked),
            suite=self._ranking.likeliest_readers(task.mutation, plan.hints, task.hint),
            flaky=flaky,
            suite_size=len(tests),
            has_unsteady_test=not self._context.unsteady.isdisjoint(plan.tests),
            coins=int.from_bytes(os.urandom(COIN_BYTES), "little") if flaky else 0,
            finds_all_killers=finds_all_killers,
            shortcuts=self._shortcuts.paying,
            favourite=self._ranking.favourite(task.mutation) if task.hint is None else task.hint,
        )

    def _send_controls(self, subject: Subject, task: protocol.Task) -> None:
        """Report the subject's neutral mutation, and if that fails everywhere, the suite with nothing inserted."""
        passed = (
            trial for name in RUNNERS if (trial := self._runners.neutrals.get((subject, name))) and trial.is_clean
        )
        neutral = next(passed, None) or self._control(task)
        code = hashlib.sha256(subject.source.encode(errors="replace")).hexdigest()[:6]
        self._send_control("neutral", subject, code, neutral)
        if not neutral.is_clean:
            self._send_control("noop", subject, code, self.check(TrialRequest("subprocess", None, is_mutated=False)))

    def _send_control(self, kind: str, subject: Subject, code: str, trial: Trial) -> None:
        result = Result(kind, subject.identification, code, judge(trial), _bare(trial), trial.runtime)  # type: ignore[arg-type]
        self._send(protocol.Decided(result))

    def _control(self, task: protocol.Task) -> Trial:
        """Run a test unmutated. That is all that a neutral mutation on disk, or one that no test reaches, comes to."""
        context, plan = self._context, task.plan
        steady = [test for test in (*plan.tests[:1], *context.baseline.quickest[:1]) if test not in context.flaky]
        for runner in RUNNERS[RUNNERS.index(plan.runner) :]:
            tests = tuple(steady[-1:] if plan.runs_at_import else steady[:1]) if runner != "subprocess" else None
            trial = (
                self.check(TrialRequest(runner, tests or None, is_mutated=False))
                if tests or runner in RUNNERS[2:]
                else None
            )
            if trial and trial.is_clean and trial.started:
                break
        assert trial
        return trial

    def check(self, request: TrialRequest, may_reuse: bool = False) -> Trial:
        """Run an unmutated trial."""
        while True:
            try:
                return self._runners.run(request, Insertion(may_reuse=may_reuse))
            except Reconsider:
                continue

    def vet(self, repeats: Mapping[int, int]) -> protocol.Knowledge:
        """Repeat each test. One that fails some of those times gets a closer look."""
        doubted: set[int] = set()
        for round in range(max(repeats.values(), default=0)):
            pending = tuple(test for test in sorted(repeats) if repeats[test] > round and test not in doubted)
            for runner in RUNNERS:
                if pending:
                    request = TrialRequest(runner, pending, is_mutated=False, tolerates_all=True, judges_flaky=True)
                    trial = self.check(request, may_reuse=True)
                    doubted.update(test for test in (*trial.tolerated, trial.killer) if test in pending)
                    pending = trial.left_out if trial.has_run else pending
        for test in sorted(doubted):
            self._runners.examine(test, "fork")
        return self.knowledge()


def _only(tests: Sequence[int], ranked: Sequence[int]) -> list[int]:
    """Put these tests in the order of the ranking."""
    wanted = set(tests)
    return list(dict.fromkeys([*filter(wanted.__contains__, ranked), *tests]))


def _bare(trial: Trial | None) -> Trial | None:
    """Leave out what only served to choose the next trial."""
    return trial and replace(trial, cleared=(), left_out=(), sites=None, readers=None, difference=None)
