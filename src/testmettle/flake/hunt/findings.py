"""From a diagnosis to a finding with its command, and from an earlier finding back to its conditions."""

import math
import os
import shlex
from collections.abc import Mapping, Sequence

from testmettle.flake.hunt.diagnosing import Diagnosis
from testmettle.flake.hunt.runs import Runner
from testmettle.flake.hunt.suite import Conditions, Suite
from testmettle.model.findings import VARIABLES, Finding
from testmettle.model.wording import shell_line

MISSED = 0.001  # The chance that a loop, or a replay, sees no failure of a test that still fails at its rate.
MOST_REPLAYS = 1000


def finding_of(diagnosis: Diagnosis, runner: Runner, python: str, usual: dict[str, str]) -> Finding:
    """`usual` has the variables that every run had, unless it was given others."""
    tests, failing, passing = runner.suite.tests, diagnosis.failing, diagnosis.passing
    variables = usual | dict(failing.variables)
    words = [python, "-m", "pytest", *runner.arguments([*failing.after, diagnosis.test, *failing.imports])]
    times = runs_to_see_it(diagnosis.failures, diagnosis.runs)
    command = (_for_cmd if os.name == "nt" else _for_sh)(words, variables, times)
    is_order, is_polluted = diagnosis.cause == "order", bool(failing.after or failing.imports)
    culpable = failing if is_polluted else passing
    culprits = [*(tests[test].file for test in culpable.imports), *(tests[test].id for test in culpable.after)]
    varied = VARIABLES.get(diagnosis.cause, "")
    return Finding(
        test=tests[diagnosis.test].id,
        cause=diagnosis.cause,
        command=command,
        culprits=tuple(culprits) if is_order else (),
        relation=("polluted_by" if is_polluted else "needs") if is_order else None,
        passes_with=dict(passing.variables).get(varied),
        fails_with=dict(failing.variables).get(varied),
        runs=diagnosis.runs,
        failures=diagnosis.failures,
        message=diagnosis.message,
        after=tuple(tests[test].id for test in failing.after),
        imports=tuple(tests[test].id for test in failing.imports),
        environment=tuple(variables.items()),
        route="process" if failing.plain else "warm",
    )


def _for_sh(words: Sequence[str], variables: Mapping[str, str], times: int) -> str:
    command = " ".join([*(f"{name}={shlex.quote(value)}" for name, value in variables.items()), shell_line(*words)])
    return f"(for i in $(seq {times}); do {command} || exit; done)" if times > 1 else command


def _for_cmd(words: Sequence[str], variables: Mapping[str, str], times: int) -> str:
    """Its loop runs to the end: `exit` would close the user's window."""
    command = shell_line(*words).replace("%", '"^%"')  # Such a word is in quotes, where nothing can escape it.
    command = f"(for /l %i in (1,1,{times}) do @{command})" if times > 1 else command
    before = (f'set "{name}={value}"' for name, value in variables.items())
    return " & ".join([*before, command, *(f'set "{name}="' for name in variables)])


def runs_to_see_it(failures: int, runs: int) -> int:
    if failures == runs:
        return 1
    rate = max(failures - math.sqrt(failures), failures / 2) / runs  # The rate was measured, and may be lower.
    return min(math.ceil(math.log(MISSED) / math.log(1 - rate)), MOST_REPLAYS)


def conditions_of(finding: Finding, suite: Suite, usual: dict[str, str]) -> Conditions:
    """As far as its culprits still exist."""
    places = {test.id: place for place, test in enumerate(suite.tests)}
    return Conditions(
        after=tuple(places[test] for test in finding.after if test in places),
        variables=tuple(pair for pair in finding.environment if pair not in usual.items()),
        plain=finding.route == "process",
        imports=tuple(places[test] for test in finding.imports if test in places),
    )
