"""A project's workers, inventory and baseline. Each is only made when the cache cannot stand in for it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from testmettle import protocol
from testmettle.model.baseline import Baseline
from testmettle.model.plan import Plan, Planner, Reach
from testmettle.model.subjects import Mutation, Subject
from testmettle.pool.keeping import Keeper
from testmettle.pool.large_data import save_copied
from testmettle.pool.original import Edits, Original
from testmettle.pool.pool import Pool, open_pool
from testmettle.pool.workers import Closed, Worker, WorkerFailed, on_each
from testmettle.project.layout import read_code
from testmettle.results.files import results_path
from testmettle.run.baseline import Recorder
from testmettle.run.briefing import briefing
from testmettle.run.cache.cache import Cache, Outdated, Unsteady, Use
from testmettle.run.cache.conditions import Conditions
from testmettle.run.cache.snapshot import digest_of
from testmettle.run.executing import Executor
from testmettle.run.flaky_tests import known_flaky_tests
from testmettle.run.inventory import Inventory, Numbering, add_mutations, find_subjects, read_listings
from testmettle.run.listener import Listener
from testmettle.run.project import Project
from testmettle.run.recording import Recording, baseline_from
from testmettle.run.refusals import SuiteFails, require_own_source
from testmettle.run.retreats import Retreat, copy_written_data, look_for_own_fault

Answer = TypeVar("Answer")
SEEN_FLAKY = "both passed and failed in this run, with nothing mutated"
# A copy of this size delays each worker by a noticeable part of a second.
NOTED_SIZE = 256 << 20


class Engine:
    def __init__(
        self,
        project: Project,
        use: Use,
        edits: Edits | None,
        stack: ExitStack,
        listener: Listener,
        keeper: Keeper | None = None,
    ) -> None:
        self._keeper = keeper
        self.project, self.listener, self._edits, self._stack = project, listener, edits, stack
        self._python, self._unwanted = project.python, [results_path(project.root, project.settings)]
        self._unwanted += project.settings.left_out(project.root)
        self._pool: Pool | None = None
        self._original: Original | None = None
        self._others: list[Engine] = []
        self._is_stopped = False
        self._reaches: dict[Reach, Reach] = {}
        self._beside_baseline: Callable[[Sequence[Worker]], None] | None = None
        self._background = ThreadPoolExecutor()
        self._started: list[Future[None]] = []
        self.wants_trials = False  # So that idle workers get ready for them during the baseline.
        self.may_retreat = self.links_data = False
        self.flaky = known_flaky_tests(project)
        conditions = Conditions(project.root, self._python, project.settings)
        self.cache = Cache(project.root, conditions, project.modules, self._unwanted, use)
        stack.callback(self._background.shutdown, wait=keeper is not None)  # Kept workers must be idle.

    @property
    def is_started(self) -> bool:
        return self._original is not None

    @property
    def pool(self) -> Pool:
        if not self._pool:
            project = self.project
            terms = project.root, self._python, project.jobs
            opening = self._keeper.lend(*terms, self.cache.state.conditions) if self._keeper else open_pool(*terms)
            self._pool = pool = self._stack.enter_context(opening)
            if self._is_stopped:
                raise Closed
            copied_data = project.copied_data if self.links_data else None
            self._original = pool.copy_project(project.settings, self._unwanted, self._edits, copied_data)
            if self._original.sizes.total() > NOTED_SIZE:
                self.listener.announce(
                    f"Each worker's copy of the project takes {self._original.size_in_words}. "
                    "The `leave-out` setting names what the tests do not use."
                )
            self.cache.check_copy(pool.scratch)
            self.cache.note_plugins(pool.open(self._original.project, project.modules, project.settings).fingerprint)
        return self._pool

    def workers(self) -> Sequence[Worker]:
        return self.pool.workers

    @property
    def original(self) -> Original:
        assert self.pool and self._original
        return self._original

    @property
    def source_folder(self) -> Path:
        return self._original.project if self._original else self.project.root

    @property
    def version(self) -> str:
        """Of the workers' Python."""
        return self.cache.conditions.version or self.pool.interpreter.version

    def stop(self) -> None:
        """From any thread."""
        self._is_stopped = True
        if self._pool:
            self._pool.stop()
        for other in self._others:
            other.stop()

    @contextmanager
    def beside(self, project: Project, edits: Edits) -> Iterator["Engine"]:
        """Give an engine for another version of the project, which stops when this one does."""
        with ExitStack() as stack:
            self._others.append(other := Engine(project, Use.NONE, edits, stack, Listener()))
            if self._is_stopped:
                raise Closed
            yield other

    @cached_property
    def inventory(self) -> Inventory:
        if self.cache.state.plugins:  # Only a worker can tell whether they have changed.
            self.workers()
        project = self.project
        inventory = find_subjects(self.workers, project.paths, project.selection, self.version, self.cache.listings)
        for line in inventory.notices():
            self.listener.announce(line)
        return inventory

    def add_mutations(self, subjects: Sequence[Subject] | None = None, workers: Sequence[Worker] = ()) -> None:
        project, settings = self.project, self.project.settings
        choice = settings.operators, settings.functions_only
        add_mutations(
            self.inventory, lambda: workers or self.workers(), project.selection, choice, self.cache.listings, subjects
        )

    def code_version(self, files: Mapping[str, str]) -> str:
        """Give a digest of the Python files among these, and of the choice of mutations in them."""
        settings, selection = self.project.settings, self.project.selection
        code = sorted(
            (path, digest.removesuffix("x")) for path, digest in files.items() if path.endswith(".py") and digest
        )
        terms = [term.argument for term in (*selection.terms, *selection.ignored)]
        return digest_of([code, terms, settings.source, settings.exclude, settings.operators, settings.functions_only])

    @cached_property
    def numbering(self) -> Numbering:
        """The selected files get probes. Those that had them keep them, so that one baseline serves all."""
        kept = [path for path in self.cache.state.first_sites if path in self.project.modules]
        listings = read_listings(self.workers, list({*kept, *self.inventory.paths}), self.cache.listings)
        return Numbering.of({path: one for path, one in listings.items() if isinstance(one, protocol.Listing)})

    @cached_property
    def recorder(self) -> Recorder:
        """Has the workers make the probes, which trials need too."""
        self.pool.use_probes(self.numbering.first_sites, len(self.numbering.units))
        workers = self.workers()
        skips_failing, reads_xdist = self.project.settings.skip_failing, self.pool.reads_xdist_variables
        return Recorder(
            workers, self.flaky, self.listener, skips_failing, reads_xdist, self._warm_up, self.project.command
        )

    def _announced_recorder(self, is_whole: bool) -> Recorder:
        recorder, reason = self.recorder, self.cache.why_not_used
        if reason:
            self.listener.announce(f"The cache is not used, because {reason}.")
        framework = self.project.framework
        tests = "tests" if is_whole else "tests that the changes touch"
        self.listener.announce(
            f"Running the {tests} unmutated, with {framework} on Python {self.version} ({self._python})..."
        )
        if self._beside_baseline and len(recorder.workers) > 1:
            self._started.append(self._background.submit(self._beside_baseline, recorder.workers[1:]))
            self._beside_baseline = None
        return recorder

    def _warm_up(self, collection: protocol.Collection) -> None:
        """Have idle workers collect too, unless importing the tests takes something that they might share."""
        is_contained = not any(any(record.noted("claim", "program")) for record in collection.records)
        if self.wants_trials and is_contained and not (self.pool.cluster or self.project.settings.test_command):
            self.wants_trials, earlier = False, list(self._started)

            def warm_up(worker: Worker) -> None:
                with suppress(Closed, WorkerFailed):
                    if not any(future.exception() for future in earlier):
                        worker.ask(protocol.WarmUp())

            self._started += [self._background.submit(warm_up, worker) for worker in self.workers()[1:]]

    def mutate_and_record(self) -> None:
        """Make all the mutations and the baseline. If the baseline must run, the other workers mutate meanwhile."""
        self._beside_baseline = lambda workers: self.add_mutations(workers=workers)
        try:
            self.recording  # noqa: B018
        finally:  # A fault in the selection is the one to report, even if the suite fails too.
            if self._beside_baseline is not None:
                self._beside_baseline = None
                self.add_mutations()
            for future in self._started[:1]:
                future.result()

    @cached_property
    def recording(self) -> Recording:
        try:
            recording = self.cache.recording(self.numbering, self._announced_recorder)
        except SuiteFails as failure:
            self.inventory.require_readable(imported_in=failure.detail)
            if self.may_retreat:
                look_for_own_fault(self.project, self.pool, self.original)
            raise
        if self.is_started:
            copy_written_data(self.project, self.original, recording.noted("wrote"))
            if self.project.copied_data:
                save_copied(self.project.root, self.project.copied_data)
            project = self.project
            require_own_source(recording, project.modules, project.command, lambda path: read_code(project.root / path))
            self.cache.save()  # A run that is killed need not make it again.
        return recording

    @cached_property
    def baseline(self) -> Baseline:
        return baseline_from(self.recording)

    @cached_property
    def planner(self) -> Planner:
        is_reference = self.project.settings.isolation == "process"
        return Planner(self.baseline, is_reference)

    def reach_of(self, mutation: Mutation) -> Reach:
        """Give a mutation's reach, with the sites numbered through the project."""
        within_file = self.inventory.reaches[mutation]
        if within_file not in self._reaches:
            numbered = self.numbering.numbered(within_file)
            self._reaches[within_file] = self.planner.reach_in_suite(numbered, mutation.subject)
        return self._reaches[within_file]

    def sites_of(self, subject: Subject) -> list[int]:
        return [self.numbering.first_sites[subject.path] + site for site in self.inventory.sites_of(subject)]

    def plan_of(self, mutation: Mutation) -> Plan:
        return self.planner.plan(self.reach_of(mutation))

    def task(self, mutation: Mutation, plan: Plan | None = None, hint: int | None = None) -> protocol.Task:
        return protocol.Task(mutation, self.reach_of(mutation), plan or self.plan_of(mutation), hint)

    @cached_property
    def flaky_reasons(self) -> dict[int, str]:
        """Why each test that is known to be flaky is, in words that follow its name."""
        known = ((place, self.flaky(test.case.id)) for place, test in enumerate(self.baseline.tests))
        return dict.fromkeys(self.baseline.flaky, SEEN_FLAKY) | {place: reason for place, reason in known if reason}

    def executor(self, flaky: set[int]) -> Executor:
        """Get the workers ready for trials."""
        baseline, local = self.baseline, list(self.recorder.workers)
        local = local[:1] if baseline.is_serial else local
        self._make_template_database()
        brief = briefing(baseline, self.project.settings, flaky, self.pool.scratch, len(local))
        on_each(local, lambda worker: worker.set_up(brief))
        workers = self.pool.trial_workers(local)
        return Executor(workers, set(flaky), proven=local[0])

    def _make_template_database(self) -> None:
        """A baseline leaves a migrated database for trials to clone. One from the cache has left none."""
        migrating = {key for key, record in self.baseline.fixtures.items() if ("migrates", "") in record.notes}
        if migrating and not any(self.pool.scratch.glob("databases/*.json")):
            keys = [next(test.case.key for test in self.baseline.tests if migrating.intersection(test.record.fixtures))]
            self.recorder.run(keys=keys)


@contextmanager
def open_engine(
    project: Project, use: Use = Use.NONE, listener: Listener | None = None, keeper: Keeper | None = None
) -> Iterator[Engine]:
    with ExitStack() as stack:
        yield Engine(project, use, None, stack, listener or Listener(), keeper)


def with_cache(
    project: Project,
    use: Use,
    do: Callable[[Engine], Answer],
    listener: Listener | None = None,
    keeper: Keeper | None = None,
) -> Answer:
    """Do something with an engine, and start again if its cache or one of its shortcuts turns out not to fit."""
    was_unsteady = False
    while True:
        with open_engine(project, use, listener, keeper) as engine:
            engine.may_retreat = engine.links_data = True
            try:
                return do(engine)
            except Outdated as outdated:
                if Use.READ not in use:
                    raise
                if was_unsteady or not isinstance(outdated, Unsteady):
                    use &= Use.WRITE
                was_unsteady = True
            except Retreat as retreat:
                engine.listener.announce(str(retreat))
                project = retreat.project
