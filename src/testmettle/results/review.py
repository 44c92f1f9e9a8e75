"""A session's entries joined with the accepted list: what every report and command reads. Pure."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from testmettle.model.observations import Observation
from testmettle.mutation.identity import short_id
from testmettle.results.accepted import Acceptance
from testmettle.results.entries import Entries, Entry, Section, SubjectEntry
from testmettle.results.mutants import Mutant
from testmettle.results.partial import partial_label
from testmettle.results.sampling import Estimate, estimate
from testmettle.results.tally import Tally, failed_controls, tally


class Review:
    def __init__(
        self, entries: Entries, accepted: Sequence[Acceptance] = (), observations: Mapping[str, Observation] = {}
    ) -> None:
        """`observations` are by short id."""
        self.entries, self.accepted, self.observations = entries, accepted, observations
        self.session_id = entries.session_id
        self.run = entries.run
        self.facts = entries.facts
        self._reasons: dict[str, dict[str, str]] = defaultdict(dict)
        for entry in accepted:
            self._reasons[entry.subject][entry.identity] = entry.reason

    @cached_property
    def sections(self) -> list[Section]:
        return list(self.entries.sections().values())

    @cached_property
    def subjects(self) -> list[SubjectEntry]:
        return [section.subject for section in self.sections]

    @cached_property
    def failed_controls(self) -> list[Entry]:
        return failed_controls(self.sections)

    @property
    def untried(self) -> int:
        """The mutations and controls that were planned and have no result."""
        return sum(section.untried for section in self.sections)

    @cached_property
    def mutants(self) -> list[Mutant]:
        """In the session's order: by subject, then by place."""
        entries = (one for section in self.sections for one in section.mutations)
        mutants = [Mutant(one, self.entries, self._reasons, self.observations) for one in entries]
        uses = Counter(mutant.id for mutant in mutants)
        for mutant in mutants:
            if uses[mutant.id] > 1:
                mutant.id = short_id(mutant.identification)
        return mutants

    @cached_property
    def open(self) -> list[Mutant]:
        """Those that fail a run, by path and line."""
        return sorted((one for one in self.mutants if one.is_open), key=lambda one: (one.path, one.line or 0))

    @cached_property
    def tally(self) -> Tally:
        accepted = [mutant for mutant in self.mutants if mutant.accepted is not None] if self.accepted else []
        alive = sum(mutant.is_alive for mutant in accepted)
        sums = tally(self.sections, self.run.criteria)
        return replace(sums, accepted=alive, accepted_inconclusive=len(accepted) - alive)

    @cached_property
    def estimate(self) -> Estimate | None:
        """Of the whole score, if a budget ended the run."""
        if not self.entries.samples:
            return None
        scored = (one for one in self.mutants if one.is_caught or (one.is_alive and one.accepted is None))
        return estimate({one.identification: one.is_caught for one in scored}, self.entries.samples)

    @property
    def is_retry(self) -> bool:
        """Whether the run was given nothing but the ids of mutations."""
        return bool(self.facts.get("retry"))

    @cached_property
    def partial(self) -> str | None:
        """What the score is limited to, such as "2 changed lines". None if it is the whole project's."""
        return partial_label(self.entries, self.sections)

    @property
    def has_whole_subjects(self) -> bool:
        """Whether it has every mutation of the subjects that it has."""
        facts = self.facts
        is_chosen = any(map(facts.get, ("retry", "since", "shard", "lacks_whole_run")))
        return not is_chosen and "operators" not in facts.get("narrowed", ()) and self.tally.complete

    @cached_property
    def stale(self) -> list[tuple[Acceptance, str]]:
        """The entries for the code that this session selected which are no longer needed, each with the reason."""
        is_caught: dict[str, bool] = {}
        for mutant in self.mutants:
            if mutant.expression in self._reasons:
                for name in mutant.identities if self.has_whole_subjects else [mutant.identity]:
                    is_caught[name] = mutant.is_caught and is_caught.get(name, True)
        whys = dict.fromkeys(self.facts.get("gone", ()), "its code has changed or gone")
        whys |= {name: "it is caught now" for name, caught in is_caught.items() if caught}
        return [(entry, whys[entry.identity]) for entry in self.accepted if entry.identity in whys]

    def new_since(self, base: "Review") -> list[Mutant]:
        """Find the open mutations that `base` had caught, or did not have."""
        known = {mutant.identity for mutant in base.mutants if not mutant.is_caught}
        return [mutant for mutant in self.open if mutant.identity not in known]
