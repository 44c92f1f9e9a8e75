"""Runs tests for a hunt, and says how each one ended."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from testmettle.engine.hunt.suite import Conditions, Outcome, Suite, Test, Variables
from testmettle.engine.workers import Worker, on_each
from testmettle.model.errors import CannotJudge, UserError
from testmettle.model.trials import USAGE_ERROR

LONGEST_TEST = 300.0  # Seconds, until the whole suite has been timed.


@dataclass(frozen=True)
class Ending:
    test: int
    outcome: Outcome
    message: str = ""
    was_fatal: bool = False  # No test ran after it.


class Runner:
    def __init__(self, workers: Sequence[Worker], may_fork: bool, timeout: float | None) -> None:
        self.workers, self._timeout = workers, timeout
        self.runs = 0
        self.messages: dict[int, str] = {}  # Of each test's latest failure.
        self._seconds: dict[int, float] = {}
        self._renamed: set[int] = set()  # Tests whose parameters have other ids in every process.
        # Each host starts now, side by side, and not later while another waits for it.
        collecting = workers[: 2 if may_fork else 1]
        answers = on_each(collecting, lambda worker: self._ask(worker, None, may_fork, ()))
        self.suite, self.is_warm = _suite(answers[0]), bool(answers[0]["warm"])

    def run(
        self, worker: Worker, tests: Sequence[int], variables: Variables = (), stop_at: Collection[int] = ()
    ) -> list[Ending]:
        """With the whole suite imported. The run ends early when a test of `stop_at` fails, or one kills it."""
        return self._run(worker, tests, variables, stop_at, None)

    def run_plainly(self, worker: Worker, tests: Sequence[int], variables: Variables = ()) -> list[Ending]:
        endings = self._run(worker, tests, variables, (), self.arguments(tests))
        if not endings and (fickle := {test for test in tests if "[" in self.suite.tests[test].id} - self._renamed):
            self._renamed |= fickle
            if not (endings := self._run(worker, tests, variables, (), self.arguments(tests))):
                self._renamed -= fickle
        return endings

    def outcome(self, test: int, conditions: Conditions) -> Outcome:
        """Nothing else may be running meanwhile: two workers can share a port or a database."""
        worker, tests = self.workers[0], [*conditions.after, test]
        if conditions.plain:
            endings = self.run_plainly(worker, [*tests, *conditions.imports], conditions.variables)
        else:
            endings = self.run(worker, tests, conditions.variables)
        return next((ending.outcome for ending in endings if ending.test == test), "skipped")

    def arguments(self, tests: Sequence[int]) -> list[str]:
        names = [self.suite.tests[test].argument for test in tests]
        names = [
            name.partition("[")[0] if test in self._renamed else name for test, name in zip(tests, names, strict=True)
        ]
        return [*self.suite.arguments, *dict.fromkeys(names)]

    def seconds(self, test: int) -> float:
        return self._seconds.get(test, 0.0)

    def _run(
        self,
        worker: Worker,
        tests: Sequence[int],
        variables: Variables,
        stop_at: Collection[int],
        arguments: list[str] | None,
    ) -> list[Ending]:
        request = {
            "tests": [(self.suite.tests[test].id, self.suite.tests[test].key) for test in tests],
            "arguments": arguments,
            "stop_at": [tests.index(test) for test in stop_at],
            "saves_template": worker is self.workers[0],
        }
        answer = self._ask(worker, request, self.is_warm and not variables and arguments is None, variables)
        self.runs += 1
        endings, turn = [], None
        for kind, *details in answer["events"]:
            if kind == "began":
                [turn] = details
            elif kind == "ended" and turn is not None:
                outcome, seconds, message = details
                endings.append(Ending(tests[turn], outcome, message))
                self._seconds[tests[turn]], turn = max(seconds, self.seconds(tests[turn])), None
        if turn is not None:
            how = "It hangs." if answer["exceeded"] else f"It ends the process, with status {answer['status']}."
            endings.append(Ending(tests[turn], "failed", how, was_fatal=True))
        self.messages.update((ending.test, ending.message) for ending in endings if ending.outcome == "failed")
        return endings

    def _ask(self, worker: Worker, request: object, warm: bool, variables: Variables) -> Any:
        # One limit for all, since whichever test comes first pays for the wide fixtures.
        is_timed = request and len(self._seconds) == len(self.suite.tests)
        limit = self._timeout or (10 + 5 * max(list(self._seconds.values())) if is_timed else LONGEST_TEST)
        return worker.ask("hunt", request=request, warm=warm, limit=limit, variables=dict(variables))


def _suite(answer: dict[str, Any]) -> Suite:
    log = "\n".join(answer["log"].encode("latin-1").decode(errors="replace").splitlines()[-25:])
    if answer["status"] == USAGE_ERROR and "conftest" not in log:
        raise UserError(
            "pytest refused its arguments or settings.",
            "Correct what follows `--`, or install the plugin that pytest's settings ask for.",
            log,
        )
    if not answer["events"]:
        raise CannotJudge("pytest stops before it has collected the tests.", "Make `pytest` start first.", log)
    fields = answer["events"][0][1]
    suite = Suite(**fields | {"tests": [Test(*test) for test in fields["tests"]]})
    if not suite.tests:
        for file, error in suite.uncollectable.items():
            raise CannotJudge(f"{file} cannot be collected, and there is no other test.", "Fix that first.", error)
        raise CannotJudge(
            "pytest found no tests to run.",
            "Write tests in files named `test_*.py`, or give their path after `--`, as in `-- checks/`.",
        )
    return suite
