"""`mettle run`: survey, plan, trials, and the session."""

import math
import random
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from testmettle.actions.enlisting import Crew, enlist, warm_tests
from testmettle.actions.opening import Project
from testmettle.actions.preparing import Copied, with_cache
from testmettle.actions.reusing import Reuse
from testmettle.actions.run_facts import review_facts
from testmettle.actions.since import Since
from testmettle.engine.bench import Bench
from testmettle.engine.budget import time_limit
from testmettle.engine.cache.memory import Use
from testmettle.engine.cache.snapshot import digest_of
from testmettle.engine.judging import Judge, suspect_remarks
from testmettle.engine.needs import find_needs
from testmettle.engine.plan import Planner
from testmettle.engine.schedule import slow_at_the_ends, stream
from testmettle.engine.workers import Closed
from testmettle.engine.workshop import hash_seed
from testmettle.model.errors import UserError
from testmettle.model.results import Result
from testmettle.model.trials import Route, Verdict
from testmettle.project.base import Base, find_base
from testmettle.report.mutation.runs import Disagreement, Outlook, since_line
from testmettle.results.entries import Entries
from testmettle.results.files import results_folder
from testmettle.results.ids import new_session_id
from testmettle.results.journal import Journal, unfinished_results
from testmettle.results.sampling import Sample, spread
from testmettle.results.session_file.exporter import export_session
from testmettle.results.shards import Shard
from testmettle.results.triage import acceptance_test

ALIVE = (Verdict.SURVIVED, Verdict.UNREACHED)


class Listener(Protocol):
    def announce(self, step: str) -> None: ...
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
    since: str | None = None


@dataclass
class Outcome:
    entries: Entries
    path: Path
    ending: str
    reused: int
    routes: Counter[Route]  # Of the deciding trials.
    detours: Counter[str]
    verified: int = 0
    disagreements: list[Disagreement] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # Sentences for the end of the run.
    facts: dict[str, object] = field(default_factory=dict)  # More keys for `--json`.
    had_nothing_to_do: bool = False


class NothingToDo(Exception):
    """The flags left this run no mutation, which is no fault. The message says why."""

    def __init__(self, reason: str, **facts: object) -> None:
        super().__init__(reason)
        self.facts = facts  # For the journal.


def run(project: Project, wishes: Wishes, listener: Listener) -> Outcome:
    started = time.monotonic()
    base = None if wishes.since is None else find_base(project.root, wishes.since)
    use = Use.NONE if project.settings.isolation == "process" else Use.READ | Use.WRITE if wishes.reuse else Use.WRITE
    return with_cache(project, use, lambda copies: _run(copies, wishes, listener, base, started), listener.announce)


def _run(copies: Copied, wishes: Wishes, listener: Listener, base: Base | None, started: float) -> Outcome:
    project = copies.project
    folder = results_folder(project.root, project.settings)
    with time_limit(wishes.budget, started, copies.stop):
        try:
            attempt = Run(copies, wishes, listener, base)
        except NothingToDo as excuse:
            copies.memory.save()
            return _idle(project, copies.version, time.monotonic() - started, excuse)
        except Closed as closed:
            raise UserError(
                "The budget ran out before the first trial, so nothing was measured.",
                "Give `--budget` more time: the unmutated tests must run first.",
            ) from closed
        trials_began = time.time()
        try:
            attempt.try_all()
            ending = "complete" if attempt.is_complete else "stopped"
        except Closed:
            attempt.doubt_unreviewed_kills()
            ending = "complete" if attempt.is_complete else "out of time"
        except KeyboardInterrupt:
            ending = "interrupted"
        account = {"trials_from": trials_began, "trials_until": time.time(), "trials": attempt.judge.bench.account()}
        entries, criteria = attempt.journal.entries, project.settings.coverage_criteria
        path = export_session(folder, entries, criteria, copies.version, time.monotonic() - started)
        attempt.journal.end(ending, [attempt.sample()] if ending == "out of time" else [], account)
        attempt.remember()
    results = attempt.evil_results()
    routes = Counter(result.trial.route for result in results if result.trial)
    return Outcome(
        entries,
        path,
        ending,
        attempt.reused,
        routes,
        attempt.judge.detours,
        attempt.verified,
        attempt.disagreements,
        attempt.remarks(),
        {name: fact for name, fact in attempt.journal.entries.facts.items() if name in ("hash_seed", "since")},
    )


def _idle(project: Project, python: str, runtime: float, excuse: NothingToDo) -> Outcome:
    """An empty session is still written, since a later step of CI will look for it."""
    journal = Journal(project.root, new_session_id(), "", [], **excuse.facts)
    folder = results_folder(project.root, project.settings)
    path = export_session(folder, journal.entries, project.settings.coverage_criteria, python, runtime)
    journal.end("complete")
    facts = {name: fact for name, fact in excuse.facts.items() if name in ("hash_seed", "since")}
    return Outcome(
        journal.entries, path, "complete", 0, Counter(), Counter(), 0, [], [str(excuse)], facts, had_nothing_to_do=True
    )


class Run:
    def __init__(self, copies: Copied, wishes: Wishes, listener: Listener, base: Base | None) -> None:
        self._copies, self._wishes, self._listener, self._remarks = copies, wishes, listener, list[str]()
        project, inventory = copies.project, copies.inventory
        self._criteria, self._is_accepted = project.settings.coverage_criteria, acceptance_test(project.root)
        self.verified, self.disagreements, self._is_reviewed = 0, list[Disagreement](), False
        facts = self._choose(base)
        self._mutations = {mutation.identification: mutation for mutation in inventory.mutations}
        if wishes.scheduler is not None:
            copies.workshop.join_cluster(wishes.scheduler)
        self._survey = survey = copies.survey()
        is_reference, bench, crew = project.settings.isolation == "process", Bench(), None
        if survey.fail_reversed and not (is_reference or copies.memory.knows_needs):
            crew = enlist(copies, survey, bench, math.inf)
            find_needs(survey, crew.workers, bench, crew.route)
            copies.memory.keep_needs(survey)

        self._planner = Planner(survey, inventory, "process" if is_reference else "warm", is_reference)
        self._reuse = reuse = Reuse(copies, survey, self._planner)
        may_recall = not (wishes.matrix or project.selection.names_only_mutations)
        self._results = {result.identification: result for result in reuse.recall()} if may_recall else {}
        cached, fingerprint = len(self.evil_results()), self._fingerprint()
        if wishes.reuse and not self.is_complete:
            self._adopt(unfinished_results(project.root, fingerprint))
        self.reused = len(self.evil_results())
        self._crew = crew = crew or self._enlist(bench)
        if crew.route != self._planner.fastest:
            self._planner = Planner(survey, inventory, crew.route, is_reference)
        self.judge = Judge(survey, inventory, self._planner, bench, reuse.suspects, wishes.matrix)
        self._pass_on_what_is_known()

        self.journal = Journal(project.root, new_session_id(), fingerprint, [test.id for test in survey.tests], **facts)
        for subject, mutations in self.judge.mutations.items():
            self.journal.add_subject(subject, len(mutations), self._planner.tests_of(mutations))
        earlier, self._results = self._results, self.journal.entries.results
        for result in earlier.values():
            self._record(result)
        self._estimates = {name: self._planner.estimate(self._mutations[name]) for name in self._untried()}
        listener.planned(self._outlook(cached))

    def _choose(self, base: Base | None) -> dict[str, object]:
        """Puts this run's mutations in the inventory. Returns facts for the journal."""
        copies, wishes, inventory = self._copies, self._wishes, self._copies.inventory
        facts: dict[str, object] = {"hash_seed": int(hash_seed()), "matrix": wishes.matrix}
        facts |= review_facts(copies.project, inventory, copies.source_folder)
        if base:
            since = Since(copies, base, wishes.shard is not None, self._remarks)
            facts["since"] = choice = since.choose()
            line = since_line(wishes.since or "", **choice)
            if not inventory.mutations:
                raise NothingToDo(" ".join([line, *self._remarks]), **facts)
            self._listener.announce(line)
        else:
            copies.add_mutations()
        if not inventory.mutations:
            raise UserError(
                "There is nothing to mutate in the selected code, so there is nothing to measure.",
                "Select more code (`mettle list subjects` shows what there is), or use `--operator all`.",
            )
        if shard := wishes.shard:
            facts["shard"] = shard.facts(inventory.mutations)
            inventory.mutations = shard.take(inventory.mutations)
            if not inventory.mutations:
                raise NothingToDo(f"Shard {shard} has nothing to do: there are fewer mutations than shards.", **facts)
        return facts

    def _fingerprint(self) -> str:
        """An unfinished run's results carry over only if all this is the same."""
        settings, tests = self._copies.project.settings, [test.key for test in self._survey.tests]
        facts = [settings.isolation, settings.skip_failing, self._wishes.matrix, tests, list(self._mutations)]
        return digest_of([self._copies.memory.fingerprint, *facts])

    def _enlist(self, bench: Bench) -> Crew:
        planner, owed, untried = self._planner, self._reuse.owed, [self._mutations[name] for name in self._untried()]
        if not (untried or self._wishes.verify or self._reuse.unvetted):
            return Crew(route=planner.fastest)
        plans = [
            planner.narrowed(plan, owed[one]) if one in owed else plan for one in untried if (plan := planner.plan(one))
        ]
        work = sum(map(planner.estimate, untried)) + self._wishes.verify * self._survey.startup
        tests = None if self._reuse.unvetted else warm_tests(plans)
        return enlist(self._copies, self._survey, bench, work, tests)

    def _pass_on_what_is_known(self) -> None:
        self.judge.doubt(self._reuse.unvetted)
        for mutation in map(self._mutations.__getitem__, self._untried()):
            plan, killer = self._planner.plan(mutation), self._reuse.killer_of(mutation)
            if mutation in self._reuse.owed:
                self.judge.narrow(mutation, self._reuse.owed[mutation])
            elif plan and killer is not None and killer in plan.candidates:
                self.judge.hint(mutation, killer)

    def _outlook(self, cached: int) -> Outlook:
        copies, plans = self._copies, (self._planner.plan(self._mutations[name]) for name in self._untried())
        return Outlook(
            mutations=len(self._mutations),
            subjects=len(self.judge.mutations),
            tests=len(self._survey.tests),
            jobs=len(self._crew.workers),
            reused=self.reused,
            cached=cached,
            routes=Counter(plan.route if plan else "unreached" for plan in plans),
            refusals=self._crew.refusals,
            work=sum(self._estimates.values()),
            unfit=self._crew.unfit,
            serial_tests=copies.surveyor.serial_tests if copies.is_started else [],
            skipped=[record.id for record in copies.surveyor.skipped] if copies.is_started else [],
            shard=self._wishes.shard,
        )

    def remember(self) -> None:
        copies, wishes, is_vetted = self._copies, self._wishes, self._is_reviewed
        is_all = is_vetted and not (wishes.shard or wishes.since or copies.project.selection.names_only_mutations)
        self._reuse.keep(self._results, self.judge, is_vetted, copies.code_version(copies.memory.files) * is_all)

    def remarks(self) -> list[str]:
        return [*self._remarks, *suspect_remarks(self._reuse.found_suspects | self.judge.suspects())]

    def _adopt(self, earlier: dict[str, Result]) -> None:
        """A subject's results stand only with its passing neutral."""
        sound = {one.subject for one in earlier.values() if one.kind == "neutral" and one.verdict is Verdict.SURVIVED}
        for name, result in earlier.items():
            if result.subject in sound and (result.kind == "neutral" or name in self._mutations):
                killer = result.trial.killer if result.trial else None
                if killer is None or result.controls or not self._reuse.suspects(self._survey.tests[killer].id):
                    self._results.setdefault(name, result)
                    self._reuse.unvetted.update([] if killer is None else [killer])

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
        if self._crew.workers:
            self.judge.begin(self._crew.workers)
        if not (self._wishes.fail_fast and any(map(self._is_finding, self.evil_results()))):
            self._try(self._untried())
        if self.is_complete:
            while again := self.judge.to_judge_again(self._crew.workers, self.evil_results()):
                self._try([result.identification for result in again])
            self._is_reviewed = True
        if self._wishes.verify and self.is_complete:
            self._verify()

    def _try(self, names: Sequence[str]) -> None:
        mutations = [self._mutations[name] for name in names]
        mutations = spread(mutations, random.Random(0)) if self._wishes.budget else slow_at_the_ends(mutations)
        with closing(stream(self._crew.workers, mutations, self.judge.results)) as results:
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
            if result.trial and result.trial.killer in self.judge.bench.shaky and not result.controls:
                self._record(replace(result, verdict=Verdict.INCONCLUSIVE))

    def sample(self) -> Sample:
        return Sample(tuple(name for name in self._estimates if name in self._results), len(self._untried()))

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
        for replay in stream(self._crew.workers, sample, lambda *job: [self.judge.replay(*job)]):
            name = replay.identification
            self.verified += 1
            first = self._results[name].verdict
            if replay.verdict is Verdict.INCONCLUSIVE or replay.verdict.is_caught != first.is_caught:
                self.disagreements.append(Disagreement(name, first, replay.verdict))
                self._record(replay)
