"""Shows a run's progress on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from testmettle.cli.output import is_quiet, tell
from testmettle.model.results import Result
from testmettle.model.wording import counted, one_line
from testmettle.report.mutation.runs import Pace, outlook_lines
from testmettle.run.listener import Listener, Outlook

if TYPE_CHECKING:
    from rich.progress import Progress

# Lines come less and less often, so that a long run does not flood a log, and CI never takes it for stuck.
FIRST_LINE_AFTER, LONGEST_SILENCE = 2.0, 30.0
NAMED_FAILURES = 5


class Display(Listener):
    def __init__(self) -> None:
        self._bar: Progress | None = None

    def announce(self, step: str) -> None:
        tell(step)

    def collected(self, tests: int) -> None:
        self._tests, self._ran, self._failures = tests, 0, 0
        self._start(tests, 0)

    def ran(self, test: str, has_failed: bool) -> None:
        self._ran += 1
        self._failures += has_failed
        if has_failed and self._failures <= NAMED_FAILURES:
            tell(f"{one_line(test)} fails with nothing mutated. Finding out why...", "yellow")
        self._show(self._ran, lambda elapsed: f"{self._ran:,}/{self._tests:,} tests", is_last=False)

    def planned(self, outlook: Outlook) -> None:
        self.close()
        for line in self.lines_of(outlook):
            tell(line)
        self._pace, self._total = Pace(outlook), outlook.mutations
        self._start(outlook.mutations, outlook.reused)

    def lines_of(self, outlook: Outlook) -> Iterable[str]:
        return outlook_lines(outlook)

    def slowed(self, reason: str) -> None:
        tell(reason)

    def judged(self, result: Result, estimate: float) -> None:
        self._pace.add(result.verdict, estimate)
        self._show(self._pace.done, self._pace.line, is_last=self._pace.done == self._total)

    def _start(self, total: int, done: int) -> None:
        self.close()
        self._started, self._next_line = time.monotonic(), FIRST_LINE_AFTER
        if sys.stderr.isatty() and not is_quiet() and done < total:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            columns = BarColumn(24), TextColumn("{task.description}", markup=False)
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
            self._task = self._bar.add_task("", total=total, completed=done)
            self._bar.start()

    def _show(self, done: int, line: Callable[[float], str], is_last: bool) -> None:
        elapsed = time.monotonic() - self._started
        if self._bar:
            self._bar.update(self._task, completed=done, description=line(elapsed))
        elif elapsed >= self._next_line or is_last:
            tell(line(elapsed))
            self._next_line = elapsed + min(elapsed, LONGEST_SILENCE)

    def verifying(self, count: int) -> None:
        self.close()
        tell(f"Replaying {counted(count, 'verdict')} with the whole suite, each in a fresh interpreter...")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None
