"""Joins the sessions of a run's shards, and their journals, into those of one run. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec

from testmettle.model.results import Result
from testmettle.model.trials import TestId
from testmettle.results.diffs import shared_length
from testmettle.results.journal import Details, Entries
from testmettle.results.sampling import Sample
from testmettle.results.schema import CoverageResult, Session, SubjectResult
from testmettle.results.tally import is_evil, is_failed_control, tally, untried, verdict_of


@dataclass(frozen=True, eq=False)
class Part:
    name: str  # Its file, as the user gave it.
    session: Session
    journal: Entries | None

    @property
    def shard(self) -> tuple[tuple[str, int], int] | None:
        """What it shares with the other shards of its run, and its number among them."""
        match self.journal.facts if self.journal else None:
            case {"shard": {"split": str(split), "of": int(of), "number": int(number)}} if 1 <= number <= of < 10**6:
                return (split, of), number
        return None


class Merger:
    """Of two results for one mutation the newer stands, unless it is inconclusive. A failed control always stands."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self._parts = sorted(parts, key=lambda part: part.session.session_id.lower())
        self._subjects: defaultdict[str, list[tuple[Part, SubjectResult]]] = defaultdict(list)
        self._chosen: defaultdict[str, dict[str, tuple[Part, CoverageResult]]] = defaultdict(dict)
        self._job: dict[Part, Part] = {}  # Runs of the same work, such as a CI job and its retry, share their first.
        shards: dict[object, Part] = {}
        for part in self._parts:
            self._job[part] = shards.setdefault(part.shard or part, part)
            for subject in part.session.subject_results:
                self._subjects[subject.identification].append((part, subject))
                for result in subject.coverage_results:
                    self._choose(part, subject, result)
        self.tests = list(dict.fromkeys(test for part in self._parts if part.journal for test in part.journal.tests))
        self._places = {test: place for place, test in enumerate(self.tests)}

    def _choose(self, part: Part, subject: SubjectResult, result: CoverageResult) -> None:
        chosen, name = self._chosen[subject.identification], result.mutation_result.mutation_identification
        if name in chosen:
            holder, earlier = chosen[name]
            if is_evil(result) and holder is not part:
                self._job[part] = self._job[holder]
            if is_failed_control(earlier) or (is_evil(result) and verdict_of(result, part.session) == "inconclusive"):
                return
        chosen[name] = part, result

    def session(self, session_id: str, pid: int) -> Session:
        subjects = [self._subject(name) for name in self._subjects]
        subjects.sort(key=lambda subject: (subject.source_path, subject.first_line or 0))
        values = (one.mutation_result.isolation_result.value for done in subjects for one in done.coverage_results)
        return msgspec.structs.replace(
            self._parts[-1].session,
            killtime=sum(value.runtime for value in values if value),
            pid=pid,
            runtime=max(part.session.runtime for part in self._parts),  # Shards run side by side.
            session_id=session_id,
            subject_results=subjects,
        )

    def _subject(self, name: str) -> SubjectResult:
        part, subject = self._subjects[name][0]
        results = [result for _, result in self._chosen[name].values()]
        controls, evil = [one for one in results if not is_evil(one)], list(filter(is_evil, results))
        if part.session.is_ours and len(self._subjects[name]) > 1:
            evil.sort(key=lambda one: shared_length(subject.source, one.mutation_result.mutation_source))
        tests = dict.fromkeys(test for _, each in self._subjects[name] for test in each.tests)
        return msgspec.structs.replace(
            subject,
            amount_mutations=len(results) + self._untried(name, lacks_control=not controls),
            coverage_results=controls + evil,
            tests=sorted(tests, key=lambda test: self._places.get(test, len(self._places))),
        )

    def _untried(self, name: str, lacks_control: bool) -> int:
        planned, tried = defaultdict[Part, int](int), defaultdict[Part, set[str]](set)
        owes_control = False
        for part, subject in self._subjects[name]:
            job, results = self._job[part], subject.coverage_results
            evil = [one.mutation_result.mutation_identification for one in results if is_evil(one)]
            is_control_untried = len(evil) == len(results) and untried(subject) > 0
            owes_control |= is_control_untried
            planned[job] = max(planned[job], len(evil) + untried(subject) - is_control_untried)
            tried[job].update(evil)
        return sum(max(0, planned[job] - len(tried[job])) for job in planned) + (owes_control and lacks_control)

    def facts(self) -> dict[str, object]:
        """Those on which all the journals agree."""
        first, *others = [part.journal.facts for part in self._parts if part.journal] or [{}]
        agreed = (name for name in first if all(other.get(name) == first[name] for other in others))
        return {name: first[name] for name in agreed if name != "shard"}

    def samples(self) -> list[Sample]:
        """Empty unless they account for every untried mutation, and for each just once."""
        if any(self._job[part] is not part for part in self._parts):
            return []
        unfinished = [part for part in self._parts if not tally(part.session).complete]
        samples = [part.journal.samples if part.journal else [] for part in unfinished]
        return [sample for some in samples for sample in some] if all(samples) else []

    def journal_lines(self) -> Iterator[tuple[Result, Details | None]]:
        """With tests numbered by their place in `tests`."""
        moved = {part: _Renumbering(part.journal.tests, self._places) for part in self._parts if part.journal}
        for chosen in self._chosen.values():
            for name, (part, _) in chosen.items():
                if part.journal and (result := part.journal.results.get(name)):
                    details = part.journal.details.get(name)
                    yield moved[part].result(result), details and moved[part].details(details)


class _Renumbering:
    def __init__(self, tests: Sequence[TestId], places: dict[TestId, int]) -> None:
        self._new = {old: places[test] for old, test in enumerate(tests)}

    def _all(self, places: Iterable[int]) -> tuple[int, ...]:
        return tuple(self._new[place] for place in places if place in self._new)

    def result(self, result: Result) -> Result:
        if trial := result.trial:
            culprit = None if trial.culprit is None else self._new.get(trial.culprit)
            trial = replace(trial, culprit=culprit, culprits=self._all(trial.culprits))
        return replace(result, trial=trial, killers=result.killers and self._all(result.killers))

    def details(self, details: Details) -> Details:
        return replace(details, reached_by=details.reached_by and self._all(details.reached_by))
