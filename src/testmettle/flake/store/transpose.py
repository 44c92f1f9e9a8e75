"""Turns results that are packed by run into series by test.

This is most of the cost of judging a large history. Each result is moved once, as one 64-bit word: its outcome in the
first byte, its column in the next three, its duration in the last four. Slices build the words and take them apart.
"""

from array import array

from testmettle.flake.history import Series
from testmettle.flake.model import Test
from testmettle.flake.store.tables import unpacked

_KEY_LISTS_KEPT = 64  # More than the jobs and shards of most pipelines, whose lists then repeat.


class Transposer:
    def __init__(self, tests: dict[int, Test]) -> None:
        self._tests = tests
        self._words = {key: array("q") for key in tests}
        self._unwanted = array("q")
        self._targets: dict[bytes, list[array[int]]] = {}  # Most runs have the same tests as an earlier one.

    def add(self, column: int, keys: bytes, outcomes: bytes, milliseconds: bytes) -> None:
        if keys not in self._targets:
            if len(self._targets) == _KEY_LISTS_KEPT:
                self._targets.clear()
            self._targets[keys] = [self._words.get(key, self._unwanted) for key in unpacked("q", keys)]
        words = bytearray((column << 8).to_bytes(8, "little")) * len(outcomes)
        words[::8] = outcomes
        memoryview(words).cast("i")[1::2] = memoryview(milliseconds).cast("i")
        for target, word in zip(self._targets[keys], array("q", words), strict=True):
            target.append(word)
        del self._unwanted[:]

    def series(self) -> list[Series]:
        self._targets.clear()
        return [_series(key, test, self._words.pop(key).tobytes()) for key, test in self._tests.items()]


def _series(key: int, test: Test, words: bytes) -> Series:
    columns = bytearray(len(words) // 2)
    for place in range(3):
        columns[place::4] = words[place + 1 :: 8]
    return Series(key, test, unpacked("I", bytes(columns)), bytearray(words[::8]), unpacked("i", words)[1::2])
