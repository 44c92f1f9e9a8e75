"""Where a test passed and failed on the same code."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from testmettle.flake.history import Column
from testmettle.flake.model import EVER_PASSED, PASSED, WENT_BOTH_WAYS, Context

Result = tuple[Column, int]  # With its outcome, which is never a skip.
Place = tuple[str | None, int]  # A commit in a context.


@dataclass(frozen=True)
class Disagreement:
    """Both columns are the same one when the test went both ways within a run."""

    failed: Column
    passed: Column


@dataclass
class Disagreements:
    proofs: list[Disagreement] = field(default_factory=list)
    # Between jobs that may differ in an unknown way.
    unlabelled: dict[Place, Disagreement] = field(default_factory=dict)


def find_disagreements(results: Sequence[Result], contexts: Mapping[int, Context]) -> Disagreements:
    """Find where a test passed and failed on one commit in one context."""
    found = Disagreements()
    places: dict[Place, list[Result]] = {}
    for column, outcome in results:
        if outcome != PASSED and not column.outage:
            if outcome in WENT_BOTH_WAYS:
                found.proofs.append(Disagreement(column, column))
            elif column.commit:
                places[column.commit, column.context] = []
    commits = {commit for commit, _ in places}
    for result in results:
        if result[0].commit in commits and (place := (result[0].commit, result[0].context)) in places:
            places[place].append(result)
    for place, at_place in places.items():
        usable = [(column, outcome) for column, outcome in at_place if outcome in EVER_PASSED or not column.outage]
        if disagreements := _disagreements(usable):
            proofs = _between_reruns(usable, is_labelled=bool(contexts[place[1]].readable))
            proofs = proofs or [pair for pair in disagreements if pair.passed.is_rerun_of(pair.failed)]
            found.proofs += proofs
            if not proofs:
                found.unlabelled[place] = disagreements[-1]
    found.proofs.sort(key=lambda proof: proof.failed.run.happened_at)
    return found


def _between_reruns(results: list[Result], is_labelled: bool) -> list[Disagreement]:
    """Pair failures with passes of runs known to be alike.

    Without labels, only runs of one job are. Runs that started together never are.
    """
    jobs: defaultdict[str | None, defaultdict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for column, outcome in results:
        run = column.run
        jobs[None if is_labelled else run.job][run.execution or run.key].append((column, outcome))
    proofs = []
    for executions in jobs.values():
        if not any(map(_disagreements, executions.values())):
            proofs += _disagreements([result for execution in executions.values() for result in execution])
    return proofs


def _disagreements(results: list[Result]) -> list[Disagreement]:
    passed = next((column for column, outcome in reversed(results) if outcome in EVER_PASSED), None)
    return [Disagreement(column, passed) for column, outcome in results if passed and outcome not in EVER_PASSED]
