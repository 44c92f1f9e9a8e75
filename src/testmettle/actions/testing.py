"""`mettle test`: the unmutated suite as the engine runs it, beside plain pytest."""

from dataclasses import replace
from typing import Any

from testmettle.actions.opening import Project
from testmettle.actions.preparing import Copied, copied
from testmettle.engine.baseline import SuiteFails
from testmettle.engine.bench import Bench, holds
from testmettle.engine.briefing import brief
from testmettle.model.errors import CannotJudge
from testmettle.model.trials import ROUTES
from testmettle.report.mutation.checkups import Checkup, PlainRun


def check_suite(project: Project) -> Checkup:
    with copied(project) as copies:
        copies.surveyor.skip_failing = not project.settings.test_command
        try:
            checkup = _by_engine(project, copies)
        except SuiteFails as error:
            checkup = Checkup(stopped=f"{error.problem}\n{error.detail}")
        except CannotJudge:
            # With every test failing, none is left to run.
            if not copies.surveyor.skipped:
                raise
            checkup = Checkup()
        if project.settings.test_command:
            return replace(checkup, is_command=True)
        failing = {record.id: record.message for record in copies.surveyor.skipped}
        in_copy = _plain(copies, in_place=False)
        # The user's folder is only used where the copy itself is under suspicion.
        in_place = _plain(copies, in_place=True) if (failing or checkup.stopped) and in_copy.status else None
    left_out = [name for name in copies.master.left_out if not name.startswith((".mettle", ".mutant", ".pytest_cache"))]
    return replace(checkup, failing=failing, in_copy=in_copy, in_place=in_place, left_out=left_out)


def _by_engine(project: Project, copies: Copied) -> Checkup:
    survey, worker = copies.survey(), copies.workshop.workers[0]
    brief(copies.workshop, survey, copies.surveyor.skipped, project.settings)
    routes = {}
    for route in ROUTES:
        trial = Bench().control(worker, route, None)
        trouble = f"{trial.failed[0]} fails" if trial.failed else f"the suite ends with status {trial.status}"
        routes[route] = "" if holds(trial) else trial.refusal or trouble
    ids = [test.id for test in survey.tests]
    return Checkup(
        passed=len(ids),
        routes=routes,
        order_dependent=[ids[place] for place in sorted(survey.fail_reversed)],
        opaque=[ids[place] for place in sorted(survey.opaque)],
        exclusive=[test.id for test in survey.tests if test.exclusive],
        shared=sorted(survey.shared),
    )


def _plain(copies: Copied, in_place: bool) -> PlainRun:
    fields: dict[str, Any] = copies.workshop.workers[0].ask("plain", in_place=in_place)
    return PlainRun(**fields)
