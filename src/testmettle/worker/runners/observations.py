"""Works out what a trial shows, by comparing the records of its tests with the baseline's. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ... import protocol
from ...model.baseline import ENDING, STARTUP, Baseline, Effect, Record
from ...model.trials import Exceeded, HarnessError, TestId, Trial, TrialRequest
from ..board import NO_STEP
from ..probes import MUTANT_SITE
from .supervising import Watch

NO_EFFECT = Effect()


@dataclass
class Observation:
    """All that was seen of one trial."""

    order: Sequence[int | None] = ()  # The place in the baseline of each test that was to run.
    ids: Mapping[int, TestId] = field(default_factory=dict)  # By step, where they may not be the baseline's.
    steps: Sequence[protocol.RunStep] = ()
    left_out: set[int] = field(default_factory=set)
    has_new_cases: bool = False  # The mutation gave a test more cases, and they were not run.
    has_probes: bool = True
    counts_calls: bool = False
    is_lightened: bool = False
    expected: Mapping[int, Effect | None] = field(default_factory=dict)  # Where this runner's are not the baseline's.
    changed_files: set[str] = field(default_factory=set)
    collection: protocol.Collection | None = None
    records: list[Record] = field(default_factory=list)
    failing: dict[str, protocol.Failing] = field(default_factory=dict)
    step: int = NO_STEP
    status: int | None = 0
    is_finished: bool = False
    exceeded: Exceeded | None = None
    limit: float | None = None
    error: HarnessError | None = None
    refusal: str = ""
    runtime: float = 0.0
    log: str = ""

    def add(self, watch: Watch, answer: Any, status: int | None) -> None:
        """Take in the outcome of one request."""
        self.records += watch.records
        self.failing |= watch.failing
        self.error = self.error or watch.error
        self.is_finished = answer is not None or any(record.key == ENDING for record in watch.records)
        if isinstance(answer, protocol.Ran):
            self.records += answer.records
            self.refusal = answer.refusal
        elif isinstance(answer, protocol.Collection):
            self.collection = answer
            self.records += answer.records
        elif isinstance(answer, protocol.Finished):
            self.status = answer.status
            self.records.append(answer.record)
        elif answer is None:
            self.status, self.step = status, watch.step
        if watch.exceeded:
            self.exceeded, self.limit, self.step = watch.exceeded, watch.limit, watch.step

    @property
    def tests(self) -> list[Record]:
        """The records of the steps that ended, in their order."""
        return [record for record in self.records if record.kind == "test"]


def trial_from(
    baseline: Baseline, request: TrialRequest, sites: frozenset[int], seen: Observation, blank: Trial
) -> Trial:
    """`sites` are those that a mutation has replaced. `blank` has the trial's route and worker."""
    trial = replace(blank, status=seen.status, finished=seen.is_finished, runtime=seen.runtime, log=seen.log)
    trial = replace(trial, was_lightened=True) if seen.is_lightened else trial
    if seen.error or seen.refusal:
        return replace(trial, error=seen.error, refusal=seen.refusal)
    is_swapped_in = trial.route == "warm"
    if is_swapped_in and any(not sites.isdisjoint(record.site_numbers) for record in seen.records):
        return replace(trial, refusal="something holds the original code")
    trial = _with_failure(baseline, request, seen, trial)
    return _with_evidence(baseline, request, sites, seen, trial)


def _with_failure(baseline: Baseline, request: TrialRequest, seen: Observation, trial: Trial) -> Trial:
    for record in seen.records:
        if record.kind == "collector" and record.key not in baseline.left_out:
            return _failed(trial, None, record.key or "collection", record.message)

    tests, tolerated = seen.tests, list[int]()
    trial = replace(trial, started=max(len(tests), seen.step + 1))
    for step, record in enumerate(tests):
        place = seen.order[step]
        if seen.exceeded and step == seen.step:  # It was aborted, which is no failure of its own.
            break
        is_skipped_anew = record.outcome == "skipped" and _passes_unmutated(baseline, place) and not request.is_mutated
        if record.outcome != "failed" and not is_skipped_anew:
            continue
        if not seen.steps[step].is_tolerated:
            trial = replace(trial, tolerated=tuple(tolerated))
            return _failed(trial, place, _id_of(baseline, seen, step), record.message or "It is skipped.")
        tolerated += [] if place is None else [place]

    trial = replace(trial, tolerated=tuple(tolerated), exceeded=seen.exceeded, limit=seen.limit)
    if seen.step == NO_STEP or seen.step >= len(seen.steps):
        return trial
    last, was_aborted = seen.steps[seen.step], seen.step < len(tests)
    failing = None if was_aborted or last.is_tolerated else seen.failing.get(last.key)
    if failing and "Aborted" not in failing.message:  # It failed, and then its teardown hung or crashed.
        return _failed(trial, seen.order[seen.step], _id_of(baseline, seen, seen.step), failing.message)
    return replace(trial, killer=seen.order[seen.step], status=None if was_aborted else trial.status)


def _failed(trial: Trial, killer: int | None, test: TestId, message: str) -> Trial:
    return replace(trial, status=trial.status or 1, failed=(test,), killer=killer, output=f"FAILED {test}\n{message}\n")


def _passes_unmutated(baseline: Baseline, place: int | None) -> bool:
    return place is not None and baseline.tests[place].record.outcome == "passed"


def _id_of(baseline: Baseline, seen: Observation, step: int) -> TestId:
    place = seen.order[step]
    return seen.ids.get(step) or ("" if place is None else baseline.tests[place].case.id)


def _with_evidence(
    baseline: Baseline, request: TrialRequest, sites: frozenset[int], seen: Observation, trial: Trial
) -> Trial:
    """Add what the tests really ran, and what they left behind."""
    requested, left_out = set(request.tests or ()), set(seen.left_out)
    cleared, strays, written = [], set[int](), set[str]()
    differs = spills = False
    for place, record in zip(seen.order, seen.tests, strict=False):
        if place is None:
            strays.update(record.site_numbers)
            continue
        test = baseline.tests[place]
        usual = test.record
        if test.uses_files:
            records = (usual, *(baseline.fixtures[key] for key in usual.fixtures))
            written.update(path for one in records for path in one.noted("wrote"))
        if record.sites != usual.sites:
            strays.update(set(record.site_numbers).difference(usual.site_numbers))
        if place not in requested:
            continue
        effect, expected = record.effect or NO_EFFECT, seen.expected.get(place, usual.effect) or NO_EFFECT
        spills |= not effect.cells <= expected.cells
        if record.outcome == "failed" or place == trial.killer:
            continue
        is_as_expected = effect == expected and bool(effect.digest or not effect.cells)
        differs |= not (is_as_expected or request.is_guess) or record.warnings > usual.warnings
        differs |= bool(record.notes or usual.notes) and {*record.noted("leaves")} != {*usual.noted("leaves")}
        should_call = (
            seen.counts_calls and not (test.starts_programs or test.opens) and not sites.isdisjoint(usual.site_numbers)
        )
        if should_call and MUTANT_SITE not in record.site_numbers[:1]:
            left_out.add(place)
        else:
            cleared.append(place)

    for record in seen.records:
        if record.kind in ("fixture", "outside"):
            known = {STARTUP: baseline.startup, ENDING: baseline.ending}.get(record.key) or baseline.fixtures.get(
                record.key
            )
            strays.update(set(record.site_numbers).difference(known.site_numbers if known else ()))
            has_new_effect = record.kind == "fixture" and bool(record.effect) and not (known and known.effect)
            has_new_effect |= record.kind == "fixture" and _leaves_files(record) and not _leaves_files(known)
            differs, spills = differs or has_new_effect, spills or has_new_effect
    differs |= seen.has_new_cases
    has_new_files = any(not _is_explained(path, written) for path in seen.changed_files)
    return replace(
        trial,
        cleared=tuple(cleared),
        left_out=tuple(sorted(left_out)),
        leaves_other_state=request.is_mutated and (differs or (has_new_files and bool(cleared))),
        pollutes=request.is_mutated and (spills or has_new_files),
        sites=frozenset(strays - {MUTANT_SITE}) if seen.has_probes else None,
    )


def _leaves_files(record: Record | None) -> bool:
    return record is not None and any(record.noted("leaves"))


def _is_explained(path: str, written: set[str]) -> bool:
    """Say whether the unmutated tests write this file too, or the folder that it is in, or a file in this folder."""
    return any(f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/") for other in written)
