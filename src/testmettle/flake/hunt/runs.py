"""Runs tests for a hunt, and says how each one ended."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from testmettle import protocol
from testmettle.flake.hunt.suite import Conditions, Outcome, Suite, Test, Variables
from testmettle.model.baseline import Case
from testmettle.model.errors import CannotJudge, UserError
from testmettle.model.secrets import MASK
from testmettle.model.trials import USAGE_ERROR
from testmettle.pool.workers import Worker, on_each

LONGEST_TEST = 300.0  # Seconds, until the whole suite has been timed.
LONGEST_MESSAGE = 1000  # As in the history.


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
        answers = on_each(workers, lambda worker: worker.set_up(protocol.StartHunt(may_fork, worker is workers[0])))
        self.suite = _suite(answers[0])
        # Tests that pytest does not know by their parameters' ids: those are masked, or differ in every process.
        self._renamed = {place for place, test in enumerate(self.suite.tests) if MASK in test.id}
        self.is_warm = isinstance(answers[0], protocol.HuntedSuite) and answers[0].can_fork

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
        cases = [Case(test.key, test.id, test.file) for test in map(self.suite.tests.__getitem__, tests)]
        stopping = frozenset(self.suite.tests[test].key for test in stop_at)
        ran = worker.ask(protocol.Hunt(cases, self._limit(), stopping, dict(variables), arguments))
        self.runs += 1
        places, endings = {case.key: test for case, test in zip(cases, tests, strict=True)}, []
        for record in ran.records:
            if (test := places.get(record.key)) is not None:
                endings.append(
                    Ending(test, record.outcome, record.message.partition("\nCaptured ")[0][:LONGEST_MESSAGE])
                )
                self._seconds[test] = max(record.wall, self.seconds(test))
        if ran.fatal and ran.fatal[0] in places:
            endings.append(Ending(places[ran.fatal[0]], "failed", ran.fatal[1], was_fatal=True))
        self.messages.update((ending.test, ending.message) for ending in endings if ending.outcome == "failed")
        return endings

    def _limit(self) -> float:
        """Give one limit for all tests, since whichever comes first pays for the wide fixtures."""
        is_timed = len(self._seconds) == len(self.suite.tests)
        return self._timeout or (10 + 5 * max(list(self._seconds.values())) if is_timed else LONGEST_TEST)


def _suite(answer: protocol.HuntedSuite | protocol.Ending) -> Suite:
    if isinstance(answer, protocol.Ending):
        log = "\n".join(answer.log.encode("latin-1").decode(errors="replace").splitlines()[-25:])
        if answer.status == USAGE_ERROR and "conftest" not in log:
            raise UserError(
                "pytest refused its arguments or settings.",
                "Correct what follows `--`, or install the plugin that pytest's settings ask for.",
                log,
            )
        raise CannotJudge("pytest stops before it has collected the tests.", "Make `pytest` start first.", log)
    tests = [Test(case.id, case.key, case.file, words) for case, words in zip(answer.cases, answer.words, strict=True)]
    suite = Suite(tests, dict(answer.uncollectable), list(answer.arguments), answer.has_generators)
    if not suite.tests:
        for file, error in suite.uncollectable.items():
            raise CannotJudge(f"{file} cannot be collected, and there is no other test.", "Fix that first.", error)
        raise CannotJudge(
            "pytest found no tests to run.",
            "Write tests in files named `test_*.py`, or give their path after `--`, as in `-- checks/`.",
        )
    return suite
