"""Names the slots of a graph by the way to them, so that a later run's graph can be asked about them. Pure."""

import hashlib
from collections import deque
from collections.abc import Iterable

from .graphs import KEPT, MAPPINGS, Graph, Slot, labels

# Among a million slots, two share a name once in 40 million graphs.
NAME_BYTES = 8


class SlotNames:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._nodes = {0: bytes(NAME_BYTES)}  # A digest of the first way to each.
        pending = deque([0])
        while pending:
            number = pending.popleft()
            steps = self._steps(number)
            kind, _, parts = graph[number]
            for place, part in enumerate(parts):
                if type(part) is int and part not in self._nodes:
                    step = (steps[place // 2], place % 2) if kind in MAPPINGS else place
                    self._nodes[part] = _digest(self._nodes[number], [step, graph[part][0]])
                    pending.append(part)
        self._numbers = {name: number for number, name in self._nodes.items()}
        self._places: dict[int, dict[bytes, int]] = {}

    def _steps(self, number: int) -> list[object]:
        kind, _, parts = self._graph[number]
        return list(labels(self._graph, parts[::2])) if kind in MAPPINGS else []

    def _entries(self, number: int) -> dict[bytes, int]:
        """Give the place of each of a node's entries, and of each of the slots that stand for all of it."""
        if number not in self._places:
            places = {_digest(b"", place): place for place in range(KEPT, 0)}
            self._places[number] = places | {_digest(b"", [step]): at for at, step in enumerate(self._steps(number))}
        return self._places[number]

    def of(self, slots: Iterable[Slot]) -> bytes:
        return b"".join(
            self._nodes[number] + next(name for name, at in self._entries(number).items() if at == place)
            for number, place in slots
        )

    def find(self, names: bytes) -> set[Slot] | None:
        """Give None if this graph lacks one of them."""
        slots = set()
        for start in range(0, len(names), 2 * NAME_BYTES):
            node, entry = names[start : start + NAME_BYTES], names[start + NAME_BYTES : start + 2 * NAME_BYTES]
            if (number := self._numbers.get(node)) is None or entry not in self._entries(number):
                return None
            slots.add((number, self._entries(number)[entry]))
        return slots


def _digest(way: bytes, step: object) -> bytes:
    return hashlib.blake2b(way + ascii(step).encode(), digest_size=NAME_BYTES).digest()
