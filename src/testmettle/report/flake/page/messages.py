"""The flake page's failure messages, grouped into kinds across all tests."""

from collections import defaultdict
from collections.abc import Mapping

from testmettle.flake.history import AttemptsByColumn
from testmettle.flake.model import FAILED
from testmettle.flake.status.measures import kind_of
from testmettle.mutation.identity import short_id
from testmettle.report.pages.budget import shortened
from testmettle.report.pages.numbering import Numbering

# A test whose every message differs would otherwise fill the page.
KINDS_PER_TEST = 10
TEXTS_PER_KIND = 20  # Of one test. Its older failures are counted, and shown as being like these.
_CHARACTERS = 8_000_000  # For all messages together, so that the page still opens at once.


class Messages:
    def __init__(self, places: Mapping[int | None, int]) -> None:
        """`places` gives the page's column for each of the history's."""
        self._places = places
        self._texts = Numbering[str]()
        self._uses: defaultdict[str, list[tuple[int, list[int], list[int]]]] = defaultdict(list)

    def add(self, test: int, attempts: AttemptsByColumn) -> int:
        """Add a test's failed attempts, and return how many rare kinds were left out."""
        kinds: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        known: dict[str, str] = {}
        for number in sorted(attempts):
            for message in (one.message for one in attempts[number] if one.outcome == FAILED and one.message):
                kind = known.get(message) or known.setdefault(message, kind_of(message))
                kinds[kind].append((self._places[number], message))
        commonest = sorted(kinds, key=lambda kind: -len(kinds[kind]))
        for kind in commonest[:KINDS_PER_TEST]:
            places = [place for place, _ in kinds[kind]]
            texts = [self._texts[message] for _, message in kinds[kind][-TEXTS_PER_KIND:]]
            self._uses[kind].append((test, places, texts))
        return len(commonest[KINDS_PER_TEST:])

    def part(self) -> dict[str, object]:
        """A kind's id follows from its words, so a link to it holds when the page is made again."""
        return {
            "texts": shortened(list(self._texts), _CHARACTERS),
            "kinds": [{"id": short_id(kind), "uses": uses} for kind, uses in self._uses.items()],
        }
