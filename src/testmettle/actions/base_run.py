"""Finds what some tests caught at the base of a branch, by running them on a copy that is put back to that commit."""

from dataclasses import replace

import msgspec

from testmettle.actions.opening import Project
from testmettle.actions.preparing import Copied
from testmettle.engine.baseline import SuiteFails
from testmettle.engine.bench import Bench
from testmettle.engine.briefing import brief, fastest_route
from testmettle.engine.cache.catchers import Catchers
from testmettle.engine.cache.resurveying import survey_from
from testmettle.engine.judging import Judge
from testmettle.engine.needs import find_needs
from testmettle.engine.plan import Planner
from testmettle.engine.schedule import stream
from testmettle.engine.survey import Survey
from testmettle.model.errors import CannotJudge
from testmettle.model.subjects import Subject
from testmettle.project.base import Base
from testmettle.project.edited_tests import EditedTests
from testmettle.project.selection import Selection


def catchers_at_base(current: Copied, base: Base, edited: EditedTests) -> dict[str, msgspec.Raw]:
    files = None if edited.folders else sorted(current.memory.companions(edited.files))
    kept = [path for path, blob in base.blobs.items() if blob or path in current.memory.files]
    current.announce("Running the changed tests as they were at the base, to learn what they caught...")
    with current.beside(_as_it_was(current.project, base), base.contents(kept)) as copies:
        inventory, surveyor = copies.inventory, copies.surveyor
        surveyor.probed, surveyor.files, surveyor.skip_failing = inventory.paths, files, True
        try:
            survey = survey_from(surveyor.everything(), copies.memory.outlines)
        except CannotJudge as error:
            if isinstance(error, SuiteFails) or surveyor.skipped:
                raise
            return {}  # They were no tests, or reached nothing.
        tests = {place for place, test in enumerate(survey.tests) if edited.includes(test.key)}
        brief(copies.workshop, survey, surveyor.skipped, copies.project.settings, files)
        workers, bench = list(surveyor.workers), Bench()
        route, _ = fastest_route(workers)
        find_needs(survey, workers, bench, route)
        planner = Planner(survey, inventory, route, reference=False)
        copies.add_mutations(_within_reach(copies, survey, planner, tests))
        judge, tried = Judge(survey, inventory, planner, bench, copies.suspects, matrix=False), {}
        for mutation in inventory.mutations:
            if plan := planner.plan(mutation):
                reaching = tests if plan.reached_by is None else tests.intersection([*plan.reached_by, *plan.readers])
                if reaching:
                    judge.narrow(mutation, reaching)
                    tried[mutation.identification] = mutation, survey.tests[min(reaching)].key
        judge.begin(workers)
        catchers = Catchers({}, inventory)
        for result in stream(workers, [mutation for mutation, _ in tried.values()], judge.results):
            if result.kind == "evil" and result.verdict.is_caught:
                catchers.set(*tried[result.identification])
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


def _within_reach(copies: Copied, survey: Survey, planner: Planner, tests: set[int]) -> list[Subject]:
    """Of code that runs at import, only what these tests name, or what lies in or is named by code that they run."""
    subjects = copies.inventory.subjects
    reached = {one for one in subjects if not tests.isdisjoint(survey.reaching(planner.sites(one)))}
    paths = {subject.path for subject in reached} | {path for path, some in survey.readers.items() if some & tests}
    files = (copies.master.project / file for file in {survey.tests[test].file for test in tests})
    text = "".join([*(one.source for one in reached), *(file.read_text("utf-8", "replace") for file in files)])
    return [one for one in subjects if tests and (one.path in paths or one.name.rpartition(".")[2] in text)]
