"""A test in which a mutated expression never takes another value runs just as it does unmutated."""

from dataclasses import dataclass, replace

from .baseline import Baseline
from .plan import Plan


@dataclass(frozen=True)
class Infection:
    """What an unmutated run has shown of a mutation that makes no difference outside the tests."""

    spared: int  # The tests in which it makes none either, as the bits of a number.
    sites: frozenset[int] = frozenset()  # One of each function that the mutated expression calls.


def without_spared(plan: Plan, infection: Infection, baseline: Baseline) -> Plan:
    """Give the plan for only the tests that may notice. It keeps at least one, so that a survivor has really run."""
    ordinary = plan.after_import if plan.runs_at_import else plan
    if not ordinary or not ordinary.tests or ordinary.runner == "subprocess":
        return plan
    if tests := tuple(test for test in ordinary.tests if not infection.spared >> test & 1):
        return replace(ordinary, tests=tests)
    quickest = min(ordinary.tests, key=lambda test: baseline.tests[test].wall)
    return replace(ordinary, tests=(quickest,), needs_whole_suite=False)
