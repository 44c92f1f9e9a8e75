"""A made-up suite in place of a worker, for cases that real tests bring about only by chance or after a long wait."""

import itertools
from dataclasses import asdict, replace

from testmettle.engine.bench import Bench
from testmettle.engine.plan import Planner
from testmettle.engine.survey import Survey
from testmettle.worker.messages import Edit, Order

from testmettle.model.subjects import Edit as TextEdit
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import Trial
from testmettle.run.inventory import Inventory
from testmettle.worker import messages

SIZE = 30  # Enough tests for the engine to choose among them.
SUBJECT = Subject("ages.py", "ages", "is_adult", 1, "def is_adult(age):\n    return age >= 18", True)
ENDINGS = {
    "fails": {"status": 1, "finished": True},
    "fails slowly": {"status": 1, "finished": True, "runtime": 2.5},
    "fails and hangs": {"status": 137, "exceeded": "wall"},
    "spins": {"status": 155, "exceeded": "cpu"},
    "waits": {"status": 137, "exceeded": "wall"},
    "deadlocks": {"status": 137, "exceeded": "deadlock"},
    "crashes": {"status": 139},
    "exits": {"status": 0},
}


def mutation_of(subject, code="c0de", line=2):
    return Mutation(
        subject, "shift_boundary", TextEdit(len(subject.source), 0, f"  # {code}"), code, (line, 0), (line, 1), line
    )


def in_turn(*outcomes):
    """Over and over."""
    turns = itertools.cycle(outcomes)
    return lambda order, earlier: next(turns)


def at_first(*outcomes):
    """And then it passes."""
    turns = iter(outcomes)
    return lambda order, earlier: next(turns, "passes")


def after(test, outcome, otherwise="passes"):
    return lambda order, earlier: outcome if test in earlier else otherwise


def on(route, outcome):
    return lambda order, earlier: outcome if order.route == route else "passes"


def dawdles(order, earlier):
    return "spins" if order.hasty else "passes"


class Suite:
    """`original` says how tests end, if not by passing, and `mutant` how that differs with any mutation.

    `upset` may give what a whole trial ends in, before any test.
    """

    number = 7

    def __init__(self, size, mutant, original, upset):
        self.size, self.mutant, self.original, self.upset = size, mutant, original, upset
        self.orders, self.strays, self.spares = [], [], None

    def can_have_spares(self):
        return bool(self.spares)

    def spare(self):
        return self.spares.pop()

    def ask(self, name, edit, **fields):
        assert name == "trial"
        self.orders.append(order := Order(edit=edit and Edit(**edit), **fields))
        return asdict(self.run(order)) | {"strays": self.strays}

    def run(self, order):
        trial = Trial(order.route, self.number, runtime=0.1)
        if upset := self.upset(order):
            return replace(trial, **upset)
        habits = self.original | (self.mutant if is_mutated(order) else {})
        tests = list(range(self.size) if order.tests is None else order.tests)
        for count, test in enumerate(tests):
            habit = habits.get(test, "passes")
            outcome = habit(order, tests[:count]) if callable(habit) else habit
            trial = replace(trial, started=count + 1)
            if outcome == "fails" and test in (order.tolerated or ()):
                trial = replace(trial, tolerated=(*trial.tolerated, test))
            elif outcome != "passes":
                failed = (f"t{test}",) if outcome.startswith("fails") else ()
                return replace(trial, killer=test, failed=failed, **ENDINGS[outcome])
        return replace(trial, status=0, finished=True)


def is_mutated(order):
    return bool(order.edit and "#" in order.edit.source)


class LoggingBench(Bench):
    def __init__(self):
        super().__init__()
        self.log = []

    def run(self, worker, order, alone=False):
        tests = ["all"] if order.tests is None else map(str, order.tests)
        code = "" if is_mutated(order) else "neutral" if order.edit else "unmutated"
        words = ["scout" if order.scouts else order.route, *tests, code, "hasty" * order.hasty, "alone" * alone]
        self.log.append(" ".join(filter(None, words)))
        return super().run(worker, order, alone)


class World:
    """One mutation at site 0, which the tests in `reach` run. Tests take 50 ms, too long for a scout."""

    def __init__(
        self,
        mutant=(),
        original=(),
        upset=lambda order: None,
        *,
        reach=(0, 1, 2),
        size=SIZE,
        wall=0.05,
        tests=(),
        suspects=(),
        fastest="warm",
        subject=SUBJECT,
        startup=1.0,
        **surveyed,
    ):
        self.suite = Suite(size, dict(mutant), dict(original), upset)
        self.subject, self.mutation = subject, mutation_of(subject)
        self.edit = Edit(subject.path, 0, self.mutation.source)
        described = [describe(place, **{"wall": wall} | dict(tests).get(place, {})) for place in range(size)]
        self.survey = Survey(described, {subject.path: 0}, startup, {0: list(reach)}, [1] * size, **surveyed)
        self.inventory = Inventory([subject], [self.mutation], {subject: 0}, {subject: [0], self.mutation: [0]})
        self.planner = Planner(self.survey, self.inventory, fastest, reference=False)
        self.bench = LoggingBench()
        self.bench.prepared = self.planner.prepared
        self.bench.suspects.update(dict.fromkeys(suspects, "is flaky"))
        self.log = self.bench.log

    def add_mutation(self, site, reach, subject=None):
        subject, survey, inventory = subject or self.subject, self.survey, self.inventory
        mutation = mutation_of(subject, f"site{site}", line=2 + site)
        survey.reach[site] = list(reach)
        survey.first_sites.setdefault(subject.path, 0)
        inventory.places.setdefault(subject, len(inventory.places))
        inventory.mutations.append(mutation)
        inventory.sites[mutation] = [site]
        inventory.sites.setdefault(subject, []).append(site)
        return mutation


def describe(place, wall, file="test_a.py", **facts):
    return messages.Test(f"t{place}", f"{file}::t{place}#0", file, wall, wall, own_wall=wall, **facts)
