"""From a project to workers that have surveyed it. Each step is taken only when the cache cannot stand in for it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from testmettle.actions.opening import Project
from testmettle.actions.suspects import known_suspects
from testmettle.engine.cache.conditions import Conditions
from testmettle.engine.cache.memory import Memory, Outdated, Use
from testmettle.engine.cache.snapshot import digest_of
from testmettle.engine.extending import extend
from testmettle.engine.inventory import Inventory, add_mutations, find_subjects
from testmettle.engine.master import Edits, Master
from testmettle.engine.survey import Survey
from testmettle.engine.surveying import Surveyor
from testmettle.engine.workers import Closed, Worker
from testmettle.engine.workshop import Workshop, open_workshop
from testmettle.model.subjects import Subject
from testmettle.results.files import results_path

Announce = Callable[[str], None]
Answer = TypeVar("Answer")


class Copied:
    def __init__(self, project: Project, use: Use, edits: Edits | None, stack: ExitStack, announce: Announce) -> None:
        self.project, self._edits, self._stack, self.announce = project, edits, stack, announce
        self._others: list[Copied] = []
        self._survey: Survey | None = None
        self._python, self._unwanted = project.python, [results_path(project.root, project.settings)]
        self._workshop: Workshop | None = None
        self._master: Master | None = None
        self._is_stopped = False
        self.suspects = known_suspects(project)
        conditions = Conditions(project.root, self._python, project.settings)
        self.memory = Memory(project.root, conditions, project.modules, self._unwanted, self.workers, use)

    @property
    def is_started(self) -> bool:
        return self._master is not None

    @property
    def workshop(self) -> Workshop:
        if not self._workshop:
            project = self.project
            self._workshop = workshop = self._stack.enter_context(
                open_workshop(project.root, self._python, project.jobs)
            )
            if self._is_stopped:
                raise Closed
            self._master = workshop.copy_project(project.settings, self._unwanted, self._edits)
            self.memory.check_copy(workshop.scratch)
            workshop.read(self._master.project, project.modules)
            self.memory.note_plugins(extend(workshop, project.settings).fingerprint)
        return self._workshop

    def workers(self) -> Sequence[Worker]:
        return self.workshop.workers

    @property
    def master(self) -> Master:
        assert self.workshop and self._master
        return self._master

    @property
    def source_folder(self) -> Path:
        return self._master.project if self._master else self.project.root

    def stop(self) -> None:
        """From any thread."""
        self._is_stopped = True
        if self._workshop:
            self._workshop.stop()
        for other in self._others:
            other.stop()

    @contextmanager
    def beside(self, project: Project, edits: Edits) -> Iterator["Copied"]:
        """Workers on another version of the project, which stop when these do."""
        with ExitStack() as stack:
            self._others.append(other := Copied(project, Use.NONE, edits, stack, self.announce))
            if self._is_stopped:
                raise Closed
            yield other

    @cached_property
    def inventory(self) -> Inventory:
        project, memory = self.project, self.memory
        if memory.state.plugins:  # Only a worker can tell whether they have changed.
            self.workers()
        inventory = find_subjects(self.workers, project.paths, project.selection, self.version, memory.listings)
        memory.outline(inventory.paths, inventory.paths)
        return inventory

    @property
    def version(self) -> str:
        """Of the workers' Python."""
        return self.memory.conditions.version or self.workshop.version

    def add_mutations(self, subjects: Sequence[Subject] | None = None) -> None:
        project, settings = self.project, self.project.settings
        choice = project.selection, settings.operators, settings.functions_only
        add_mutations(self.inventory, self.workers, *choice, self.memory.listings, subjects)

    def code_version(self, files: Mapping[str, str]) -> str:
        """Stands for the Python files among these, and for the choice of mutations in them."""
        settings, selection = self.project.settings, self.project.selection
        code = sorted(
            (path, digest.removesuffix("x")) for path, digest in files.items() if path.endswith(".py") and digest
        )
        terms = [term.argument for term in (*selection.terms, *selection.ignored)]
        return digest_of([code, terms, settings.source, settings.exclude, settings.operators, settings.functions_only])

    @cached_property
    def surveyor(self) -> Surveyor:
        project = self.project
        folder, skip_failing = self.master.project, project.settings.skip_failing
        is_command = bool(project.settings.test_command)
        return Surveyor(self.workers(), [], project.modules, folder, self.suspects, skip_failing, is_command)

    def survey(self) -> Survey:
        def surveyor(probed: Sequence[str], is_whole: bool) -> Surveyor:
            tests = "tests" if is_whole else "tests that the changes touch"
            self.surveyor.probed = probed
            self.announce(f"Running the {tests} unmutated, to learn what each one reaches...")
            return self.surveyor

        if not self._survey:
            self._survey = self.memory.survey(self.inventory.paths, self.project.jobs, surveyor)
            if self.memory.is_whole:  # A run that is killed need not do it again.
                self.memory.save()
        return self._survey


@contextmanager
def copied(project: Project, use: Use = Use.NONE, announce: Announce = lambda step: None) -> Iterator[Copied]:
    with ExitStack() as stack:
        yield Copied(project, use, None, stack, announce)


def with_cache(
    project: Project, use: Use, do: Callable[[Copied], Answer], announce: Announce = lambda step: None
) -> Answer:
    with suppress(Outdated), copied(project, use, announce) as copies:
        return do(copies)
    with copied(project, use & Use.WRITE, announce) as copies:
        return do(copies)
