"""Tells whether a mutation is what makes a suspect fail. Pure, but for the coin."""

import math
import secrets
from collections.abc import Callable

from testmettle.model.flaky import Control
from testmettle.model.trials import TestId

# For a test that ignores the mutation, a coin decides which run of a pair gets a lone failure. So whatever its rate
# or rhythm, each telling pair halves the chance of a false kill. Two more allow for a mutation's several tries.
TELLING_PAIRS = 22
PATIENCE = 5
HOPELESS_AFTER = 30


def pairs_needed(suspects: int) -> int:
    """To keep a false kill under 1 in a million per mutation."""
    return TELLING_PAIRS + math.ceil(math.log2(max(suspects, 1)))


def confirm(test: TestId, fails: Callable[[bool], bool], needed: int) -> Control:
    """`fails` runs the test, with the mutation or without. A single pass with it ends the matter."""
    runs, failures = {True: 0, False: 0}, {True: 0, False: 0}
    while runs[True] == failures[True] and runs[True] < needed * PATIENCE:
        telling = runs[False] - failures[False]
        if telling == needed or (not telling and runs[False] == HOPELESS_AFTER):
            break
        for mutated in (first := bool(secrets.randbits(1)), not first):
            if runs[True] == failures[True]:
                runs[mutated] += 1
                failures[mutated] += fails(mutated)
    confirmed = runs[True] == failures[True] and runs[False] - failures[False] == needed
    return Control(test, runs[True], failures[True], runs[False], failures[False], confirmed)
