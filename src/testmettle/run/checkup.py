"""`mettle test`: the unmutated suite as each runner runs it, beside plain pytest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from testmettle import protocol
from testmettle.model.errors import CannotJudge
from testmettle.model.trials import ROUTES, Route, RunnerName, TestId, Trial, TrialRequest
from testmettle.run.engine import Engine, open_engine
from testmettle.run.project import Project
from testmettle.run.refusals import SuiteFails


@dataclass(frozen=True)
class Checkup:
    passed: int = 0
    failing: Mapping[TestId, str] = field(default_factory=dict)
    stopped: str = ""  # How the engine's run broke off, if it did.
    routes: Mapping[Route, str] = field(default_factory=dict)  # With the reason against each, if any.
    order_dependent: Sequence[TestId] = ()
    opaque: Sequence[TestId] = ()
    exclusive: Sequence[TestId] = ()
    shared: Sequence[str] = ()
    left_out: Sequence[str] = ()
    in_copy: protocol.PlainRun = protocol.PlainRun()  # noqa: RUF009
    in_users_folder: protocol.PlainRun | None = None
    is_command: bool = False  # Then there is no plain pytest to compare with.
    command: str = ""  # That of a unittest or Django suite, which stands in for plain pytest.

    @property
    def is_fine(self) -> bool:
        return not (self.failing or self.stopped or self.routes.get("process") or self.in_copy.failures)


def check_suite(project: Project) -> Checkup:
    with open_engine(project) as engine:
        engine.recorder.skips_failing = not project.settings.test_command
        try:
            checkup = _by_runners(engine)
        except SuiteFails as error:
            checkup = Checkup(stopped=f"{error.problem}\n{error.detail}")
        except CannotJudge:
            # With every test failing, none is left to run.
            if not engine.recorder.left_out:
                raise
            checkup = Checkup()
        if project.settings.test_command:
            return replace(checkup, is_command=True)
        failing = {record.key: record.message for record in engine.recorder.left_out.values()}
        in_copy = engine.workers()[0].ask(protocol.RunPytest(in_users_folder=False))
        # The user's folder is only used where the copy itself is under suspicion.
        is_suspected = (failing or checkup.stopped) and in_copy.status
        at_home = engine.workers()[0].ask(protocol.RunPytest(in_users_folder=True)) if is_suspected else None
    left_out = [
        name for name in engine.original.left_out if not name.startswith((".mettle", ".mutant", ".pytest_cache"))
    ]
    checkup = replace(checkup, command=project.command)
    return replace(checkup, failing=failing, in_copy=in_copy, in_users_folder=at_home, left_out=left_out)


def _by_runners(engine: Engine) -> Checkup:
    baseline, worker = engine.baseline, engine.executor(set()).workers[0]
    ids = [test.case.id for test in baseline.tests]
    everything = tuple(range(len(ids)))

    def check(runner: RunnerName, tests: tuple[int, ...] | None) -> Trial:
        return worker.ask(protocol.Check(TrialRequest(runner, tests, is_mutated=False)))

    troubles = {
        "fork": _trouble(check("fork", everything)) and _trouble(check("in place", everything)),
        "fresh import": _trouble(check("fresh import", None)),
        "subprocess": _trouble(check("subprocess", None)),
    }
    keys = [test.case.key for test in baseline.tests]
    backwards = engine.recorder.run(is_plain=True, is_reversed=True)
    return Checkup(
        passed=len(ids),
        routes={ROUTES[runner]: trouble for runner, trouble in troubles.items()},  # type: ignore[index]
        order_dependent=[test for test, key in zip(ids, keys, strict=True) if key in backwards.failures],
        opaque=[ids[place] for place in sorted(baseline.opaque)],
        exclusive=[test.case.id for test in baseline.tests if test.is_exclusive],
        shared=sorted(baseline.shared),
    )


def _trouble(trial: Trial) -> str:
    if trial.is_clean:
        return ""
    if trial.refusal or trial.error:
        return trial.refusal or (trial.error.message if trial.error else "")
    return f"{trial.failed[0]} fails" if trial.failed else f"the suite ends with status {trial.status}"
