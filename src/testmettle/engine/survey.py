"""What the unmutated passes of the suite say about each site and test. Pure."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from testmettle.worker.messages import Pass, Record, Test
from testmettle.worker.outlines import Function

# Of the earlier tests that changed a global variable, these are run before a test that uses it: the first and the last.
LATEST_WRITERS = 2
MOST_SHARERS = 8
# The kinds of notes that say what a test depends on, and whether their text matters.
USES = {"data": True, "lists": True, "read": True, "program": False, "migrates": False, "chance-after": False}


@dataclass
class Surveyed:
    """What a survey is worked out from. Tests are known by their keys."""

    forward: Pass
    backward: Pass
    probed: list[str]
    jobs: int  # How many passes ran at once.
    contended: list[str]
    wavering: list[str]
    is_blind: bool  # No reach is known.
    is_settled: bool  # No test had to be left out or run apart, so the same files would give the same survey.
    sensitive: list[str] = field(default_factory=list)  # As earlier passes showed.
    needs: dict[str, list[str]] | None = None  # None until they have been looked for.


@dataclass
class Survey:
    """Tests are known by their place in the suite, and sites by their number in the whole project."""

    tests: list[Test]
    first_sites: dict[str, int]
    startup: float
    reach: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    breadth: list[int] = field(default_factory=list)  # How many sites each test reaches.
    functions: dict[str, list[Function]] = field(default_factory=dict)  # Empty if a test fails with probes.
    at_import: set[int] = field(default_factory=set)  # They ran outside any test.
    stateful: set[int] = field(default_factory=set)
    migrating: set[int] = field(default_factory=set)  # They ran while a test database was made.
    readers: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))  # Of a file, as text.
    users: dict[tuple[str, str], set[int]] = field(default_factory=lambda: defaultdict(set))  # The tests with a note.
    read_at_import: set[str] = field(default_factory=set)
    opaque: set[int] = field(default_factory=set)  # They fail with probes, or start another Python: no reach is known.
    sensitive: set[int] = field(default_factory=set)  # What they run depends on what ran before.
    sharing: set[int] = field(default_factory=set)  # The same, but only in who does some work that is done once.
    wavering: set[int] = field(default_factory=set)  # They passed in one run of the suite and failed in another.
    fail_reversed: set[int] = field(default_factory=set)
    needs: dict[int, frozenset[int]] = field(default_factory=dict)  # The tests without which one fails.
    writers: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # Of each global variable.
    priors: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))  # They prepare what a test uses.
    mentions: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    claims: set[str] = field(default_factory=set)
    shared: set[str] = field(default_factory=set)  # The fixed ones among the claims.
    logs: set[str] = field(default_factory=set)  # Those that are appended to.
    exclusive_startup: bool = False
    ending_decides: bool = False  # A conftest can fail the run after its last test.
    libraries: list[str] = field(default_factory=list)
    peak_memory: int = 0

    @property
    def order_bound(self) -> set[int]:
        return self.sensitive | self.sharing

    def reaching(self, sites: Iterable[int]) -> set[int]:
        return {place for site in sites for place in self.reach.get(site, ())}

    def add_mentions(self, mentions: Mapping[str, Mapping[str, list[int]]]) -> None:
        for path, names in mentions.items():
            for name, sites in names.items():
                self.mentions[name] += [self.first_sites[path] + site for site in sites]
        for name, writers in self.writers.items():
            earlier: list[int] = []
            for place in sorted(self.reaching(self.mentions.get(name, ()))):
                while len(earlier) < len(writers) and writers[len(earlier)] < place:
                    earlier.append(writers[len(earlier)])
                self.priors[place].update(earlier[:1], earlier[-LATEST_WRITERS:])


def file_of(test_file: str) -> str:
    return test_file.replace("\\", "/")


def name_of(key: str) -> str:
    """The function's, from a test's key."""
    return key.rpartition("#")[0].rpartition("::")[2]


def of_kind(run: Pass, kind: str) -> list[Record]:
    return [record for record in run.records if record.kind == kind]


def failures(run: Pass) -> list[Record]:
    return [record for record in run.records if record.outcome == "failed"]


def notes(records: Iterable[Record], kind: str) -> Iterator[str]:
    return (text for record in records for noted, text in record.notes if noted == kind)


def digest(forward: Pass, backward: Pass, contended: Collection[str]) -> Survey:
    """`contended` are the keys of the tests that failed only while both passes ran at once."""
    records, outside = of_kind(forward, "test"), of_kind(forward, "outside")
    users = _users(records)
    shared = _shared_resources(forward, backward)
    survey = Survey([], forward.first_sites, startup=sum(record.wall for record in outside) + _launch(forward))

    exclusive = {place for place, record in enumerate(records) if record.key in contended}
    claiming: set[int] = set()
    costs = [[record.cpu, record.wall] for record in records]
    for record, places in _credited(forward, users):
        for site in record.sites:
            survey.reach[site] += places
        for kind, text in record.notes:
            if kind in USES:
                survey.users[kind, text if USES[kind] else ""].update(places)
            if kind == "read":
                survey.readers[text].update(places)
            elif kind == "claim":
                claiming.update(places)
                exclusive.update(places if text in shared else ())
            elif kind == "foreign":
                survey.opaque.update(places)
            elif kind == "migrates":
                survey.migrating.update(record.sites)
        for place in places if record.kind == "fixture" else ():
            costs[place] = [costs[place][0] + record.cpu, costs[place][1] + record.wall]

    reversed_records = {record.key: record for record in of_kind(backward, "test")}
    for place, record in enumerate(records):
        twin = reversed_records.get(record.key, record)
        if shared and not shared.isdisjoint(notes([twin], "claim")):
            exclusive.add(place)
        # In one of the two orders, a test may have paid for an import or a cache that it would pay for alone.
        cpu, wall = max(costs[place][0], twin.cpu), max(costs[place][1], twin.wall)
        survey.tests.append(
            Test(record.id, record.key, record.file, cpu, wall, place in exclusive, record.wall, place in claiming)
        )
        survey.breadth.append(len(record.sites))
        for name in notes([record], "writes") if record.notes else ():
            survey.writers[name].append(place)
        if record.outcome == "failed":
            survey.opaque.add(place)
        elif twin.outcome == "failed":
            survey.fail_reversed.add(place)
        elif place and (record.outcome, twin.outcome) == ("passed", "skipped"):
            survey.needs[place] = frozenset(range(place))
        if record.key in contended:
            survey.sensitive.add(place)

    _compare(forward, backward, users, survey)
    for place in _drawing_from_a_seed(forward, backward):
        survey.sensitive.add(place)
        survey.stateful.update(records[place].sites)
    survey.at_import = {site for record in outside for site in record.sites}
    survey.read_at_import = set(notes(outside, "read"))
    # A log that is opened at import is no reason to run one trial at a time.
    survey.exclusive_startup = not shared.isdisjoint({*notes(outside, "claim")} - {*notes(outside, "append")})
    survey.ending_decides = any(True for _ in notes(outside, "decides-status"))
    survey.libraries = " ".join(notes(outside, "libraries")).split()
    survey.peak_memory = max(map(int, notes(outside, "memory")), default=0)
    both = (*forward.records, *backward.records)
    survey.shared, survey.logs = shared, set(notes(both, "append"))
    survey.claims = {*notes(both, "claim"), *notes(both, "made")}
    return survey


def _launch(run: Pass) -> float:
    """The time before the first record began: starting Python and importing pytest."""
    return max(0.0, run.wall - sum(record.wall for record in run.records))


def _users(tests: list[Record]) -> dict[str, range]:
    """A wide fixture is credited to all tests from its first user to its last: those between see its effects."""
    users: dict[str, range] = {}
    for place, record in enumerate(tests):
        for key in record.fixtures:
            users[key] = range(users[key].start if key in users else place, place + 1)
    return users


def _credited(run: Pass, users: Mapping[str, range]) -> Iterator[tuple[Record, range]]:
    yield from ((record, range(place, place + 1)) for place, record in enumerate(of_kind(run, "test")))
    yield from ((record, users.get(record.key, range(0))) for record in of_kind(run, "fixture"))


def _shared_resources(forward: Pass, backward: Pass) -> set[str]:
    """What both passes used is fixed. Django's database server is, too, but each worker has its own database there."""
    migrating = [record for record in forward.records if ["migrates", ""] in record.notes]
    fixed = set(notes(forward.records, "claim")) & set(notes(backward.records, "claim"))
    return fixed - {claim for claim in notes(migrating, "claim") if claim.startswith(("port ", "database "))}


def _compare(forward: Pass, backward: Pass, users: Mapping[str, range], survey: Survey) -> None:
    """A site is stateful if someone ran it a different number of times in the two orders."""
    places = {test.key: place for place, test in enumerate(survey.tests)}
    ours, theirs = _by_owner(forward), _by_owner(backward)
    surpluses: dict[int, dict[int, float]] = {}
    for (kind, key), records in ours.items():
        others = theirs.get((kind, key), [])
        if kind == "test" and others and others[0].outcome == "failed":
            continue  # Its dependence on order is dealt with as such.
        if [(one.sites, one.counts) for one in records] == [(one.sites, one.counts) for one in others]:
            continue
        counts, other_counts = _mean_counts(records), _mean_counts(others)
        if differing := {site for site, _ in counts.items() ^ other_counts.items()}:
            survey.stateful |= differing
            # Where chance explains the difference, another order would be just another throw.
            if not any(notes(records, "chance-after")) or _is_seeded_anywhere(records, others):
                if kind == "test" and others and not any(notes(records, "chance-after")):
                    surpluses[places[key]] = {one: counts.get(one, 0) - other_counts.get(one, 0) for one in differing}
                else:
                    survey.sensitive.update([places[key]] if kind == "test" else users.get(key, ()))
    _find_shared_work(surpluses, survey)


def _find_shared_work(surpluses: Mapping[int, Mapping[int, float]], survey: Survey) -> None:
    """`surpluses` say how much more often each test ran each site forwards than reversed.

    Where the first of them did just what the others were spared, as in filling a cache, the earlier ones are all that
    a test needs before it to run as it does in the suite.
    """
    by_site: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for test in sorted(surpluses):
        for site, surplus in surpluses[test].items():
            by_site[site][test] = surplus
    moved = {
        site
        for site, tests in by_site.items()
        if len(tests) <= MOST_SHARERS and min(accumulate(tests.values())) >= 0 == sum(tests.values())
    }
    for test, sites in surpluses.items():
        if moved.issuperset(sites):
            survey.sharing.add(test)
            survey.priors[test].update(other for site in sites for other in by_site[site] if other < test)
        else:
            survey.sensitive.add(test)


def _is_seeded_anywhere(ours: list[Record], theirs: list[Record]) -> bool:
    return any(_agree(ours, theirs, kind) for kind in ("chance-before", "chance-after"))


def _agree(one: list[Record], other: list[Record], kind: str) -> bool:
    """Whether a random generator was in the same state in both passes."""
    states = zip(" ".join(notes(one, kind)).split(), " ".join(notes(other, kind)).split(), strict=False)
    return any(ours == theirs != "-" for ours, theirs in states)


def _drawing_from_a_seed(forward: Pass, backward: Pass) -> Iterator[int]:
    """The tests whose random numbers are fixed by a seed that was set before them, and by the draws since."""
    is_seeded = _agree(of_kind(forward, "outside"), of_kind(backward, "outside"), "chance-after")
    twins = {record.key: [record] for record in of_kind(backward, "test")}
    for place, record in enumerate(of_kind(forward, "test")):
        if record.notes and any(notes([record], "chance-after")):
            twin = twins.get(record.key, [])
            if _agree([record], twin, "chance-after") and not _agree([record], twin, "chance-before"):
                is_seeded = True  # It sets the seed itself.
            elif is_seeded:
                yield place


def _by_owner(run: Pass) -> dict[tuple[str, str], list[Record]]:
    owned: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in run.records:
        if record.kind in ("test", "fixture"):
            owned[record.kind, record.key].append(record)
    return owned


def _mean_counts(records: list[Record]) -> dict[int, float]:
    """A fixture with parameters may be set up more often in one order."""
    total: Counter[int] = Counter()
    for record in records:
        total.update(dict(zip(record.sites, record.counts, strict=True)))
    return {site: count / len(records) for site, count in total.items()}
