"""From a project to workers that have surveyed it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from testmettle.actions.opening import Project
from testmettle.actions.suspects import known_suspects
from testmettle.engine.extending import Extensions, extend
from testmettle.engine.inventory import Inventory, find_subjects
from testmettle.engine.master import Master
from testmettle.engine.survey import Survey
from testmettle.engine.surveying import Surveyor
from testmettle.engine.workshop import Workshop, open_workshop
from testmettle.session.files import results_path


@dataclass(frozen=True)
class Copied:
    workshop: Workshop
    master: Master
    inventory: Inventory
    surveyor: Surveyor
    extensions: Extensions


@contextmanager
def copied(project: Project) -> Iterator[Copied]:
    settings = project.settings
    with open_workshop(project.root, project.python, project.jobs) as workshop:
        master = workshop.copy_project(settings, [results_path(project.root, settings)])
        workshop.read(master.project, project.modules)
        extensions = extend(workshop, settings)
        inventory = find_subjects(workshop.workers, project.paths, project.selection, workshop.version)
        surveyor = Surveyor(
            workshop.workers,
            inventory.paths,
            project.modules,
            master.project,
            known_suspects(project),
            settings.skip_failing,
        )
        yield Copied(workshop, master, inventory, surveyor, extensions)


def survey_of(copies: Copied) -> Survey:
    survey, inventory = copies.surveyor.survey(), copies.inventory
    bound = (subject.name.rpartition(".")[2] for subject in inventory.subjects if not subject.is_function)
    names = sorted({*survey.writers, *bound})
    survey.add_mentions(copies.workshop.workers[0].ask("mentions", paths=inventory.paths, names=names))
    return survey
