"""Takes a shortcut past a run of the whole suite only while it pays, by the times that this run has measured."""

from collections.abc import Sequence
from typing import Literal

from .trials import Trial, TrialRequest

Shortcut = Literal["guess", "compare"]
"""For code that runs at import: trying a few likely killers first, and comparing what the imports leave."""
SHORTCUTS: tuple[Shortcut, ...] = ("guess", "compare")

# A shortcut may lose this many runs of the suite, or seconds, before it is dropped. No more than that is saved up,
# since what pays in one file may not in the next.
CREDIT_RUNS, CREDIT_SECONDS = 3, 2.0
# Each mutation adds this share of a run, so a dropped shortcut is tried again now and then.
ALLOWANCE = 0.04
# If so many mutations have done without the whole suite, it is run to see what it really costs.
MOST_UNTIMED = 30


class Shortcuts:
    def __init__(self, suite_seconds: float) -> None:
        """`suite_seconds` stands for a trial of the whole suite, until one has been timed."""
        self._suite_seconds, self._is_timed, self._mutations = suite_seconds, False, 0
        self._balances = dict.fromkeys(SHORTCUTS, self._credit)

    @property
    def _credit(self) -> float:
        return max(CREDIT_RUNS * self._suite_seconds, CREDIT_SECONDS)

    @property
    def paying(self) -> frozenset[Shortcut]:
        return frozenset(shortcut for shortcut, balance in self._balances.items() if balance > 0)

    @property
    def wants_suite_timed(self) -> bool:
        return self._mutations >= MOST_UNTIMED and not self._is_timed

    def time_suite(self, trial: Trial) -> None:
        """Take in a trial of the whole suite. One that failed has stopped early."""
        self._mutations = 0
        if trial.is_clean:
            self._suite_seconds, self._is_timed = trial.runtime, True

    def learn(self, steps: Sequence[tuple[TrialRequest, Trial]]) -> None:
        """Take in all the trials of one mutation that runs at import."""
        used: dict[Shortcut, float] = {}
        last: Shortcut | None = None
        for request, trial in steps:
            if request.tests is None:
                last = None
                self.time_suite(trial)
            elif last := _shortcut_of(request, has_compared="compare" in used):
                used[last] = used.get(last, 0) + trial.runtime
        if not used and not any(request.tests is None for request, _ in steps):
            return  # A hint has killed it, before any of this came into question.
        self._mutations += 1
        for shortcut, balance in self._balances.items():
            gain = (ALLOWANCE + (shortcut == last)) * self._suite_seconds - used.get(shortcut, 0)
            self._balances[shortcut] = max(min(balance + gain, self._credit), -self._credit)


def _shortcut_of(request: TrialRequest, has_compared: bool) -> Shortcut | None:
    """Say which shortcut a trial is part of. The tests that a comparison has chosen are part of that."""
    if request.runner == "fresh import" and request.is_guess and not request.is_alone:
        return "guess"
    return "compare" if request.compares or has_compared else None
