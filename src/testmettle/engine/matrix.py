"""Finds every test that catches a mutation."""

from collections.abc import Callable, Sequence

from testmettle.model.trials import Trial


def failing(tests: Sequence[int], run: Callable[[list[int]], Trial]) -> set[int]:
    """`run` tolerates failures. A test that hangs or crashes still ends its trial, so the rest get another."""
    found, pending = set[int](), list(tests)
    while pending:
        trial = run(pending)
        found.update(trial.tolerated)
        if trial.killer not in pending:
            break
        found.add(trial.killer)
        pending = pending[pending.index(trial.killer) + 1 :]
    return found
