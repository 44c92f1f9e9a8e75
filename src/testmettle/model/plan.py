"""The one rule for which tests a mutation needs, and for the cheapest runner that is sound for it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from .baseline import Baseline, Record, is_session_fixture
from .subjects import Subject
from .trials import COMMAND_TEST, RunnerName

DatabaseUse = Literal["template", "check", "migrate"]
"""Whether a trial may clone the baseline's test database, must check that it still fits, or must make its own."""
LIBRARY_STATE = "<a library's own state>"
"""Among a subject's names if it changes that, which cannot be inspected."""
BINDING_ENDING = ("limits-warnings", "claim", "made", "migrates", "child", "program")
"""With such a note outside the tests, the framework's ending must follow a start of its own."""


@dataclass(frozen=True)
class Reach:
    """What must run, or be read, for a mutation to matter."""

    path: str
    sites: tuple[int, ...]
    names: frozenset[str] = frozenset()  # The variables and attributes that its subject uses.
    changes_literals: bool = False
    definition: int | None = None  # For a default that is set in place: the site that evaluates it.


@dataclass(frozen=True)
class Plan:
    """What it takes to call a mutation alive."""

    runner: RunnerName
    tests: tuple[int, ...] = ()  # All of these must pass. In the suite's order.
    opaque: tuple[int, ...] = ()  # So must these, under the user's own command.
    hints: tuple[int, ...] = ()  # Tests that may notice, though they do not run the mutated code.
    needs_whole_suite: bool = False
    runs_at_import: bool = False
    reached_by: tuple[int, ...] | None = None  # None if any test may see its effect.
    needs_fresh_import: tuple[int, ...] = ()  # Those of `tests` that keep what they read in the source.
    first_writer: int | None = None  # The first of `tests` that leaves something for later ones.
    database: DatabaseUse = "template"
    may_end_in_fork: bool = True  # The framework's ending needs no reports, and undoes nothing outside the sandbox.
    after_import: "Plan | None" = None  # What it takes instead, if the imports turn out to leave the usual state.

    @property
    def is_reached(self) -> bool:
        return bool(self.tests or self.opaque or self.needs_whole_suite)

    def without_reuse(self) -> "Plan":
        """Give the plan for when no verdict may come from a process that has run other trials."""
        runner = "fork" if self.runner == "in place" else self.runner
        return replace(self, runner=runner, after_import=self.after_import and self.after_import.without_reuse())

    def narrowed(self, tests: Collection[int]) -> "Plan":
        """Give the plan for when all other tests are known to pass, or are of no interest."""
        chosen = tuple(sorted(tests))
        return replace(
            self,
            tests=tuple(test for test in chosen if test not in self.opaque),
            opaque=tuple(test for test in chosen if test in self.opaque),
            needs_fresh_import=tuple(test for test in chosen if test in self.needs_fresh_import),
            needs_whole_suite=self.runner == "subprocess",
            after_import=None,
        )


REFERENCE = Plan("subprocess", needs_whole_suite=True, database="migrate")


class Planner:
    """Makes plans from a baseline. Mutations with the same reach get the very same object."""

    def __init__(self, baseline: Baseline, is_reference: bool = False) -> None:
        self._baseline = baseline
        self._is_reference = is_reference or baseline.is_blind
        self._has_command = any(test.case.id == COMMAND_TEST for test in baseline.tests)
        self._plans: dict[Reach, Plan] = {}
        self._at_import = frozenset(baseline.startup.site_numbers)
        self._everything = tuple(test for test in range(len(baseline.tests)) if test not in baseline.opaque)
        self._at_exit = frozenset(baseline.ending.site_numbers)
        self._uninspectable = [{LIBRARY_STATE}, *({*path.split(".")} for path in baseline.noted("uninspectable"))]
        notes = baseline.startup.notes | baseline.ending.notes
        self._may_end_in_fork = not any(kind in BINDING_ENDING for kind, _ in notes)
        self._ending_decides = bool(baseline.noted("decides-status"))
        self._inspected = baseline.noted("defaults")

    def reach_in_suite(self, reach: Reach, subject: Subject) -> Reach:
        """A default only matters to calls, unless something looks at it, as `inspect.signature` does."""
        if reach.definition is not None and f"{subject.path}:{subject.name}" in self._inspected:
            return replace(reach, sites=(*reach.sites, reach.definition))
        return reach

    def plan(self, reach: Reach) -> Plan:
        if reach not in self._plans:
            plan = REFERENCE if self._is_reference else self._plan(reach)
            self._plans[reach] = REFERENCE if self._has_command and plan.is_reached else plan
        return self._plans[reach]

    def covering(self, sites: Iterable[int]) -> set[int]:
        """Find the tests that run these sites, themselves or in a wide fixture."""
        sites = list(sites)
        own = (test for site in sites for test in self._tests_by_site.get(site, ()))
        by_fixtures = (test for fixture in self._fixtures_running(sites) for test in self._spans[fixture.key])
        return {*own, *by_fixtures}

    def _plan(self, reach: Reach) -> Plan:
        plan = self._plan_for_tests(reach)
        is_read = ("read", reach.path) in self._baseline.startup.notes
        if not is_read and self._at_import.isdisjoint(reach.sites):
            return plan
        tests = tuple(sorted(self.covering(reach.sites) - self._baseline.opaque))
        may_compare = not (is_read or plan.needs_whole_suite or plan.database == "migrate" or self._ending_decides)
        return Plan(
            "fresh import",
            tests,
            plan.opaque,
            hints=self._everything,
            needs_whole_suite=True,
            runs_at_import=True,
            database="migrate" if plan.database == "migrate" else "check",
            after_import=plan if may_compare else None,
        )

    def _plan_for_tests(self, reach: Reach) -> Plan:
        """Plan for the mutated code's runs once the tests are collected."""
        baseline = self._baseline
        fixtures = self._fixtures_running(reach.sites)
        covering = self.covering(reach.sites)
        opaque = tuple(sorted(baseline.opaque))
        migrates = any(("migrates", "") in fixture.notes for fixture in fixtures)
        readers = self._tests_noting(("read", reach.path))
        tests = tuple(sorted(self._with_followers(covering | readers) - baseline.opaque))
        runs_at_exit = not self._at_exit.isdisjoint(reach.sites) or ("read", reach.path) in baseline.ending.notes
        is_uninspectable = any(names <= reach.names for names in self._uninspectable)
        # What such a fixture leaves depends on the tests that ran meanwhile, so it cannot be compared.
        has_effects = any(fixture.effect or any(fixture.noted("leaves")) for fixture in fixtures)
        lives_on = any(is_session_fixture(fixture.key) for fixture in fixtures)
        guessing_literals = self._tests_noting(("tries-literals", "")) if reach.changes_literals else set()
        return Plan(
            runner="fork" if lives_on or is_uninspectable else "in place",
            tests=tests,
            opaque=opaque,
            needs_whole_suite=runs_at_exit or bool(tests and (self._ending_decides or is_uninspectable or has_effects)),
            reached_by=tuple(sorted(covering)),
            needs_fresh_import=tuple(sorted(guessing_literals.intersection(tests))),
            first_writer=next((test for test in tests if baseline.tests[test].is_writer), None),
            database="migrate" if migrates else "template",
            may_end_in_fork=self._may_end_in_fork,
        )

    def _with_followers(self, tests: Collection[int]) -> set[int]:
        """Add the later users of each file or database that these tests write."""
        found = set(tests)
        is_growing = True
        while is_growing:
            size = len(found)
            for resource in self._baseline.resources:
                if writers := found & resource.writers:
                    first = min(writers)
                    found.update(user for user in resource.users if user > first)
            is_growing = len(found) > size
        return found

    def _fixtures_running(self, sites: Sequence[int]) -> list[Record]:
        keys = {key for site in sites for key in self._fixtures_by_site.get(site, ())}
        return [self._baseline.fixtures[key] for key in keys]

    def _tests_noting(self, note: tuple[str, str]) -> set[int]:
        return self._tests_by_note.get(note, set())

    @cached_property
    def _tests_by_site(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for place, test in enumerate(self._baseline.tests):
            for site in test.record.site_numbers:
                found[site].append(place)
        return found

    @cached_property
    def _fixtures_by_site(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for fixture in self._baseline.fixtures.values():
            for site in fixture.site_numbers:
                found[site].append(fixture.key)
        return found

    @cached_property
    def _spans(self) -> dict[str, list[int]]:
        """The tests during which each wide fixture is alive. Even those that do not ask for it see its effects."""
        found = defaultdict(list)
        for place, test in enumerate(self._baseline.tests):
            for key in test.record.fixtures:
                found[key].append(place)
        return found

    @cached_property
    def _tests_by_note(self) -> dict[tuple[str, str], set[int]]:
        found = defaultdict(set)
        for place, test in enumerate(self._baseline.tests):
            for note in test.record.notes:
                found[note].add(place)
        for fixture in self._baseline.fixtures.values():
            for note in fixture.notes:
                found[note].update(self._spans[fixture.key])
        return found
