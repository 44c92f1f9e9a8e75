"""What a run says when its budget ended before its mutations did."""

import math
from collections.abc import Iterator

from testmettle.report.text import counted
from testmettle.session.sampling import Estimate


def estimate_lines(estimate: Estimate, fail_under: float | None) -> Iterator[str]:
    low, high = math.floor(estimate.low * 10) / 10, math.ceil(round(estimate.high * 10, 6)) / 10
    yield (
        f"Estimated score: {estimate.score:.1f}% (95% interval {low:.1f}% to {high:.1f}%), from a sample of "
        f"{counted(estimate.drawn, 'mutation')}. The budget left {estimate.untried:,} untried."
    )
    if fail_under is None:
        yield "Only the mutations that were tried decide the exit status."
    elif estimate.low < fail_under <= estimate.high:
        yield f"The estimate decides `--fail-under`, but {fail_under:g}% is inside its interval: raise the budget."
    else:
        yield "The estimate decides `--fail-under`."
