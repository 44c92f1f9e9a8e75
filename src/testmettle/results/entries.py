"""The model of one run: what its journal holds, or what was imported from a session file. Pure."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from testmettle.model.results import Result
from testmettle.model.subjects import Edit, Position
from testmettle.model.trials import TestId
from testmettle.mutation.order import file_order
from testmettle.project.settings import Criteria
from testmettle.results.diffs import unified_diff
from testmettle.results.evidence import Evidence, evidence_of
from testmettle.results.sampling import Sample
from testmettle.results.session_file.schema import CoverageResult
from testmettle.results.versions import OUR_TOOL

NO_EDIT = Edit(0, 0, "")


@dataclass(frozen=True)
class RunInfo:
    """What is known of a run once its session is exported."""

    tool: str = OUR_TOOL  # With its version. Ruby's mutant gives only the version.
    language: str = ""  # Likewise.
    pid: int = 0
    runtime: float = 0.0
    killtime: float = 0.0  # The seconds in tests, over all deciding trials.
    criteria: Criteria = field(default_factory=Criteria)

    @property
    def is_ours(self) -> bool:
        """Whether mettle's conventions hold, such as true line numbers and the inconclusive verdict."""
        return self.tool.startswith(OUR_TOOL)


@dataclass(frozen=True)
class SubjectEntry:
    """A subject, and what the run meant to do with it."""

    identification: str
    expression: str
    path: str
    source: str
    tests: Sequence[TestId]  # Those that run any of it.
    mutations: int  # As planned, without controls.
    controls: int = 1  # Its neutral.

    @cached_property
    def first_line(self) -> int | None:
        last_part = self.identification.rpartition(":")[2]
        return int(last_part) if last_part.isdecimal() and len(last_part) < 10 else None


@dataclass(frozen=True)
class Details:
    """The mutation behind a result. A session file gives only the edit."""

    edit: Edit = NO_EDIT
    operator: str | None = None
    line: int | None = None
    span: tuple[Position, Position] | None = None  # Of the node that the operator changed.
    reached_by: Sequence[int] | None = None  # The places of the tests that run it. None is all, or not known.


NO_DETAILS = Details()


@dataclass(frozen=True)
class Imported:
    """What a session file said of a result."""

    identification: str
    diff: str | None
    evidence: Evidence
    record: CoverageResult  # Without its source. Kept so that exporting it again loses nothing.


@dataclass(frozen=True)
class Entry:
    """A result with all that goes with it. Texts are made anew each time, since each is as long as the subject."""

    subject: SubjectEntry
    result: Result
    details: Details
    imported: Imported | None

    @property
    def identification(self) -> str:
        return self.imported.identification if self.imported else self.result.identification

    @property
    def source(self) -> str:
        return self.details.edit.applied(self.subject.source)

    @property
    def diff(self) -> str | None:
        """Unified, with lines numbered from the subject's first. None if nothing differs."""
        return (self.imported and self.imported.diff) or unified_diff(self.subject.source, self.source)

    @property
    def evidence(self) -> Evidence:
        return self.imported.evidence if self.imported else evidence_of(self.result)


@dataclass(frozen=True)
class Section:
    """One subject's results, in the session's order."""

    subject: SubjectEntry
    entries: list[Entry]

    @cached_property
    def controls(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.result.kind != "evil"]

    @cached_property
    def mutations(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.result.kind == "evil"]

    @property
    def planned(self) -> int:
        """Its mutations and controls, tried or not."""
        return self.subject.mutations + max(self.subject.controls, len(self.controls))

    @property
    def untried(self) -> int:
        return max(self.planned - len(self.entries), 0)

    def in_file_order(self) -> "Section":
        """Sort the mutations by their place, after the neutral and the noop."""
        source = self.subject.source
        controls = sorted(self.controls, key=lambda entry: entry.result.kind)
        mutations = sorted(self.mutations, key=lambda one: file_order(source, one.details.operator, one.details.edit))
        return Section(self.subject, controls + mutations)


@dataclass
class Entries:
    """All that is known of a run. Its dictionaries are by identification."""

    session_id: str
    fingerprint: str = ""  # Of all that verdicts depend on.
    tests: Sequence[TestId] = ()  # The suite in its order: a place is an index here.
    facts: dict[str, Any] = field(default_factory=dict)  # About the run as a whole, such as its hash seed.
    subjects: dict[str, SubjectEntry] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    details: dict[str, Details] = field(default_factory=dict)
    imported: dict[str, Imported] = field(default_factory=dict)
    samples: list[Sample] = field(default_factory=list)  # If a budget left mutations untried: one for each shard.
    ending: str | None = None  # "complete", "stopped", "out of time" or "interrupted"; None until then.
    run: RunInfo = field(default_factory=RunInfo)
    journal: Path | None = None  # None for a session that came without one.
    exported_size: int | None = None  # Of the session file, if the journal holds all that is in it.

    def __post_init__(self) -> None:
        self._named: dict[int, tuple[Sequence[int], list[TestId]]] = {}
        self._unskipped: dict[int, tuple[Sequence[TestId], list[TestId]]] = {}

    def tests_at(self, places: Sequence[int]) -> list[TestId]:
        """Name the tests at these places. Those who share the places share the list."""
        if id(places) not in self._named:
            names = [self.tests[place] for place in places if 0 <= place < len(self.tests)]
            self._named[id(places)] = places, names  # Holding them keeps their id from being used again.
        return self._named[id(places)][1]

    def without_skipped(self, tests: Sequence[TestId]) -> Sequence[TestId]:
        """Leave out the tests that were skipped. Those who share the tests share the list."""
        if not self._skipped:
            return tests
        if id(tests) not in self._unskipped:
            self._unskipped[id(tests)] = tests, [test for test in tests if test not in self._skipped]
        return self._unskipped[id(tests)][1]

    @cached_property
    def _skipped(self) -> frozenset[TestId]:
        return frozenset(self.facts.get("skipped", ()))

    def sections(self) -> dict[str, Section]:
        """Group the results by subject, in file order and with controls first. What was imported keeps its order."""
        found: defaultdict[str, list[Entry]] = defaultdict(list)
        for name, result in self.results.items():
            if subject := self.subjects.get(result.subject):
                entry = Entry(subject, result, self.details.get(name, NO_DETAILS), self.imported.get(name))
                found[result.subject].append(entry)
        sections = {name: Section(subject, found[name]) for name, subject in self.subjects.items()}
        return sections if self.imported else by_place({name: one.in_file_order() for name, one in sections.items()})


def by_place(sections: dict[str, Section]) -> dict[str, Section]:
    """Sort sections by path and line."""
    return dict(sorted(sections.items(), key=lambda pair: (pair[1].subject.path, pair[1].subject.first_line or 0)))
