"""Shows a run's progress on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from typing import TYPE_CHECKING

from testmettle.cli.output import is_quiet, tell
from testmettle.model.results import Result
from testmettle.model.wording import counted
from testmettle.report.mutation.runs import Outlook, Pace, outlook_lines

if TYPE_CHECKING:
    from rich.progress import Progress

FIRST_LINE_AFTER, LONGEST_SILENCE = 2.0, 30.0


class Display:
    def __init__(self) -> None:
        self._bar: Progress | None = None

    def announce(self, step: str) -> None:
        tell(step)

    def planned(self, outlook: Outlook) -> None:
        for line in outlook_lines(outlook):
            tell(line)
        self._pace, self._total = Pace(outlook), outlook.mutations
        self._started, self._next_line = time.monotonic(), FIRST_LINE_AFTER
        if sys.stderr.isatty() and not is_quiet() and outlook.reused < outlook.mutations:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            columns = BarColumn(24), TextColumn("{task.description}", markup=False)
            self._bar = Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4)
            self._task = self._bar.add_task("", total=outlook.mutations, completed=outlook.reused)
            self._bar.start()

    def judged(self, result: Result, estimate: float) -> None:
        self._pace.add(result.verdict, estimate)
        elapsed = time.monotonic() - self._started
        if self._bar:
            self._bar.update(self._task, completed=self._pace.done, description=self._pace.line(elapsed))
        elif elapsed >= self._next_line or self._pace.done == self._total:
            tell(self._pace.line(elapsed))
            self._next_line = elapsed + min(elapsed, LONGEST_SILENCE)

    def verifying(self, count: int) -> None:
        self.close()
        tell(f"Replaying {counted(count, 'verdict')} with the whole suite, each in a fresh interpreter...")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None
