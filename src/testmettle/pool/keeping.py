"""Keeps one pool of workers open from each run of `--watch` to the next."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from testmettle import protocol
from testmettle.model.errors import UserError
from testmettle.pool.pool import Pool, open_pool
from testmettle.pool.workers import WorkerFailed, on_each


class Keeper:
    def __init__(self) -> None:
        self._stack = ExitStack()
        self._pool: Pool | None = None
        self._terms: object = None

    @contextmanager
    def lend(self, root: Path, python: str, jobs: int, conditions: object) -> Iterator[Pool]:
        """Give the last run's pool, if it was opened under the same conditions, and else a new one."""
        if self._terms != (terms := (root, python, jobs, conditions)):
            self.close()
        if not self._pool:
            self._pool, self._terms = self._stack.enter_context(open_pool(root, python, jobs)), terms
        try:
            yield self._pool
        except BaseException as error:
            # After a fault of the project's, such as a failing test, the workers are as good as before.
            if isinstance(error, WorkerFailed) or not isinstance(error, UserError):
                self.close()
            raise
        finally:
            if self._pool and not self._pool.may_be_kept:
                self.close()

    def stand_by(self) -> None:
        """Have the workers end their test processes, and get ready for the next run."""
        workers = self._pool.workers if self._pool else []
        with suppress(UserError):
            on_each(workers, lambda worker: worker.ask(protocol.StandBy(has_baseline=worker is workers[0])))
            return
        self.close()

    def close(self) -> None:
        self._pool = None
        self._stack.close()
