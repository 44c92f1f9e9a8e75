"""The little statistics that judging needs."""

from math import exp, lgamma, sqrt

# Before any evidence, a flaky test is thought to fail about one time in six, give or take a lot.
_PRIOR_FAILURES, _PRIOR_PASSES = 2, 10
_Z_95 = 1.96  # Standard deviations that hold 95% of a normal distribution.


def chance_of_passes(count: int, failures: int, passes: int) -> float:
    """Compute the chance that a flaky test with this record passes `count` times in a row."""
    return _chance_of_streak(count, passes + _PRIOR_PASSES, failures + _PRIOR_FAILURES)


def chance_of_failures(count: int, failures: int, passes: int) -> float:
    """Compute the chance that a flaky test with this record fails `count` times in a row."""
    return _chance_of_streak(count, failures + _PRIOR_FAILURES, passes + _PRIOR_PASSES)


def _chance_of_streak(count: int, same: int, other: int) -> float:
    """Compute the beta-binomial chance that all of `count` tries go one way."""
    return exp(lgamma(same + count) - lgamma(same) + lgamma(same + other) - lgamma(same + other + count))


def interval(failures: int, runs: int) -> tuple[float, float]:
    """Compute Wilson's 95% interval for a rate."""
    if not runs:
        return 0.0, 1.0
    rate, weight = failures / runs, _Z_95**2 / runs
    centre, margin = rate + weight / 2, sqrt(weight * (rate * (1 - rate) + weight / 4))
    return max(0.0, (centre - margin) / (1 + weight)), min(1.0, (centre + margin) / (1 + weight))
