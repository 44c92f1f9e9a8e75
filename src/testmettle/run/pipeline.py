"""`mettle run`, from top to bottom: discover, baseline, plan, execute, record."""

import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.model.trials import Route
from testmettle.pool.keeping import Keeper
from testmettle.pool.pool import hash_seed
from testmettle.pool.workers import Closed, WorkerFailed
from testmettle.project.base import Base, find_base
from testmettle.results.entries import Entries
from testmettle.results.files import results_folder
from testmettle.results.ids import new_session_id
from testmettle.results.journal import Journal
from testmettle.results.session_file.exporter import export_session
from testmettle.results.shards import Shard
from testmettle.run import out_of_time
from testmettle.run.budget import time_limit
from testmettle.run.cache.cache import Outdated, Use
from testmettle.run.engine import Engine, with_cache
from testmettle.run.facts import review_facts
from testmettle.run.judging import Judging
from testmettle.run.listener import Disagreement, Listener
from testmettle.run.project import Project
from testmettle.run.refusals import SuiteFails
from testmettle.run.since import Since
from testmettle.run.slowness import why_slow

SHOWN_FACTS = ("hash_seed", "since")  # Of the journal's, those that `--json` gives.


@dataclass(frozen=True)
class Options:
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
    reused: int = 0
    routes: Counter[Route] = field(default_factory=Counter)  # Of the deciding trials.
    detours: Counter[str] = field(default_factory=Counter)  # Why mutations took a slower runner than planned.
    verified: int = 0
    disagreements: list[Disagreement] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # Sentences for the end of the run.
    had_nothing_to_do: bool = False

    @property
    def facts(self) -> dict[str, object]:
        return {name: fact for name, fact in self.entries.facts.items() if name in SHOWN_FACTS}


class NothingToDo(Exception):
    """The flags left this run no mutation, which is no fault. The message says why."""


def run(project: Project, options: Options, listener: Listener, keeper: Keeper | None = None) -> Outcome:
    """`keeper` has the workers of an earlier run, and gets this one's."""
    started = time.monotonic()
    base = None if options.since is None else find_base(project.root, options.since)
    use = Use.READ | Use.WRITE if options.reuse else Use.WRITE
    use = Use.NONE if project.settings.isolation == "process" else use

    def do(engine: Engine) -> Outcome:
        if keeper:  # Files come and go meanwhile, so nothing is read but from the copy.
            engine.workers()
        outcome = _run(engine, options, base, started)
        if keeper and outcome.ending != "interrupted":
            engine.recorder  # noqa: B018 - Workers stand by with probes, even if this run has needed none.
        return outcome

    return with_cache(project, use, do, listener, keeper)


def _run(engine: Engine, options: Options, base: Base | None, started: float) -> Outcome:
    facts: dict[str, object] = {"hash_seed": int(hash_seed()), "matrix": options.matrix}
    remarks: list[str] = []
    with time_limit(options.budget, started, engine.stop) as has_run_out:
        try:
            _discover(engine, options, base, facts, remarks)
            judging = Judging(engine, options.matrix, options.fail_fast, is_sampling=bool(options.budget))
            judging.plan(options.reuse, options.verify, options.shard, facts)
        except NothingToDo as excuse:
            return _record_nothing(engine, facts, started, str(excuse))
        except Outdated as outdated:
            engine.listener.announce(f"Starting again, because {outdated}.")
            raise
        except (Closed, SuiteFails, WorkerFailed) as error:
            # Tests and workers that the budget has ended are not to blame for it.
            if not has_run_out.is_set():
                raise
            raise _out_of_time(engine, time.monotonic() - started) from error
        _explain_slowness(engine, judging)
        trials_began = time.time()
        ending = _execute(judging, options)
        account = {"trials_from": trials_began, "trials_until": time.time(), "trials": judging.costs}
        path = _export(engine, judging.journal, started)
        judging.journal.end(ending, [judging.sample()] if ending == "out of time" else [], account)
        judging.remember(is_everything=not (options.shard or options.since))
    routes = Counter(result.trial.route for result in judging.evil_results() if result.trial)
    outcome = Outcome(judging.journal.entries, path, ending, judging.reused, routes, judging.detours)
    outcome.verified, outcome.disagreements = judging.verified, judging.disagreements
    outcome.remarks = [*remarks, *judging.remarks()]
    return outcome


def _discover(
    engine: Engine, options: Options, base: Base | None, facts: dict[str, object], remarks: list[str]
) -> None:
    """Put this run's mutations in the inventory, and add to the journal's facts. Raises `NothingToDo`."""
    engine.links_data &= options.scheduler is None  # A link means nothing on another machine.
    inventory = engine.inventory
    facts |= review_facts(engine.project, inventory, engine.source_folder)
    if options.scheduler is not None:
        engine.pool.join_cluster(options.scheduler)
    if base:
        since = Since(engine, base, options.shard is not None, remarks)
        facts["since"] = since.choose()
        if not inventory.mutations:
            raise NothingToDo(" ".join([since.summary(options.since or ""), *remarks]))
        engine.listener.announce(since.summary(options.since or ""))
    elif options.shard or not inventory.subjects:
        engine.add_mutations()
    else:
        engine.wants_trials = engine.project.settings.isolation != "process"
        engine.mutate_and_record()
    if not inventory.mutations:
        raise UserError(
            "There is nothing to mutate in the selected code, so there is nothing to measure.",
            "Select more code (`mettle list subjects` shows what there is), or use `--operator all`.",
        )
    if shard := options.shard:
        facts["shard"] = shard.facts(inventory.mutations)
        inventory.mutations = shard.take(inventory.mutations)
        if not inventory.mutations:
            raise NothingToDo(f"Shard {shard} has nothing to do: there are fewer mutations than shards.")


def _out_of_time(engine: Engine, elapsed: float) -> UserError:
    """Keep what the baseline has learned, and say how far it got."""
    cache, skips_failing = engine.cache, engine.project.settings.skip_failing
    if cache.is_recorded:
        return out_of_time.finished_baseline()
    if not (run := cache.recorder and cache.recorder.shown):
        return out_of_time.no_test_ended()
    command = engine.project.command
    failure = out_of_time.unexplained_failure(run, lambda test: skips_failing or engine.flaky(test), command)
    return failure or out_of_time.unfinished_baseline(run, elapsed, cache.keep_unfinished(run, engine.numbering))


def _explain_slowness(engine: Engine, judging: Judging) -> None:
    if reason := why_slow(judging.plans_ahead.values(), engine.baseline):
        engine.listener.slowed(reason)


def _execute(judging: Judging, options: Options) -> str:
    """Run the trials, and say how they ended."""
    try:
        judging.decide_all()
        if judging.is_complete:
            judging.check_reuse()
            judging.vet_killers()
            judging.verify(options.verify)
        return "complete" if judging.is_complete else "stopped"
    except Closed:
        judging.doubt_kills_by_flaky_tests()
        return "complete" if judging.is_complete else "out of time"
    except KeyboardInterrupt:
        return "interrupted"


def _export(engine: Engine, journal: Journal, started: float) -> Path:
    project = engine.project
    folder, criteria = results_folder(project.root, project.settings), project.settings.coverage_criteria
    return export_session(folder, journal.entries, criteria, engine.version, time.monotonic() - started)


def _record_nothing(engine: Engine, facts: dict[str, object], started: float, reason: str) -> Outcome:
    """Write an empty session, since a later step of CI will look for one."""
    engine.cache.save()
    journal = Journal(engine.project.root, new_session_id(), "", [], **facts)
    path = _export(engine, journal, started)
    journal.end("complete")
    return Outcome(journal.entries, path, "complete", remarks=[reason], had_nothing_to_do=True)
