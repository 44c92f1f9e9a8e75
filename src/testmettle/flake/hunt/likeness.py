"""Guesses which tests may pollute another: a polluter changes what its victim uses, so both name it. Pure."""

from collections import Counter
from collections.abc import Sequence

from testmettle.flake.hunt.suite import Test

RAREST_SHARE = 0.1  # A word that more of the tests use says nothing.


def most_alike(tests: Sequence[Test], victim: int, count: int) -> list[int]:
    """Those that share the rarest words with it."""
    wanted = set(tests[victim].words)
    shared = {place: wanted.intersection(test.words) for place, test in enumerate(tests) if place != victim}
    users = Counter(word for words in shared.values() for word in words)
    scores = {
        place: sum(1 / users[word] for word in words if users[word] <= RAREST_SHARE * len(tests))
        for place, words in shared.items()
    }
    return sorted((place for place in scores if scores[place]), key=lambda place: -scores[place])[:count]
