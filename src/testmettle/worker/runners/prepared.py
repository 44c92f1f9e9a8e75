"""The test process that has run each test that changes state once, and can put back what any test starts from."""

from bisect import bisect_left
from collections.abc import Sequence

from ... import protocol
from ...model.baseline import Baseline, Step, is_session_fixture
from ...model.trials import TrialRequest
from .base import Context, Insertion, Items
from .processes import SERVER_LOST, Process
from .servers import CollectedServer

# A fork would share these with its parent, or lose them.
HELD_OUTSIDE = ("claim", "migrates", "child", "program", "thread")


class PreparedServer:
    def __init__(self, context: Context, server: CollectedServer) -> None:
        self._context, self._baseline, self._server = context, context.baseline, server
        self._process: Process | None = None
        self.refusal = ""  # Why there is no such process.
        self._may_fork = not _session_holds_something(context.baseline)

    def fork(self, confinement: protocol.Confinement, shares_counters: bool) -> Process | None:
        """Give a child, with the sandbox's files as it expects them."""
        for _ in range(2):  # The last trial may have killed the server.
            if not (self.may_fork and (process := self.process())):
                break
            self._context.sandbox.reset(process.files)
            child = self._context.processes.fork(process, confinement, shares_counters)
            if isinstance(child, Process):
                return child
            self._may_fork = child == SERVER_LOST
        self._may_fork = False
        return None

    @property
    def may_fork(self) -> bool:
        return self._may_fork and not (self.refusal or self._server.refusal)

    def confinement(self) -> protocol.Confinement:
        return self._context.confinement(self._baseline.preparing, Insertion())

    def process(self) -> Process | None:
        """Give the process itself. Once it has run a trial it must not fork."""
        if not self.refusal and (not self._process or self._process.status is not None):
            self._process = self._prepare()
        return None if self.refusal else self._process

    def _prepare(self) -> Process | None:
        context, writers = self._context, self._baseline.preparing
        child = self._server.fork(self.confinement(), shares_counters=self.may_fork)
        process = child if isinstance(child, Process) else self._server.spawn(self.confinement(), "prepared")
        if not process:
            self.refusal = "the tests cannot be collected in a second process"
            return None
        self.items = Items(self._baseline, self._server.cases)
        cases = [self._baseline.tests[test].case for test in writers]
        steps = [
            protocol.RunStep(case.key, self.items.of(test), is_tolerated=test in context.flaky)
            for test, case in zip(writers, cases, strict=True)
        ]
        with context.sole_use(writers):
            ran = process.ask(
                protocol.Run(steps, afterwards="keep", describes=False), context.watch(writers, may_interrupt=False)
            )
        is_whole = isinstance(ran, protocol.Ran) and sum(record.kind == "test" for record in ran.records) == len(steps)
        if not is_whole or (steps and ran.records[-1].outcome == "failed" and not steps[-1].is_tolerated):
            self.refusal = "the tests that change state do not pass by themselves"
            process.end()
            return None
        context.sandbox.doubt_files()
        context.processes.settle(process, "prepared, ready")
        return process

    def run_steps(self, steps: Sequence[Step], request: TrialRequest) -> list[protocol.RunStep]:
        """Say the same in the process's own numbers."""
        baseline, made = self._baseline, []
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            test = baseline.tests[step.test]
            wide = (baseline.fixtures[key] for key in test.record.fixtures if not is_session_fixture(key))
            made.append(
                protocol.RunStep(
                    test.case.key,
                    self.items.of(step.test),
                    state=None if step.state is None else bisect_left(baseline.preparing, step.state),
                    closes_fixtures=bool(following and following.state is not None and any(one.effect for one in wide)),
                    is_tolerated=self._context.tolerated(request, step.test),
                )
            )
        return made


def _session_holds_something(baseline: Baseline) -> bool:
    lasting = (fixture for key, fixture in baseline.fixtures.items() if is_session_fixture(key))
    return any(kind in HELD_OUTSIDE for fixture in lasting for kind, _ in fixture.notes)
