"""The flake page's failure messages, grouped across all tests."""

from collections import defaultdict
from collections.abc import Mapping

from testmettle.flake.history import AttemptsByColumn
from testmettle.flake.model import FAILED
from testmettle.flake.status.measures import kind_of
from testmettle.report.pages.budget import shortened

KINDS_PER_TEST = 10  # A test whose every message differs would otherwise fill the page.
_CHARACTERS = 8_000_000  # For all messages together, so that the page still opens at once.


class Messages:
    def __init__(self, places: Mapping[int | None, int]) -> None:
        """`places` gives the page's column for each of the history's."""
        self._places = places
        self._latest: dict[str, tuple[int, str]] = {}
        self._uses: defaultdict[str, list[tuple[int, list[int]]]] = defaultdict(list)

    def add(self, test: int, attempts: AttemptsByColumn) -> int:
        """Add a test's messages, and return how many rare kinds were left out."""
        kinds: defaultdict[str, dict[int, str]] = defaultdict(dict)
        known: dict[str, str] = {}
        for number in sorted(attempts):
            for message in (one.message for one in attempts[number] if one.outcome == FAILED and one.message):
                kind = known.get(message) or known.setdefault(message, kind_of(message))
                kinds[kind][self._places[number]] = message
        commonest = sorted(kinds.items(), key=lambda pair: (-len(pair[1]), -max(pair[1])))
        for kind, by_place in commonest[:KINDS_PER_TEST]:
            self._uses[kind].append((test, sorted(by_place)))
            self._latest[kind] = max(self._latest.get(kind, (-1, "")), max(by_place.items()))
        return len(commonest[KINDS_PER_TEST:])

    def part(self) -> list[dict[str, object]]:
        texts = shortened([self._latest[kind][1] for kind in self._uses], _CHARACTERS)
        return [{"text": text, "uses": uses} for text, uses in zip(texts, self._uses.values(), strict=True)]
