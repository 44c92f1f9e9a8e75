"""`mettle run`: survey, plan, trials, and the session."""

import hashlib
import json
import os
import random
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

from testmettle.actions.accepting import acceptance_test
from testmettle.actions.opening import Project
from testmettle.actions.preparing import Copied, copied, survey_of
from testmettle.actions.run_facts import review_facts
from testmettle.core.errors import UserError
from testmettle.core.results import Result
from testmettle.core.trials import Route, Verdict
from testmettle.engine.bench import Bench
from testmettle.engine.briefing import brief, fastest_route, unfit_workers
from testmettle.engine.budget import time_limit
from testmettle.engine.inventory import add_mutations
from testmettle.engine.judging import Judge
from testmettle.engine.needs import find_needs
from testmettle.engine.plan import Planner
from testmettle.engine.schedule import stream
from testmettle.engine.workers import Closed
from testmettle.engine.workshop import hash_seed
from testmettle.report.runs import Disagreement, Outlook
from testmettle.session.files import new_session_id, results_folder, write_session
from testmettle.session.journal import Journal, unfinished_results
from testmettle.session.recording import subject_results
from testmettle.session.sampling import Sample, spread
from testmettle.session.schema import OUR_TOOL, Session, SubjectResult
from testmettle.session.shards import Shard

ALIVE = (Verdict.SURVIVED, Verdict.UNREACHED)


class Listener(Protocol):
    def surveying(self) -> None: ...
    def planned(self, outlook: Outlook) -> None: ...
    def judged(self, result: Result, estimate: float) -> None: ...
    def verifying(self, count: int) -> None: ...


@dataclass(frozen=True)
class Wishes:
    """The flags that are no settings."""

    fail_fast: bool = False
    verify: int = 0
    reuse: bool = True
    matrix: bool = False
    budget: float | None = None  # Seconds.
    shard: Shard | None = None
    scheduler: str | None = None


@dataclass
class Outcome:
    session: Session
    path: Path
    ending: str
    reused: int
    routes: Counter[Route]  # Of the deciding trials.
    detours: Counter[str]
    verified: int = 0
    disagreements: list[Disagreement] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # Sentences for the end of the run.
    facts: dict[str, object] = field(default_factory=dict)  # More keys for `--json`.
    sample: Sample | None = None  # When the budget left mutations untried.
    had_nothing_to_do: bool = False


class NothingToDo(Exception):
    """The flags left this run no mutation, which is no fault. The message says why."""

    def __init__(self, reason: str, **facts: object) -> None:
        super().__init__(reason)
        self.facts = facts  # For the journal.


def run(project: Project, wishes: Wishes, listener: Listener) -> Outcome:
    started = time.monotonic()
    folder = results_folder(project.root, project.settings)
    with copied(project) as copies, time_limit(wishes.budget, started, copies.workshop.stop):
        try:
            attempt = Run(project, wishes, listener, copies)
        except NothingToDo as excuse:
            return _idle(project, _session(copies, new_session_id(), [], time.monotonic() - started), excuse)
        except Closed as closed:
            raise UserError(
                "The budget ran out before the first trial, so nothing was measured.",
                "Give `--budget` more time: the unmutated tests must run first.",
            ) from closed
        try:
            attempt.try_all()
            ending = "complete" if attempt.is_complete else "stopped"
        except Closed:
            attempt.doubt_unreviewed_kills()
            ending = "complete" if attempt.is_complete else "out of time"
        except KeyboardInterrupt:
            ending = "interrupted"
        session = _session(copies, attempt.journal.entries.session_id, attempt.subjects(), time.monotonic() - started)
        path = write_session(folder, session)
        attempt.journal.end(ending)
    results = attempt.evil_results()
    routes = Counter(result.trial.route for result in results if result.trial)
    return Outcome(
        session,
        path,
        ending,
        attempt.reused,
        routes,
        attempt.judge.detours,
        attempt.verified,
        attempt.disagreements,
        attempt.judge.remarks(),
        {"hash_seed": int(hash_seed())},
        sample=attempt.sample() if ending == "out of time" else None,
    )


def _idle(project: Project, session: Session, excuse: NothingToDo) -> Outcome:
    """An empty session is still written, since a later step of CI will look for it."""
    path = write_session(results_folder(project.root, project.settings), session)
    Journal(project.root, session.session_id, "", [], **excuse.facts).end("complete")
    return Outcome(session, path, "complete", 0, Counter(), Counter(), remarks=[str(excuse)], had_nothing_to_do=True)


def _session(copies: Copied, session_id: str, subjects: list[SubjectResult], runtime: float) -> Session:
    values = (one.mutation_result.isolation_result.value for done in subjects for one in done.coverage_results)
    return Session(
        killtime=sum(value.runtime for value in values if value),
        mutant_version=f"{OUR_TOOL} {version('testmettle')}",
        pid=os.getpid(),
        ruby_version=f"python {copies.workshop.version}",
        runtime=runtime,
        session_id=session_id,
        subject_results=subjects,
    )


class Run:
    def __init__(self, project: Project, wishes: Wishes, listener: Listener, copies: Copied) -> None:
        self._wishes, self._listener = wishes, listener
        settings, inventory, workers = project.settings, copies.inventory, copies.workshop.workers
        add_mutations(inventory, workers, project.selection, settings.operators, settings.functions_only)
        if not inventory.mutations:
            raise UserError(
                "There is nothing to mutate in the selected code, so there is nothing to measure.",
                "Select more code (`mettle list subjects` shows what there is), or use `--operator all`.",
            )
        facts: dict[str, object] = {"hash_seed": int(hash_seed()), "matrix": wishes.matrix}
        facts |= review_facts(project, inventory, copies.master.project)
        self._criteria, self._is_accepted = settings.coverage_criteria, acceptance_test(project.root)
        if shard := wishes.shard:
            facts["shard"] = shard.facts(inventory.mutations)
            inventory.mutations = shard.take(inventory.mutations)
            if not inventory.mutations:
                raise NothingToDo(f"Shard {shard} has nothing to do: there are fewer mutations than shards.", **facts)
        if wishes.scheduler is not None:
            copies.workshop.join_cluster(wishes.scheduler)
        listener.surveying()
        self._survey = survey = survey_of(copies)
        brief(copies.workshop, survey, copies.surveyor.skipped, settings)
        is_reference, bench = settings.isolation == "process", Bench()
        workers = copies.workshop.trial_workers(copies.surveyor.workers)
        route, refusals = fastest_route(workers) if not is_reference else ("process", {})
        unfit = unfit_workers(workers, survey, bench, route)
        self._workers = workers = [worker for worker in workers if worker not in unfit]
        if not is_reference:
            find_needs(survey, workers, bench, route)
        self._planner = Planner(survey, inventory, route, is_reference)
        self.judge = Judge(survey, inventory, self._planner, bench, copies.surveyor.suspects, wishes.matrix)
        self._mutations = {mutation.identification: mutation for mutation in inventory.mutations}
        self.verified, self.disagreements = 0, list[Disagreement]()

        fingerprint = _fingerprint(project, copies, wishes)
        earlier = unfinished_results(project.root, fingerprint) if wishes.reuse else {}
        self.journal = Journal(project.root, new_session_id(), fingerprint, [test.id for test in survey.tests], **facts)
        self._results = self.journal.entries.results
        self._adopt(earlier)
        self.reused = len(self.evil_results())
        self._estimates = {name: self._planner.estimate(self._mutations[name]) for name in self._untried()}
        plans = map(self._planner.plan, inventory.mutations)
        listener.planned(
            Outlook(
                mutations=len(self._mutations),
                subjects=len(self.judge.mutations),
                tests=len(survey.tests),
                jobs=len(workers),
                reused=self.reused,
                routes=Counter(plan.route if plan else "unreached" for plan in plans),
                refusals=refusals,
                work=sum(self._estimates.values()),
                unfit={worker.number: test for worker, test in unfit.items()},
                serial_tests=copies.surveyor.serial_tests,
                skipped=[record.id for record in copies.surveyor.skipped],
                shard=wishes.shard,
            )
        )

    def _adopt(self, earlier: dict[str, Result]) -> None:
        """A subject's results stand only with its passing neutral."""
        sound = {one.subject for one in earlier.values() if one.kind == "neutral" and one.verdict is Verdict.SURVIVED}
        for name, result in earlier.items():
            if result.subject in sound and (result.kind == "neutral" or name in self._mutations):
                self._record(result)

    def _record(self, result: Result) -> None:
        mutation = self._mutations.get(result.identification)
        self.journal.record(result, mutation, self._planner.reached_by(mutation) if mutation else None)

    def _untried(self) -> list[str]:
        return [name for name in self._mutations if name not in self._results]

    def evil_results(self) -> list[Result]:
        return [result for result in self._results.values() if result.kind == "evil"]

    @property
    def is_complete(self) -> bool:
        return not self._untried()

    def try_all(self) -> None:
        if not self.is_complete:
            self.judge.begin(self._workers)
        if not (self._wishes.fail_fast and any(map(self._is_finding, self.evil_results()))):
            self._try(self._untried())
        if self.is_complete:
            while again := self.judge.to_judge_again(self._workers, self.evil_results()):
                self._try([result.identification for result in again])
        if self._wishes.verify and self.is_complete:
            self._verify()

    def _try(self, names: Sequence[str]) -> None:
        mutations = [self._mutations[name] for name in names]
        if self._wishes.budget:
            mutations = spread(mutations, random.Random(0))
        with closing(stream(self._workers, mutations, self.judge.results)) as results:
            for result in results:
                name = result.identification
                is_new = result.kind == "evil" and name not in self._results
                self._record(result)
                if is_new:
                    self._listener.judged(result, self._estimates[name])
                    if self._wishes.fail_fast and self._is_finding(result):
                        return

    def _is_finding(self, result: Result) -> bool:
        is_alive = result.verdict in ALIVE or self._criteria.discounts(result.verdict)
        return is_alive and not self._is_accepted(self._mutations[result.identification])

    def doubt_unreviewed_kills(self) -> None:
        """There is no time left to judge again what a test killed before it proved unreliable."""
        for result in self.evil_results():
            if result.trial and result.trial.culprit in self.judge.bench.shaky and not result.controls:
                self._record(replace(result, trusted=False))

    def sample(self) -> Sample:
        judged = (result for result in self.evil_results() if result.verdict is not Verdict.INCONCLUSIVE)
        is_caught = {
            result.identification: result.verdict.is_caught and not self._criteria.discounts(result.verdict)
            for result in judged
        }
        return Sample(is_caught, frozenset(self._estimates.keys() & self._results.keys()), len(self._untried()))

    def _verify(self) -> None:
        """Caught and alive verdicts take turns, so that the rarer kind is checked as well."""
        judged = [result for result in self.evil_results() if result.verdict is not Verdict.INCONCLUSIVE]
        random.shuffle(judged)
        turns: Counter[bool] = Counter()
        ranked = []
        for result in judged:
            turns[result.verdict.is_caught] += 1
            ranked.append((turns[result.verdict.is_caught], result.identification))
        sample = [self._mutations[name] for _, name in sorted(ranked)[: self._wishes.verify]]
        self._listener.verifying(len(sample))
        for replay in stream(self._workers, sample, lambda *job: [self.judge.replay(*job)]):
            name = replay.identification
            self.verified += 1
            first = self._results[name].verdict
            if replay.verdict is Verdict.INCONCLUSIVE or replay.verdict.is_caught != first.is_caught:
                self.disagreements.append(Disagreement(name, first, replay.verdict))
                self._record(replay)

    def subjects(self) -> list[SubjectResult]:
        ids = [test.id for test in self._survey.tests]
        tests = {
            subject: ids if (places := self._planner.tests_of(mutations)) is None else [ids[place] for place in places]
            for subject, mutations in self.judge.mutations.items()
        }
        return subject_results(self.judge.mutations, tests, self._results.values(), self._criteria)


def _fingerprint(project: Project, copies: Copied, wishes: Wishes) -> str:
    """Results carry over only between runs for which all this is the same."""
    settings, workshop = project.settings, copies.workshop
    facts = [
        [version("testmettle"), workshop.version, workshop.packages, copies.master.fingerprint, hash_seed()],
        [settings.pytest_args, settings.isolation, settings.skip_failing, settings.timeout, settings.memory_limit],
        [settings.test_command, settings.env, wishes.matrix, copies.extensions.fingerprint],
        [os.environ.get(name) for name in ("PYTEST_ADDOPTS", "PYTHONPATH", "DJANGO_SETTINGS_MODULE")],
        [mutation.identification for mutation in copies.inventory.mutations],
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()
