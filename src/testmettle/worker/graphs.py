"""The state that the imports leave, as a graph: where two differ, and which tests can tell. Pure."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

Part = int | str | tuple[str]
"""The number of a node; a string; or any other plain value, by its text."""
Node = tuple[int, object, tuple[Part, ...]]
"""A kind, all that is known of the object itself, and what it holds. A mapping holds keys and values, alternately."""
Graph = Sequence[Node]
"""Its first node holds all that is used from outside: the project's modules, and what libraries were given."""

MODULE, CLASS, TABLE, LIST, VALUE, OBJECT, VAGUE = range(7)
"""A table is a `dict`. A list is a `list` or a closure's cell. A value is a `tuple` or a `frozenset`, whose identity
does not count. A vague object may hold something that cannot be seen."""
MAPPINGS = (MODULE, CLASS, TABLE)

Slot = tuple[int, int]
"""A node, and the place of one of its entries, or one of these:"""
ALL = -1  # As a read: going through it. As a difference: the order of its entries.
ABSENT = -2  # As a read: a key that is not there, or its size. As a difference: more or fewer keys.
WHOLE = -3  # As a difference: whoever gets hold of it can tell.
KEPT = -4  # As a read: something holds on to it afterwards. As a difference: it has no counterpart.
ANYTHING: Slot = (0, ALL)
"""As a read: one that cannot be followed."""


def differences(usual: Graph, other: Graph) -> set[Slot]:
    """Find the slots of the usual graph that hold something else in the other."""
    return _Comparison(usual, other).differences()


def vague_slots(graph: Graph) -> set[Slot]:
    return {(number, WHOLE) for number, node in enumerate(graph) if node[0] == VAGUE}


class _Comparison:
    """Walks two graphs in step. Each object has at most one counterpart, so that sharing is compared too."""

    def __init__(self, usual: Graph, other: Graph) -> None:
        self._usual, self._other = usual, other
        self._counterparts, self._taken = {0: 0}, {0}
        self._values: set[tuple[int, int]] = set()
        self._pending = deque([(0, 0)])

    def differences(self) -> set[Slot]:
        found: set[Slot] = set()
        while self._pending:
            number, counterpart = self._pending.popleft()
            (kind, _, parts), others = self._usual[number], self._other[counterpart][2]
            if kind in MAPPINGS:
                found.update((number, place) for place in self._differing_entries(parts, others))
            elif not all([*map(self._match, parts, others), len(parts) == len(others)]):
                found.add((number, WHOLE))
        if found:
            paired = {*self._counterparts, *(number for number, _ in self._values)}
            found.update((number, KEPT) for number in range(len(self._usual)) if number not in paired)
        return found

    def _match(self, part: Part, other: Part) -> bool:
        """Say whether two parts agree as far as can be told now, and have what they hold compared later."""
        if type(part) is not int or type(other) is not int:
            return part == other
        if part in self._counterparts:
            return self._counterparts[part] == other
        node, other_node = self._usual[part], self._other[other]
        if node[0] != other_node[0] or node[1] != other_node[1] or other in self._taken:
            return False
        if node[0] != VALUE:
            self._counterparts[part] = other
            self._taken.add(other)
        elif (part, other) in self._values:
            return True
        else:
            self._values.add((part, other))
        self._pending.append((part, other))
        return True

    def _differing_entries(self, parts: Sequence[Part], others: Sequence[Part]) -> Iterator[int]:
        keys, other_keys = labels(self._usual, parts[::2]), labels(self._other, others[::2])
        if keys != other_keys:
            yield ALL if len(keys) == len(other_keys) and set(keys) == set(other_keys) else ABSENT
        if not set(other_keys) <= set(keys):
            yield WHOLE
        places = {key: 2 * place for place, key in enumerate(other_keys)}
        for place, key in enumerate(keys):
            at = places.get(key)
            if at is None or not all(map(self._match, parts[2 * place : 2 * place + 2], others[at : at + 2])):
                yield place


def labels(graph: Graph, keys: Sequence[Part]) -> Sequence[object]:
    """Tell a mapping's keys apart in a way that holds in both graphs."""
    if int not in set(map(type, keys)):
        return keys
    seen: Counter[object] = Counter()
    found = []
    for key in keys:
        label = graph[key][1] if type(key) is int else key
        seen[label] += 1
        found.append((label, seen[label]))
    return found


def holders_in(graph: Graph) -> dict[int, list[Slot]]:
    """Give the slots that hold each node."""
    holders = defaultdict(list)
    for number, (kind, _, parts) in enumerate(graph):
        for place, part in enumerate(parts):
            if type(part) is int:
                holders[part].append((number, place // 2 if kind in MAPPINGS else WHOLE))
    return holders


def paths_to(graph: Graph, slots: Iterable[Slot]) -> list[str]:
    """Name each slot by the shortest way to it, for the debug log."""
    holders, paths = holders_in(graph), []
    for number, place in slots:
        steps = [f"<{place}>"] if place < 0 else []
        while number:
            kind, head, parts = graph[number]
            steps.append(f"{head}[{parts[2 * place]}]" if kind in MAPPINGS and place >= 0 else str(head))
            number, place = min(holders[number])
        paths.append(" ".join(reversed(steps)))
    return paths


def watchable(graph: Graph) -> set[int]:
    """Find the mappings whose every read can be seen. C code goes straight into a table that an object holds."""
    holders = holders_in(graph)
    return {
        number
        for number, (kind, _, _) in enumerate(graph)
        if kind in (MODULE, CLASS)
        or (kind == TABLE and all(graph[holder][0] < OBJECT for holder, _ in holders[number]))
    }


class Readers:
    """Who reads which slot. Sets of tests are the bits of a number."""

    def __init__(self, graph: Graph, reads: Mapping[Slot, int], everyone: int) -> None:
        self._graph, self._reads, self._everyone = graph, reads, everyone
        self._holders, self._watched = holders_in(graph), watchable(graph)
        self._unseen: dict[int, int] = {}

    def of(self, slots: Iterable[Slot]) -> int:
        """Give the tests that can tell that these slots differ."""
        tests, wholes = 0, set()
        for number, place in slots:
            tests |= self._read(*ANYTHING)
            if place == KEPT:
                tests |= self._read(number, KEPT)
            elif self._shows_to_holders(number, place):
                wholes.add(number)
                tests |= self._users.get(number, 0)
            else:
                tests |= self._of_entry(number, ABSENT if place == WHOLE else place)
        return tests | self._getting_hold_of(wholes)

    def _shows_to_holders(self, number: int, place: int) -> bool:
        kind, _, parts = self._graph[number]
        if number not in self._watched:
            return True
        if place == WHOLE:  # It has a new key. Only in a table can the search for one be seen.
            return kind != TABLE
        # The interpreter copies a class's special attributes, and then does without looking them up.
        return kind == CLASS and place >= 0 and str(parts[2 * place]).startswith("__")

    def _of_entry(self, number: int, place: int) -> int:
        in_order = self._read(number, ABSENT) if place == ALL and self._graph[number][0] != TABLE else 0
        return self._read(number, place) | self._read(number, ALL) | in_order | self._unseen_users(number)

    def _getting_hold_of(self, numbers: Collection[int]) -> int:
        """Follow objects up to the nearest slots that are watched."""
        tests, seen, pending = 0, set(numbers), list(numbers)
        while pending:
            if not (number := pending.pop()):
                return self._everyone
            tests |= self._read(number, KEPT)
            for holder, place in self._holders[number]:
                if not self._shows_to_holders(holder, place):
                    tests |= self._of_entry(holder, place)
                elif holder not in seen:
                    seen.add(holder)
                    pending.append(holder)
        return tests

    def _unseen_users(self, number: int) -> int:
        """Give the tests that fetch a table and are not seen to use it. They may have handed it to C code."""
        if self._graph[number][0] != TABLE:
            return 0
        if number not in self._unseen:
            self._unseen[number] = 0  # It may hold itself.
            fetching = 0
            for holder, place in self._holders[number]:
                if self._shows_to_holders(holder, place):
                    fetching |= self._getting_hold_of([holder])
                elif self._graph[holder][0] == TABLE:
                    fetching |= self._of_entry(holder, place)
                else:  # Going through a namespace is no sign of interest in any one name.
                    fetching |= self._read(holder, place)
            self._unseen[number] = fetching & ~self._users.get(number, 0)
        return self._unseen[number]

    def _read(self, number: int, place: int) -> int:
        return self._reads.get((number, place), 0)

    @cached_property
    def _users(self) -> dict[int, int]:
        users: defaultdict[int, int] = defaultdict(int)
        for (number, place), tests in self._reads.items():
            users[number] |= 0 if place == KEPT else tests
        return users


def slots_in(text: str) -> Iterator[Slot]:
    numbers = list(map(int, text.split()))
    return zip(numbers[::2], numbers[1::2], strict=True)


def text_of(slots: Iterable[Slot]) -> str:
    return " ".join([f"{number} {place}" for number, place in slots])
