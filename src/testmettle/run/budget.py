"""Ends a run on time."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

UNITS = {"h": 3600, "m": 60, "s": 1}
AMOUNT = r"([0-9]*\.?[0-9]+)\s*(h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)\s*"
LONGEST = 365 * 24 * 3600


def parse_time(text: str) -> float:
    """Seconds, from `90`, `90s`, `10m` or `1h30m`."""
    text = text.strip().lower()
    text += "s" if re.fullmatch(r"[0-9.]+", text) else ""
    if re.fullmatch(f"(?:{AMOUNT})+", text):
        seconds = sum(float(amount) * UNITS[unit[0]] for amount, unit in re.findall(AMOUNT, text))
        if 0 < seconds <= LONGEST:
            return seconds
    raise ValueError("write a time above zero and within a year, such as 90s, 10m or 1h30m.")


@contextmanager
def time_limit(budget: float | None, started: float, stop: Callable[[], None]) -> Iterator[threading.Event]:
    """Call `stop`, from another thread, early enough for the session to be written within the budget.

    The event is set just before.
    """
    has_run_out = threading.Event()
    if budget is None:
        yield has_run_out
        return

    def end() -> None:
        has_run_out.set()
        stop()

    winding_up = min(budget / 6, 2 + budget / 100)
    timer = threading.Timer(started + budget - winding_up - time.monotonic(), end)
    timer.daemon = True
    timer.start()
    try:
        yield has_run_out
    finally:
        timer.cancel()
