"""Finds what some tests caught at the base of a branch, by running them on a copy that is put back to that commit."""

from dataclasses import replace

import msgspec

from testmettle.model.errors import CannotJudge
from testmettle.model.subjects import Subject
from testmettle.project.base import Base
from testmettle.project.edited_tests import EditedTests
from testmettle.project.layout import read_code
from testmettle.project.selection import Selection
from testmettle.run.cache.catchers import Catchers
from testmettle.run.engine import Engine
from testmettle.run.project import Project
from testmettle.run.refusals import SuiteFails


def catchers_at_base(current: Engine, base: Base, edited: EditedTests) -> dict[str, msgspec.Raw]:
    kept = [path for path, blob in base.blobs.items() if blob or path in current.cache.files]
    current.listener.announce("Running the changed tests as they were at the base, to learn what they caught...")
    with current.beside(_as_it_was(current.project, base), base.contents(kept)) as engine:
        engine.recorder.skips_failing = True
        try:
            # Whole files are run, since a test often needs its neighbours.
            engine.recording = engine.recorder.record(
                lambda collection: {
                    case.key for case in collection.cases if edited.folders or case.file in edited.files
                }
            )
        except CannotJudge as error:
            if isinstance(error, SuiteFails) or engine.recorder.left_out:
                raise
            return {}  # There were no tests.
        keys = [test.case.key for test in engine.baseline.tests]
        tests = {place for place, key in enumerate(keys) if edited.includes(key)}
        engine.add_mutations(_within_reach(engine, tests))
        tasks, catching = [], {}
        for mutation in engine.inventory.mutations:
            plan = engine.plan_of(mutation)
            if reaching := tests if plan.reached_by is None else tests.intersection([*plan.tests, *plan.opaque]):
                tasks.append(engine.task(mutation, plan.narrowed(reaching)))
                catching[mutation.identification] = mutation, keys[min(reaching)]
        catchers = Catchers({}, engine.inventory)
        for decided in engine.executor(set(engine.flaky_reasons)).decide(tasks) if tasks else ():
            if decided.result.kind == "evil" and decided.result.verdict.is_caught:
                catchers.set(*catching[decided.result.identification])
        return catchers.stored()


def _as_it_was(project: Project, base: Base) -> Project:
    discovery = project.discovery
    sources, everything = (
        [
            replace(source, path=base.renamed.get(source.path, source.path))
            for source in group
            if source.path in base.renamed or base.blobs.get(source.path, "unchanged")
        ]
        for group in (discovery.sources, discovery.everything)
    )
    return replace(project, selection=Selection(), discovery=replace(discovery, sources=sources, everything=everything))


def _within_reach(engine: Engine, tests: set[int]) -> list[Subject]:
    """Of code that runs at import, take only what these tests name, or what lies in or is named by code they run."""
    subjects, chosen = engine.inventory.subjects, [engine.baseline.tests[test] for test in tests]
    reached = {one for one in subjects if not tests.isdisjoint(engine.planner.covering(engine.sites_of(one)))}
    paths = {subject.path for subject in reached}.union(*(test.opens for test in chosen))
    files = (read_code(engine.original.project / file) for file in {test.case.file for test in chosen})
    text = "".join([*(one.source for one in reached), *(file.decode(errors="replace") for file in files)])
    return [one for one in subjects if tests and (one.path in paths or one.name.rpartition(".")[2] in text)]
