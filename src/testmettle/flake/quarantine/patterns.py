"""Makes the pattern that a flaky test's known failures match, and another failure of it does not. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from testmettle.flake.status.measures import VARYING, kind_of

_LINES = 3  # Jest's first line is the same for every `toBe`. The values follow it.
_LONGEST = 200  # Characters of each message, so that a reviewer can read the pattern.
_MOST_KINDS = 5  # A test that fails in more ways will fail in yet another, so no pattern would hold.
_TELLING = re.compile(r"\d{1,3}")  # A count or a status, unlike a port, an address or a duration with decimals.
_UNIT = re.compile(r" ?(?:ms|s|sec|seconds?)\b")
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")


def pattern_of(messages: Iterable[str]) -> str | None:
    kinds: defaultdict[str, set[str]] = defaultdict(set)
    for message in messages:
        if start := _start_of(message):
            kinds[kind_of(start)].add(start)
    if not 0 < len(kinds) <= _MOST_KINDS:
        return None
    return "|".join(sorted(_covering(sorted(starts)) for starts in kinds.values()))


def _start_of(message: str) -> str:
    """Take the first lines, up to pytest's explanation of the values, which spells out whole objects."""
    lines = [line for line in message.partition("\n + ")[0].split("\n") if line.strip()]
    start = " ".join(" ".join(lines[:_LINES]).split())
    return start if len(start) <= _LONGEST else start[:_LONGEST].rpartition(" ")[0]


def _covering(starts: Sequence[str]) -> str:
    """Spell out the first message, with a wildcard for each number that has varied or is likely to."""
    first, pieces, at = starts[0], [], 0
    values = [VARYING.findall(start) for start in starts]
    for place, found in enumerate(VARYING.finditer(first)):
        is_steady = all(one[place : place + 1] == [found[0]] for one in values)
        is_kept = is_steady and _TELLING.fullmatch(found[0]) and not _UNIT.match(first, found.end())
        pieces += [_literal(first[at : found.start()]), rf"{found[0]}(?!\d)" if is_kept else r"[\w.-]+"]
        at = found.end()
    return "".join([*pieces, _literal(first[at:])])


def _literal(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text).replace(" ", r"\s+")
