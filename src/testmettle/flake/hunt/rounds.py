"""The orders, hash seeds and time zones that a hunt tries. Pure, but for a look at which zones the system knows."""

import os
import random
from collections import defaultdict
from collections.abc import Collection, Sequence

from testmettle.flake.hunt.suite import HASH_SEED, TIMEZONE, Suite, Variables

# The extremes first: at any moment, one of the two has another date than UTC. Each has a spelling that needs no files,
# with the names of three letters that Windows asks for.
ZONES = {
    "Pacific/Kiritimati": "LIN-14",
    "Etc/GMT+12": "AOE12",
    "UTC": "UTC0",
    "America/New_York": "EST5EDT,M3.2.0,M11.1.0",
    "Asia/Kolkata": "IST-5:30",
    "Europe/Berlin": "CET-1CED,M3.5.0,M10.5.0/3",
    "Australia/Sydney": "AES-10AED,M10.1.0,M4.1.0/3",
    "America/Los_Angeles": "PST8PDT,M3.2.0,M11.1.0",
    "Asia/Tokyo": "JST-9",
    "Europe/London": "GMT0BST,M3.5.0/1,M10.5.0",
}


def zones() -> list[str]:
    """The C library takes a name that it does not know for UTC, and says nothing."""
    if os.name == "nt":
        return list(ZONES.values())
    folder = os.environ.get("TZDIR") or "/usr/share/zoneinfo"
    return [name if os.path.exists(os.path.join(folder, name)) else rule for name, rule in ZONES.items()]


def usual_zones() -> list[str]:
    """Values of TZ that may be the same as leaving it alone, likeliest first."""
    local = os.path.realpath("/etc/localtime").partition("/zoneinfo/")[2]
    return list(dict.fromkeys(filter(None, [os.environ.get(TIMEZONE), local.removeprefix("Etc/"), "UTC", *zones()])))


def variables(number: int, pinned: Collection[str]) -> Variables:
    """For a round, counted from 0. What the project's settings fix is left alone."""
    names = zones()
    chosen = ((HASH_SEED, str(number + 2)), (TIMEZONE, names[number % len(names)]))
    return tuple(pair for pair in chosen if pair[0] not in pinned)


def shuffled(suite: Suite, tests: Sequence[int], seed: int) -> list[int]:
    """Files and classes stay together, or their fixtures would be set up again for every test."""
    chance = random.Random(seed)
    ranks: defaultdict[str, float] = defaultdict(chance.random)

    def rank(place: int) -> tuple[float, ...]:
        scopes = suite.tests[place].id.partition("[")[0].split("::")[:-1]
        return (*(ranks["::".join(scopes[: depth + 1])] for depth in range(len(scopes))), chance.random())

    return sorted(tests, key=rank)
