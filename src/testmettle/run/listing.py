"""What a run would work on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import TestId
from testmettle.mutation.operators import OPERATORS
from testmettle.pool.interpreter import choose_python
from testmettle.pool.pool import open_pool
from testmettle.project.root import find_root
from testmettle.project.settings import load_settings
from testmettle.run.cache.cache import Use
from testmettle.run.cache.listings import Listings
from testmettle.run.engine import Engine, with_cache
from testmettle.run.inventory import Inventory, add_mutations, find_subjects
from testmettle.run.project import Project

Tell = Callable[[str], None]


def list_subjects(project: Project, tell: Tell = lambda line: None) -> list[Subject]:
    subjects = _inventory(project, tell, with_mutations=False).subjects
    return [subject for subject in subjects if subject.is_function or not project.settings.functions_only]


def list_mutations(project: Project, tell: Tell = lambda line: None) -> list[Mutation]:
    return _inventory(project, tell, with_mutations=True).mutations


def list_tests(project: Project) -> list[TestId]:
    """Give all the tests; or, given a selection, those that reach it."""
    return with_cache(project, Use.READ | Use.WRITE, _tests)


def _tests(engine: Engine) -> list[TestId]:
    baseline, subjects = engine.baseline, engine.inventory.subjects
    engine.cache.save()
    at_import = set(baseline.startup.site_numbers)
    statements = [engine.sites_of(subject) for subject in subjects if not subject.is_function]
    if engine.project.selection.is_everything or any(
        not sites or at_import.intersection(sites) for sites in statements
    ):
        return [test.case.id for test in baseline.tests]
    covering = engine.planner.covering(site for subject in subjects for site in engine.sites_of(subject))
    return [baseline.tests[place].case.id for place in sorted(covering)]


def list_operators(cwd: Path, python: str | None) -> list[dict[str, Any]]:
    """Give mettle's own operators, and those of the project's plugins."""
    root = find_root(cwd)
    settings = load_settings(root)
    interpreter = choose_python(root, python or settings.python, needs_pytest=not settings.test_command)
    with open_pool(root, interpreter.path, jobs=1, runs_tests=False) as pool:
        # Whoever misspelt an operator in the settings is sent here.
        added = pool.open(root, {}, msgspec.structs.replace(settings, operators=())).operators
    fields = ("name", "default", "summary", "examples")
    ours = [{name: getattr(operator, name) for name in fields} for operator in OPERATORS.values()]
    return ours + [
        {"name": name, "summary": summary, "default": True, "examples": {}} for name, summary in added.items()
    ]


def _inventory(project: Project, tell: Tell, with_mutations: bool) -> Inventory:
    settings, no_cache = project.settings, Listings({}, {}, {})
    with open_pool(project.root, project.python, project.jobs, runs_tests=False) as pool:
        pool.open(project.root, project.modules, settings)
        inventory = find_subjects(
            lambda: pool.workers, project.paths, project.selection, pool.interpreter.version, no_cache
        )
        for line in inventory.notices():
            tell(line)
        if with_mutations:
            choice = settings.operators, settings.functions_only
            add_mutations(inventory, lambda: pool.workers, project.selection, choice, no_cache)
    return inventory
