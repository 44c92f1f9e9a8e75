"""One test's stay in quarantine, and which tests and failures it covers."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from functools import cached_property
from typing import Literal

from testmettle.model.test_ids import is_node, node_ending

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

    def stage(self, today: date) -> Stage:
        days = (self.expires - today).days
        return "expired" if days < 0 else "expiring" if days <= WARNING_DAYS else "active"

    @cached_property
    def _ending(self) -> str | None:
        return node_ending(self.test) if is_node_id(self.test) else None

    def names(self, test_id: str) -> bool:
        """Whether it is about this test of a report or a history. A node id without parameters is all its cases."""
        if test_id == self.test or self._ending is None:
            return test_id == self.test
        return test_id.endswith(self._ending) or (test_id.endswith("]") and f"{self._ending}[" in test_id)

    def names_node(self, node_id: str) -> bool:
        """Whether it is about this pytest test."""
        return self.names(node_ending(node_id)) or is_node(self.test, node_id)

    def applies_in(self, labels: Mapping[str, str]) -> bool:
        return self.context.items() <= labels.items()

    def expects(self, messages: Iterable[str]) -> bool:
        return self.pattern is None or all(re.search(self.pattern, message) for message in messages)


def today() -> date:
    return datetime.now(timezone.utc).date()


def is_node_id(name: str) -> bool:
    """Tell whether a name starts with a file's, as a node id does. So may a suite's, which is harmless."""
    return bool(re.match(r"[^:]*\.\w+::.", name))
