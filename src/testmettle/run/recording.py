"""What unmutated runs of the suite have recorded, and the baseline that follows from it. Pure."""

import posixpath
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from testmettle.model.baseline import (
    ENDING,
    STARTUP,
    Baseline,
    Case,
    Effect,
    Record,
    Resource,
    Test,
    is_session_fixture,
)
from testmettle.model.trials import TestId


@dataclass
class Recording:
    """Tests are known by their keys."""

    cases: list[Case]
    tests: dict[str, Record] = field(default_factory=dict)
    fixtures: dict[str, Record] = field(default_factory=dict)
    startup: Record = Record("outside", STARTUP)  # noqa: RUF009
    ending: Record = Record("outside", ENDING)  # noqa: RUF009
    state: dict[str, str] = field(default_factory=dict)  # A digest of each thing that the imports leave, by name.
    opaque: set[str] = field(default_factory=set)
    flaky: set[str] = field(default_factory=set)
    contended: set[str] = field(default_factory=set)  # They failed when two workers ran them at once.
    left_out: dict[str, TestId] = field(default_factory=dict)
    shared: set[str] = field(default_factory=set)
    serial_tests: list[TestId] = field(default_factory=list)
    fallbacks: list[str] = field(default_factory=list)
    is_blind: bool = False
    unfinished: set[str] = field(default_factory=set)  # The tests that must yet run, if a budget cut it short.

    def records(self) -> Iterator[Record]:
        yield from (self.startup, self.ending, *self.fixtures.values(), *self.tests.values())

    def noted(self, *kinds: str) -> set[str]:
        return {text for record in self.records() for text in record.noted(*kinds)}


def merged_fixtures(records: Iterable[Record]) -> dict[str, Record]:
    """Sum up each wide fixture's set-ups and teardowns in one record."""
    parts = defaultdict(list)
    for record in records:
        if record.kind == "fixture":
            parts[record.key].append(record)
    return {key: _summed(its_parts) for key, its_parts in parts.items()}


def cut_short(recording: Recording) -> Recording:
    """Note what is left to run: also the first user of each fixture whose teardown has not been seen."""
    ran = [case.key for case in recording.cases if case.key in recording.tests]
    alive = set(recording.tests[ran[-1]].fixtures)
    unfinished = {
        ran[-1],
        *recording.unfinished,
        *(case.key for case in recording.cases if case.key not in recording.tests),
    }
    for key in ran:
        if opened := alive.intersection(recording.tests[key].fixtures):
            unfinished.add(key)
            alive -= opened
    return replace(recording, unfinished=unfinished)


def joined_fixture(earlier: Record, later: Record) -> Record:
    """Give all that a fixture has used in two runs, each of which had only some of its tests."""
    return replace(_summed([earlier, later]), cpu=max(earlier.cpu, later.cpu), wall=max(earlier.wall, later.wall))


def _summed(parts: list[Record]) -> Record:
    hits = sum((Counter(part.hits) for part in parts), Counter[int]())
    effects = [part.effect for part in parts if part.effect]
    return replace(
        parts[0],
        cpu=sum(part.cpu for part in parts),
        wall=sum(part.wall for part in parts),
        sites=array("I", sorted(hits)).tobytes(),
        counts=array("Q", (hits[site] for site in sorted(hits))).tobytes(),
        effect=Effect(is_lasting=any(effect.is_lasting for effect in effects)) if effects else None,
        notes=frozenset().union(*(part.notes for part in parts)),
    )


def baseline_from(recording: Recording) -> Baseline:
    cases = [case for case in recording.cases if case.key in recording.tests]
    records = [recording.tests[case.key] for case in cases]
    resources = _resources(records, recording)
    writing = {test for resource in resources for test in resource.writers}
    using = {test for resource in resources for test in resource.users}
    tests: list[Test] = []
    first_users: dict[str, int] = {}  # Of the fixtures that are alive.
    earliest = 0
    blocked = -1  # The last writer that cannot run in place.
    for place, (case, record) in enumerate(zip(cases, records, strict=True)):
        first_users = {key: first_users.get(key, place) for key in record.fixtures}
        fixtures = [recording.fixtures[key] for key in record.fixtures]
        opened = [fixture for fixture in fixtures if first_users[fixture.key] == place]
        # A process that runs tests in place keeps the session's fixtures, and sets the others up in each trial.
        passing = [fixture for fixture in fixtures if not is_session_fixture(fixture.key)]
        start = min((first_users[fixture.key] for fixture in passing if fixture.effect), default=place)
        start = tests[start].start if start < place else start
        is_first_to_see_session = any(is_session_fixture(fixture.key) and fixture.effect for fixture in opened)
        test = _test(case, record, fixtures, recording)
        is_writer = bool(record.effect) or place in writing or any(fixture.effect for fixture in opened)
        is_lasting = any(one.effect and one.effect.is_lasting for one in (record, *passing))
        is_entangled = is_lasting or place in using or is_first_to_see_session or ("commits", "") in record.notes
        needs_more = any(_needs_own_process(one) for one in (record, *passing))
        may_start_prepared = not (is_entangled or test.is_exclusive or case.key in recording.opaque)
        may_run_in_place = may_start_prepared and not needs_more
        tests.append(
            replace(
                test,
                is_writer=is_writer,
                opens_session_fixture=any(is_session_fixture(fixture.key) for fixture in opened),
                may_start_prepared=may_start_prepared and blocked < start and not test.writes_outside,
                may_run_in_place=may_run_in_place and blocked < start,
                start=start,
                earliest=earliest,
            )
        )
        earliest = place + 1 if is_first_to_see_session else earliest
        blocked = place if is_writer and not may_run_in_place else blocked
    places = {case.key: place for place, case in enumerate(cases)}
    return Baseline(
        tests,
        recording.fixtures,
        recording.startup,
        recording.ending,
        resources,
        opaque=frozenset(places[key] for key in recording.opaque if key in places),
        flaky=frozenset(places[key] for key in recording.flaky if key in places),
        left_out=recording.left_out,
        shared=frozenset(recording.shared),
        is_blind=recording.is_blind,
        is_serial=bool(recording.serial_tests),
    )


def _test(case: Case, record: Record, fixtures: list[Record], recording: Recording) -> Test:
    """Give what follows from a test's own record and its fixtures'."""
    records = record, *fixtures
    kinds = {kind for one in records for kind, _ in one.notes}
    claims = {claim for one in records for claim in one.noted("claim")}
    return Test(
        case,
        record,
        cpu=sum(one.cpu for one in records),
        wall=sum(one.wall for one in records),
        starts_programs=not kinds.isdisjoint(("child", "program")),
        opens=frozenset(path for one in records for path in one.noted("load", "read")),
        uses_files=not kinds.isdisjoint(("wrote", "data", "lists", "claim")),
        writes_outside="made" in kinds or any(map(is_path, claims)),
        is_exclusive=case.key in recording.contended or not recording.shared.isdisjoint(claims),
    )


def _needs_own_process(record: Record) -> bool:
    """Say whether it takes source from the disk, or changes files outside the sandbox."""
    return any(
        kind in ("child", "program", "load", "read") or (kind == "claim" and is_path(text))
        for kind, text in record.notes
    )


def is_path(claim: str) -> bool:
    return not claim.startswith(("port ", "database ", "socket "))


def _resources(records: list[Record], recording: Recording) -> list[Resource]:
    """Find the files and databases that one test changes and another uses."""
    writers: defaultdict[str, set[int]] = defaultdict(set)
    users: defaultdict[str, set[int]] = defaultdict(set)
    listers: defaultdict[str, set[int]] = defaultdict(set)
    for place, record in enumerate(records):
        for one in (record, *(recording.fixtures[key] for key in record.fixtures)):
            for kind, text in one.notes:
                is_claim = kind == "claim" and text in recording.shared and not text.startswith(("port ", "socket "))
                if is_claim or (kind == "wrote" and one is record):
                    writers[text].add(place)
                if is_claim or kind in ("wrote", "data"):
                    users[text].add(place)
                elif kind == "lists":
                    listers[text].add(place)
    found = {
        Resource(frozenset(its_writers), tuple(sorted(its_users)))
        for path, its_writers in writers.items()
        if len(its_users := users[path] | _listers_of(path, listers)) > 1
    }
    return sorted(found, key=lambda resource: resource.users)


def _listers_of(path: str, listers: Mapping[str, set[int]]) -> set[int]:
    return listers.get(posixpath.dirname(path), set())
