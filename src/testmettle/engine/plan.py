"""Which tests a mutation needs, and the cheapest route that is sound for it. Pure."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from testmettle.engine.inventory import Inventory
from testmettle.engine.survey import Survey
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import ROUTES, Route

# Choosing among the tests of a suite this small saves less than checking the choice costs.
SMALL_SUITE_TESTS, SMALL_SUITE_SECONDS = 25, 1.0
OVERHEAD: dict[Route, float] = {"warm": 0.008, "cold": 0.06, "process": 0.0}
UNCOUNTED_LOOP_SHARE = 0.2
USUAL_SURVIVAL = 0.2
QUICK_TEST = 0.03


@dataclass(frozen=True)
class Plan:
    route: Route
    candidates: Sequence[int]  # The tests that may kill it, to take the likeliest from.
    tests: Sequence[int]  # All of these must pass, in this order, for it to be alive.
    readers: Sequence[int] = ()  # And these, in a fresh import: they see the source, not the running code.
    whole: Route | None = None  # And the whole suite, by this route.
    database: Literal["template", "check", "migrate"] = "template"
    reached_by: Sequence[int] | None = None
    is_stateless: bool = False  # Nothing that its code computes is kept from one test for the next.


REFERENCE = Plan("process", (), (), whole="process", database="migrate")


class Planner:
    def __init__(self, survey: Survey, inventory: Inventory, fastest: Route, reference: bool) -> None:
        self._survey, self._inventory, self._reference = survey, inventory, reference
        self.fastest = fastest
        self._plans: dict[tuple[Subject, tuple[int, ...]], Plan | None] = {}
        self._seconds = sum(test.own_wall for test in survey.tests)
        self.is_small = len(survey.tests) <= SMALL_SUITE_TESTS and self._seconds <= SMALL_SUITE_SECONDS
        self.is_exact = reference or self.is_small  # Every trial is the whole suite.
        self._touching_globals = {site for name in survey.writers for site in survey.mentions.get(name, ())}

    def sites(self, thing: Subject | Mutation) -> list[int]:
        path = thing.path if isinstance(thing, Subject) else thing.subject.path
        return [self._survey.first_sites[path] + site for site in self._inventory.sites[thing]]

    def plan(self, mutation: Mutation) -> Plan | None:
        """None if no test reaches it."""
        key = mutation.subject, tuple(self.sites(mutation))
        if key not in self._plans:
            self._plans[key] = self._plan(*key)
        return self._plans[key]

    def _plan(self, subject: Subject, sites: Sequence[int]) -> Plan | None:
        survey = self._survey
        if self._reference:
            return REFERENCE
        cold = slower(self.fastest, "cold")
        at_import = subject.path in survey.read_at_import or not survey.at_import.isdisjoint(sites)
        database: Literal["template", "check", "migrate"] = "check" if at_import else "template"
        if not survey.migrating.isdisjoint(sites):
            database = "migrate"
        if at_import:
            return Plan(cold, () if self.is_small else self._hints(subject), (), whole=cold, database=database)

        reaching = survey.reaching(sites)
        readers = sorted(survey.readers.get(subject.path, set()) | survey.opaque)
        if not reaching and not readers:
            return None
        ending = cold if survey.ending_decides else None
        if self.is_small:
            route = cold if readers else ending or self.fastest
            return Plan(route, (), (), whole=route, database=database, reached_by=sorted(reaching))
        is_stateful = not (survey.stateful.isdisjoint(sites) and self._touching_globals.isdisjoint(self.sites(subject)))
        whole = ending or (self.fastest if is_stateful else None)
        candidates = sorted(reaching - survey.needs.keys())
        return Plan(
            self.fastest,
            candidates,
            self.in_order(reaching),
            self.in_order(readers),
            whole,
            database,
            sorted(reaching),
            not whole,
        )

    def reached_by(self, mutation: Mutation) -> Sequence[int] | None:
        """The tests that run the mutated code. None where it runs at import, so that any test may see its effect."""
        plan = self.plan(mutation)
        return plan.reached_by if plan else ()

    def narrowed(self, plan: Plan, tests: Collection[int]) -> Plan:
        """For a mutation that all other tests are known to pass. It will likely live, so there is no guessing."""
        readers = self.in_order(set(plan.readers).intersection(tests))
        return replace(plan, candidates=(), tests=self.in_order(tests), readers=readers, whole=None)

    @cached_property
    def self_contained(self) -> set[int]:
        """Quick tests that, as far as the survey shows, take nothing from others and leave them nothing."""
        survey = self._survey
        entangled = survey.order_bound | survey.opaque | survey.wavering | survey.needs.keys()
        entangled.update(*survey.writers.values(), *survey.readers.values(), *survey.needs.values())
        return {
            place
            for place, test in enumerate(survey.tests)
            if not (place in entangled or survey.priors.get(place) or test.claims or test.exclusive)
            and test.wall < QUICK_TEST
        }

    def cpu_share(self, mutation: Mutation) -> float:
        """Spins are most of the time spent on limits, and most come from edits of loops that count nothing."""
        return UNCOUNTED_LOOP_SHARE if mutation in self._inventory.in_uncounted_loops and not self.is_exact else 1

    def in_order(self, tests: Collection[int]) -> list[int]:
        """These tests, those that depend on them, and what all of them need before them."""
        chosen = set(tests)
        for test, needs in self._survey.needs.items():
            if test in chosen or not needs.isdisjoint(tests):
                chosen |= {test, *needs}
        return self.prepared(chosen)

    def prepared(self, tests: Iterable[int]) -> list[int]:
        chosen = set(tests)
        earlier = (table[test] for table in (self._survey.priors, self._survey.needs) for test in table.keys() & chosen)
        return sorted(chosen.union(*earlier))

    def _hints(self, subject: Subject) -> list[int]:
        """Any test may see a value made at import. The likeliest run code that is in the subject, or that names it."""
        survey = self._survey
        naming = survey.mentions.get(subject.name.rpartition(".")[2], ())
        hints = survey.reaching([*self.sites(subject), *naming]) or self._by_file.get(subject.path)
        return sorted((hints or set(range(len(survey.tests)))) - survey.needs.keys())

    @cached_property
    def _by_file(self) -> dict[str, set[int]]:
        by_file: dict[str, set[int]] = {}
        for subject in self._inventory.places:
            if subject.path in self._survey.first_sites:
                by_file.setdefault(subject.path, set()).update(self._survey.reaching(self.sites(subject)))
        return by_file

    def tests_of(self, mutations: Iterable[Mutation]) -> list[int] | None:
        """The tests selected for some mutations; None for the whole suite."""
        plans = {id(plan): plan for mutation in mutations if (plan := self.plan(mutation))}.values()
        if any(plan.whole for plan in plans):
            return None
        return sorted({test for plan in plans for test in (*plan.tests, *plan.readers)})

    def estimate(self, mutation: Mutation) -> float:
        """Roughly, the seconds that one worker will spend on it."""
        if not (plan := self.plan(mutation)):
            return 0.0
        tests, startup = self._survey.tests, self._survey.startup
        overhead = OVERHEAD[plan.route] + startup * {"warm": 0, "cold": 0.2, "process": 1}[plan.route]
        first = min((tests[test].wall for test in plan.candidates[:20]), default=self._seconds / 3)
        everything = self._seconds + overhead if plan.whole else sum(tests[test].own_wall for test in plan.tests)
        return overhead + first + USUAL_SURVIVAL * everything


def slower(one: Route, other: Route) -> Route:
    return max(one, other, key=ROUTES.index)
