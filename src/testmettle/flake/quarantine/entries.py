"""One test's stay in quarantine, and which tests and failures it covers."""

import fnmatch
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timezone
from functools import cached_property
from typing import Literal

from testmettle.flake.model import Test
from testmettle.model.test_ids import is_former_id, is_node, node_ending

WARNING_DAYS = 7  # Even a weekly job gets one warning.

Stage = Literal["active", "expiring", "expired"]


@dataclass(frozen=True)
class Entry:
    test: str  # A pytest node id, which stands for the test in every suite, or an id in the history.
    reason: str
    owner: str
    expires: date  # The last day on which it protects, in UTC.
    context: Mapping[str, str] = field(default_factory=dict)  # Labels that a run must have.
    pattern: str | None = None  # A regular expression that the known failure's message contains.
    even_if_broken: bool = False  # It holds even when the history calls the test broken.
    is_glob: bool = False  # `test` is a pattern of ids, with `*` and `?`.
    # The node id from the folder of the package that has the test, where pytest's ids start.
    local_test: str | None = field(default=None, compare=False)
    may_be_former_id: bool = field(default=True, compare=False)

    def stage(self, today: date) -> Stage:
        days = (self.expires - today).days
        return "expired" if days < 0 else "expiring" if days <= WARNING_DAYS else "active"

    @cached_property
    def _endings(self) -> list[str]:
        return [node_ending(test) for test in (self.test, self.local_test) if test and is_node_id(test)]

    @cached_property
    def _glob(self) -> re.Pattern[str]:
        """Match ids in the history. A glob of pytest's node ids is also spelled as those."""
        glob = self.test.replace("[", "[[]")  # Brackets are common in ids, so they stand for themselves.
        globs = [glob]
        path, _, inside = glob.partition("::")
        if "/" in path or path.endswith(".py"):
            *classes, name = (inside or "*").split("::")
            module = ".".join([path.replace("/", ".").removesuffix(".py"), *classes])
            globs.append(f"*::{module}::{name}")
            if name.startswith("*"):  # It stands for classes too.
                globs.append(f"*::{module}.[A-Z]*::{name}")
        return re.compile("|".join(map(fnmatch.translate, globs)))

    def names(self, test_id: str) -> bool:
        """Tell whether it is about this test of a report or a history."""
        if self.is_glob:
            return test_id == self.test or bool(self._glob.match(test_id))
        if test_id == self.test or any(names_case(ending, test_id) for ending in self._endings):
            return True
        return self.may_be_former_id and is_former_id(self.test, test_id)

    def only_for_its_id(self) -> "Entry":
        return replace(self, may_be_former_id=False)

    def names_node(self, node_id: str) -> bool:
        """Tell whether it is about this pytest test."""
        return self.names(f"pytest{node_ending(node_id)}" if self.is_glob else node_ending(node_id)) or is_node(
            self.test, node_id
        )

    def as_test(self) -> Test:
        """Describe its test, for want of a run that has it."""
        if is_node_id(self.test):
            return Test(self.test, None, None, self.test, file=self.test.partition("::")[0])
        suite, module, name = self.test.split("::", 2) if self.test.count("::") >= 2 else (None, None, self.test)
        return Test(self.test, suite, module, name or "")

    def applies_in(self, labels: Mapping[str, str]) -> bool:
        return self.context.items() <= labels.items()

    def expects(self, messages: Iterable[str]) -> bool:
        return self.pattern is None or all(re.search(self.pattern, message) for message in messages)


def today() -> date:
    return datetime.now(timezone.utc).date()


def is_node_id(name: str) -> bool:
    """Tell whether a name starts with a file's, as a node id does. So may a suite's, which is harmless."""
    return bool(re.match(r"[^:]*\.\w+::.", name))


def names_case(ending: str, test_id: str) -> bool:
    """Tell whether an id has a node id's ending. A node id without parameters stands for all its cases."""
    return test_id.endswith(ending) or (test_id.endswith("]") and f"{ending}[" in test_id)
