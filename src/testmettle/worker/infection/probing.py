"""Infection probes, as they run in a test process. Each evaluates an expression both ways, until the two differ."""

import builtins
from collections.abc import Callable, Iterator
from typing import Any

from ...model.baseline import Note
from .edits import Use
from .guard import Guard

Expression = Callable[[Guard], Any]
MADE_AFRESH = frozenset({int, float, str, bytes})


def builtin_name(probe_name: str) -> str:
    """Give the name by which code finds its infection probes."""
    return f"{probe_name}infection__"


class Probe:
    def __init__(self, number: int, closed: list["Probe"]) -> None:
        self.number, self._closed = number, closed
        self.is_open = True  # The two have agreed each time in this test.
        self.original, self.mutant = Guard(), Guard()

    def compare(self, use: Use, old: Expression, new: Expression, own: tuple[int, ...]) -> None:
        """`own` has the sites by which a guard knows the mutated function. A call of that would not be the mutant's."""
        self.original.calls = self.mutant.calls = 0
        try:
            agree = self._agree(use, old, new)
        except Exception:  # Which of them raises what is for a trial to show.
            agree = False
        has_given_up = self.original.has_given_up or self.mutant.has_given_up
        calls_itself = not self.mutant.entered.isdisjoint(own)
        if has_given_up or calls_itself or not agree:
            self.is_open = False
            self._closed.append(self)

    def _agree(self, use: Use, old: Expression, new: Expression) -> bool:
        one, other = old(self.original), new(self.mutant)
        if use == "truth":
            return bool(self.original.testable(one)) == bool(self.mutant.testable(other))
        if use == "nothing" or one is other:
            return True
        if type(one) is not type(other) or type(one) not in MADE_AFRESH or one != other:
            return False
        # A test may ask for the very object, unless the original makes a new one each time.
        return old(self.original) is not one and (type(one) is not float or repr(one) == repr(other))

    def reopen(self) -> None:
        self.is_open, self.original.has_given_up, self.mutant.has_given_up = True, False, False


class Probes:
    def __init__(self, count: int, probe_name: str) -> None:
        self._closed: list[Probe] = []
        self.all = [Probe(number, self._closed) for number in range(count)]
        self.imported: set[str] = set()  # The files that were imported with their probes.
        setattr(builtins, builtin_name(probe_name), self)

    def take(self) -> Iterator[Note]:
        """Name those that have seen a difference since the last call."""
        numbers = []
        while self._closed:
            (probe := self._closed.pop()).reopen()
            numbers.append(str(probe.number))
        yield "infects", " ".join(numbers)

    def summary(self) -> Iterator[Note]:
        """Name the files with probes, and a site of each function that a mutated expression has called."""
        yield from (("probed", path) for path in self.imported)
        for probe in self.all:
            yield from (("calls", f"{probe.number} {site}") for site in probe.mutant.entered)
