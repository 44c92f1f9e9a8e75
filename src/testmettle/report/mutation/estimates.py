"""What is said of a session whose budget ended before its mutations did."""

import math

from testmettle.model.wording import counted
from testmettle.results.sampling import Estimate


def estimate_basis(estimate: Estimate) -> str:
    """Say what an estimated score rests on, with its interval rounded outwards."""
    low, high = math.floor(estimate.low * 10) / 10, math.ceil(round(estimate.high * 10, 6)) / 10
    return (
        f"(95% interval {low:.1f}% to {high:.1f}%), from a sample of {counted(estimate.drawn, 'mutation')}. "
        f"The budget left {estimate.untried:,} untried."
    )


def what_decides(estimate: Estimate, fail_under: float | None) -> str:
    if fail_under is None:
        return "Only the mutations that were tried decide the exit status."
    if estimate.low < fail_under <= estimate.high:
        return f"The estimate decides `--fail-under`, but {fail_under:g}% is inside its interval: raise the budget."
    return "The estimate decides `--fail-under`."
