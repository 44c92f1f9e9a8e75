"""What a run would work on."""

from testmettle.actions.opening import Project
from testmettle.actions.preparing import Copied, with_cache
from testmettle.engine.cache.memory import Use
from testmettle.engine.extending import extend
from testmettle.engine.inventory import Inventory, add_mutations, find_subjects
from testmettle.engine.plan import Planner
from testmettle.engine.workshop import open_workshop
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import TestId


def list_subjects(project: Project) -> list[Subject]:
    subjects = _inventory(project, with_mutations=False).subjects
    return [subject for subject in subjects if subject.is_function or not project.settings.functions_only]


def list_mutations(project: Project) -> list[Mutation]:
    return _inventory(project, with_mutations=True).mutations


def list_tests(project: Project) -> list[TestId]:
    """All of them; or, given a selection, those that reach it."""
    return with_cache(project, Use.READ | Use.WRITE, _tests)


def _tests(copies: Copied) -> list[TestId]:
    project, survey, inventory = copies.project, copies.survey(), copies.inventory
    copies.memory.save()
    planner = Planner(survey, inventory, "warm", reference=False)
    sites = [site for subject in inventory.subjects for site in planner.sites(subject)]
    runs_at_import = any(
        not survey.at_import.isdisjoint(planner.sites(subject)) or not planner.sites(subject)
        for subject in inventory.subjects
        if not subject.is_function
    )
    if project.selection.is_everything or runs_at_import:
        return [test.id for test in survey.tests]
    return [survey.tests[place].id for place in sorted(survey.reaching(sites))]


def _inventory(project: Project, with_mutations: bool) -> Inventory:
    settings = project.settings
    with open_workshop(project.root, project.python, project.jobs, runs_tests=False) as workshop:
        workshop.read(project.root, project.modules)
        extend(workshop, settings)
        inventory = find_subjects(lambda: workshop.workers, project.paths, project.selection, workshop.version)
        if with_mutations:
            add_mutations(
                inventory, lambda: workshop.workers, project.selection, settings.operators, settings.functions_only
            )
    return inventory
