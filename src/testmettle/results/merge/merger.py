"""Joins the entries of a run's shards into those of one run. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from testmettle.model.results import Result
from testmettle.model.trials import TestId, Verdict
from testmettle.project.settings import Criteria
from testmettle.results.entries import NO_DETAILS, Details, Entries, Entry, RunInfo, Section, by_place
from testmettle.results.sampling import Sample

MOST_SHARDS = 999_999  # As `--shard` allows. A damaged journal must not have us list billions as missing.


@dataclass(frozen=True, eq=False)
class Part:
    name: str  # Its file, as the user gave it.
    entries: Entries

    @cached_property
    def sections(self) -> dict[str, Section]:
        return self.entries.sections()

    @property
    def shard(self) -> tuple[tuple[str, int], int] | None:
        """What it shares with the other shards of its run, and its number among them."""
        match self.entries.facts.get("shard"):
            case {"split": str(split), "of": int(of), "number": int(number)} if 1 <= number <= of <= MOST_SHARDS:
                return (split, of), number
        return None


class Merger:
    """Of two results for one mutation the newer stands, unless it is inconclusive. A failed control always stands."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self._parts = sorted(parts, key=lambda part: part.entries.session_id.lower())
        self._sections: defaultdict[str, list[tuple[Part, Section]]] = defaultdict(list)
        self._chosen: defaultdict[str, dict[str, tuple[Part, Entry]]] = defaultdict(dict)
        self._job: dict[Part, Part] = {}  # Runs of the same work, such as a CI job and its retry, share their first.
        shards: dict[object, Part] = {}
        for part in self._parts:
            self._job[part] = shards.setdefault(part.shard or part, part)
            for name, section in part.sections.items():
                self._sections[name].append((part, section))
                for entry in section.entries:
                    self._choose(part, entry)
        self._tests = list(dict.fromkeys(test for part in self._parts for test in part.entries.tests))
        self._places = {test: place for place, test in enumerate(self._tests)}
        self._moved = {part: _Renumbering(part.entries.tests, self._places) for part in self._parts}

    def _choose(self, part: Part, entry: Entry) -> None:
        chosen, name = self._chosen[entry.result.subject], entry.result.identification
        if name in chosen:
            holder, earlier = chosen[name]
            if entry.result.kind != "evil":
                stands = earlier.result.verdict is not Verdict.SURVIVED
            else:
                self._job[part] = self._job[holder]
                stands = entry.result.verdict is Verdict.INCONCLUSIVE
            if stands:
                return
        chosen[name] = part, entry

    def entries(self, session_id: str, pid: int) -> Entries:
        """Make the entries of the whole run, with tests numbered by their place in all the parts' suites."""
        sections = by_place({name: self._section(name) for name in self._sections})
        merged = Entries(session_id, tests=self._tests, facts=self._facts(), samples=self._samples())
        merged.run = self._run(sections.values(), pid)
        for key, section in sections.items():
            merged.subjects[key] = section.subject
            for entry in section.entries:
                name = entry.result.identification
                merged.results[name] = entry.result
                if entry.details != NO_DETAILS:
                    merged.details[name] = entry.details
                if entry.imported:
                    merged.imported[name] = entry.imported
        return merged

    def _run(self, sections: Iterable[Section], pid: int) -> RunInfo:
        runs = [part.entries.run for part in self._parts]
        outcomes = (entry.evidence.outcome for section in sections for entry in section.entries)
        return replace(
            runs[-1],
            pid=pid,
            runtime=max(run.runtime for run in runs),  # Shards run side by side.
            killtime=sum(outcome.seconds for outcome in outcomes if outcome),
            criteria=Criteria(
                timeout=all(run.criteria.timeout for run in runs),
                process_abort=all(run.criteria.process_abort for run in runs),
            ),
        )

    def _section(self, name: str) -> Section:
        pieces = self._sections[name]
        entries = [self._moved[part].entry(entry) for part, entry in self._chosen[name].values()]
        entries.sort(key=lambda entry: entry.result.kind == "evil")
        tests = dict.fromkeys(test for _, section in pieces for test in section.subject.tests)
        first_part, first = pieces[0]
        subject = replace(
            first.subject,
            tests=sorted(tests, key=lambda test: self._places.get(test, len(self._places))),
            mutations=sum(entry.result.kind == "evil" for entry in entries) + self._untried(name),
            controls=max(section.subject.controls for _, section in pieces),
        )
        merged = Section(subject, entries)
        return merged.in_file_order() if first_part.entries.run.is_ours and len(pieces) > 1 else merged

    def _untried(self, name: str) -> int:
        """Count a subject's untried mutations, once for each job however often that ran."""
        planned, tried = defaultdict[Part, int](int), defaultdict[Part, set[str]](set)
        for part, section in self._sections[name]:
            job = self._job[part]
            planned[job] = max(planned[job], section.subject.mutations)
            tried[job].update(entry.result.code for entry in section.mutations)
        return sum(max(0, planned[job] - len(tried[job])) for job in planned)

    def _facts(self) -> dict[str, object]:
        """Keep those on which all the journals agree."""
        first, *others = [part.entries.facts for part in self._parts if part.entries.journal] or [{}]
        agreed = (name for name in first if all(other.get(name) == first[name] for other in others))
        return {name: first[name] for name in agreed if name != "shard"}

    def _samples(self) -> list[Sample]:
        """Keep the parts' samples only if they account for every untried mutation, and for each just once."""
        if any(self._job[part] is not part for part in self._parts):
            return []
        unfinished = [part for part in self._parts if any(one.untried for one in part.sections.values())]
        samples = [part.entries.samples for part in unfinished]
        return [sample for some in samples for sample in some] if all(samples) else []


class _Renumbering:
    """Moves one part's results to the places that their tests have in the merged suite."""

    def __init__(self, tests: Sequence[TestId], places: dict[TestId, int]) -> None:
        self._new = {old: places[test] for old, test in enumerate(tests)}
        self._reaches: dict[int, tuple[int, ...]] = {}  # By the id of a list, which many results share.

    def entry(self, entry: Entry) -> Entry:
        return replace(entry, result=self._result(entry.result), details=self._details(entry.details))

    def _all(self, places: Iterable[int]) -> tuple[int, ...]:
        return tuple(self._new[place] for place in places if place in self._new)

    def _result(self, result: Result) -> Result:
        if trial := result.trial:
            killer = None if trial.killer is None else self._new.get(trial.killer)
            trial = replace(trial, killer=killer, tolerated=self._all(trial.tolerated))
        return replace(result, trial=trial, killers=result.killers and self._all(result.killers))

    def _details(self, details: Details) -> Details:
        if not (places := details.reached_by):
            return details
        if id(places) not in self._reaches:
            self._reaches[id(places)] = self._all(places)
        return replace(details, reached_by=self._reaches[id(places)])
