"""Says what a long flake command is doing."""

import shutil
import sys
import time

import click

from testmettle.cli.output import tell
from testmettle.model.wording import inert, printable

SILENCE = 15.0


class StatusLine:
    """One line that changes on a terminal. Elsewhere, a line now and then."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def show(self, text: str) -> None:
        text = text.replace("\n", " ")
        if sys.stderr.isatty():
            fitting = inert(printable(text))[: shutil.get_terminal_size().columns - 1]
            click.echo(f"\r\x1b[K{fitting}", err=True, nl=False)
        elif text and time.monotonic() - self._last > SILENCE:
            self._last = time.monotonic()
            tell(f"{text}...")

    def close(self) -> None:
        self.show("")
