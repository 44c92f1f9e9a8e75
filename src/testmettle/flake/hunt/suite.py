"""The tests of a hunt, and the conditions that they can be run under. Pure."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from testmettle.model.errors import UserError
from testmettle.model.findings import VARIABLES
from testmettle.model.test_ids import endings, is_node, node_ending
from testmettle.model.trials import TestId

HASH_SEED, TIMEZONE = VARIABLES["hash_seed"], VARIABLES["timezone"]
_OTHER_LANGUAGE = re.compile(r"\.(?:[cm]?[jt]sx?|go|rb|java|kt|cs|php|rs|swift|exs|c|cc|cpp)$")

Outcome = Literal["passed", "failed", "skipped"]
Variables = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Test:
    id: TestId
    key: str
    file: str  # From the project's root, which need not be where its id starts.
    words: Sequence[str] = ()  # The names and strings that its code uses.

    @property
    def argument(self) -> str:
        """What names it on pytest's command line."""
        _, separator, inside = self.id.partition("::")
        return self.file.replace("\\", "/") + separator + inside


@dataclass(frozen=True)
class Conditions:
    """All that a hunt varies for a test. Tests are given by their places in the suite."""

    after: tuple[int, ...] = ()
    variables: Variables = ()  # Besides, or instead of, the usual ones.
    plain: bool = False  # A fresh interpreter is given just these tests, as the finding's command will be.
    imports: tuple[int, ...] = ()  # Tests that such an interpreter also collects, and runs later.


@dataclass(frozen=True)
class Suite:
    tests: list[Test]
    uncollectable: dict[str, str]  # With the error.
    arguments: list[str]  # What plain pytest needs to run tests as the hunt does.
    has_generators: bool  # Forks of one process may draw the same "random" numbers.

    def named(self, names: Sequence[str], in_history: Callable[[str], Sequence[str]]) -> list[int]:
        """`in_history` gives the ids of the history's tests that a name stands for."""
        return sorted({place for name in names for place in self._named(name, in_history)})

    def _named(self, name: str, in_history: Callable[[str], Sequence[str]]) -> list[int]:
        """By node id, file or folder; else by an id in the history; else by the end of an id; else by any part."""
        starts = (f"{name}::", f"{name}[", f"{name.rstrip('/')}/")
        ways: list[Callable[[Test], bool]] = [
            lambda test: name in (test.id, test.argument, ".") or test.id.startswith(starts),
            lambda test: test.argument.startswith(starts),
            lambda test: is_node(name, test.id) or is_node(f"::{name}", test.id),
            lambda test: test.id.endswith(f"::{name}") or f"::{name}[" in test.id,
        ]
        if places := next(filter(None, map(self._fitting, ways)), None):
            return places
        if self._is_anothers(name, in_history(name)):
            raise UserError(
                f"`{name}` is not a test that pytest collects here, and a hunt runs only those.",
                "For another runner's test, use `mettle flake repeat REPORT -- COMMAND`.",
            )
        if places := self._fitting(lambda test: name in test.id or name in node_ending(test.id)):
            return places
        by_name = {test.id.rpartition("::")[2]: test.id for test in self.tests}
        close = difflib.get_close_matches(name.rpartition("::")[2], by_name, n=1)
        if broken := [file for file in self.uncollectable if name.startswith(file)]:
            raise UserError(f"{broken[0]} cannot be collected.", "Fix that first.", self.uncollectable[broken[0]])
        raise UserError(
            f"pytest collects no test `{name}`.",
            f"Did you mean {by_name[close[0]]}?"
            if close
            else "`pytest --collect-only -q` lists the tests. Arguments for pytest go after `--`.",
        )

    def _fitting(self, fits: Callable[[Test], bool]) -> list[int]:
        return [place for place, test in enumerate(self.tests) if fits(test)]

    def _is_anothers(self, name: str, known_ids: Sequence[str]) -> bool:
        """Tell another runner's test by what the history has under the name, or else by how the name is made."""
        if known_ids:
            ours = {node_ending(test.id) for test in self.tests}
            return all(not one.startswith("pytest::") and ours.isdisjoint(endings(one)) for one in known_ids)
        start, *others = name.partition("[")[0].split("::")
        is_whole_id = len(others) > 1 and start != "pytest" and not start.endswith(".py")
        return is_whole_id or bool(_OTHER_LANGUAGE.search(start))
