"""Infection probes: they change nothing, and where one sees no difference, the mutant does just the same."""

import builtins
import random
from collections import defaultdict

import pytest

from testmettle.model.infection import Infection, without_spared
from testmettle.model.plan import REFERENCE, Plan
from testmettle.mutation.generate import mutations_in
from testmettle.mutation.operators import select_operators
from testmettle.mutation.source import decode, parse, with_subject
from testmettle.mutation.subjects import subjects_in
from testmettle.worker.infection.instrumenting import compile_with_infection_probes
from testmettle.worker.infection.probing import Probes, builtin_name
from testmettle.worker.sandbox.loading import count_into

NAME = "__counts__"
SOURCE = """
total = 0

class Box:
    level = 0
    def __init__(self, size): self.size, self._hidden = size, size
    @property
    def hidden(self): return self._hidden
    def is_small(self, limit=2, *, strict=False):
        return self.size < limit if strict else self.size <= limit

def at(items, place):
    try:
        return items[place]
    except IndexError:
        return None

def safely(a):
    try:
        return a.size
    except Exception:
        return 0

def grown(items, more):
    items += more
    return True

def counted(a):
    if a is Box:
        global total
    total = 1
    return True

def limits(a, b):
    if a >= b:
        return "high"
    elif 0 < a <= 2 and b != 3:
        return "middle"
    return -a if not b else a % 2

def conditions(a, b):
    if (
        a and b  # Both.
        or a is None
    ):
        return 1
    return [x for x in (0, 1, 2) if x == a or x in (b, 5)], a or b

def members(a, b):
    if a in b and len(b) > 1:
        return b[a]
    return b[1:2] if isinstance(b, (str, list)) else hasattr(b, "size")

def attributes(a, b):
    a.size = b
    a.level = 0
    if a.hidden == b or a.is_small():
        a.size += 1
    return getattr(a, "absent", 1) == 1

def items(a, b):
    a[0] = b
    c = b
    c -= 0
    return c

def recursion(a, b, again=True):
    if a == b:
        return 1
    if again:
        return recursion(b, a, again=False)

def calls(a, b):
    at(a, 1)
    if safely(a) == 7 or at(b, 0) == "a":
        return a.lower()
    while a is b and grown(a, b) and counted(a):
        return total
    return f"{a.strip() if type(a) is str else b!r:>{3}}"
"""
FUNCTIONS = ("limits", "conditions", "members", "attributes", "items", "recursion", "calls")
SPECIAL = ["bool", "len", "eq", "ne", "lt", "le", "gt", "ge", "contains", "getitem", "setitem", "hash", "getattr"]
SPECIAL += ["setattr", "neg", "mod", "add", "iadd", "isub"]


def spy(base, names, log):
    """Make a class that logs each call of these special methods."""

    def method(name):
        def logged(self, *arguments):
            log.append(name)
            if len(log) > 20:  # Python looks for a member by asking for ever more items.
                raise IndexError
            return {"len": 1, "hash": 0}.get(name, True)

        return logged

    return type("Spy", (base,), {f"__{name}__": method(name) for name in names} | {"__repr__": lambda self: "spy"})


def value(chance, names, log):
    def box(**extras):
        return type("Box", (names["Box"],), extras)(chance.choice([0, 1, 2, 3]))

    makers = [
        *[lambda: chance.choice([0, 1, 2, 3, -1, 2.0, -0.0, True, None, 1000 + chance.randrange(2)])] * 5,
        lambda: "".join(chance.choice(["", "a", "ab", " Ab", "abc"])),
        lambda: [chance.randrange(3) for _ in range(chance.randrange(3))],
        lambda: {0: 0, 1: "a"},
        lambda: (0, 1),
        lambda: defaultdict(int),
        lambda: [spy(object, SPECIAL, log)()],
        lambda: spy(chance.choice([object, str, int, list, dict]), chance.sample(SPECIAL, 6), log)(),
        *[box] * 3,
        lambda: box(hidden=property(lambda self: log.append("hidden"))),
        lambda: box(size=property(lambda self: 1, lambda self, size: log.append("size"))),
        lambda: box(__getattr__=lambda self, name: log.append(name)),
    ]
    return chance.choice(makers)()


def shown(thing):
    return vars(thing) if type(thing).__name__ == "Box" else repr(thing)


def outcome(code, function, seed):
    """Give all that can be seen of one call."""
    exec(code, names := {})
    chance, log = random.Random(seed), []
    a = value(chance, names, log)
    b = a if chance.random() < 0.2 else value(chance, names, log)
    try:
        result = names[function](a, b)
    except Exception as error:
        result = type(error)
    is_text = function == "calls" and isinstance(result, str) and " object at " in result
    is_given = (result is a, result is b) if type(result) not in (int, float, str) else ()
    seen = list(log), is_given, names["total"]
    return seen, is_text or repr(shown(result)).partition(" object at ")[0], *map(_without_addresses, (a, b))


def _without_addresses(thing):
    return repr(shown(thing)).partition(" object at ")[0]


@pytest.fixture
def probed(monkeypatch):
    """Give the sample's file, its mutations, its code with probes, and a function that gives those not infected."""
    file = decode("m.py", "m", SOURCE.encode())
    tree = parse(file)
    mutations = dict(enumerate(mutations_in(file, tree, subjects_in(file, tree), select_operators(["all"]))))
    code, numbers = compile_with_infection_probes(file, mutations, 1, NAME)
    for name in (NAME, f"{NAME}hit__", builtin_name(NAME)):
        monkeypatch.setattr(builtins, name, None, raising=False)
    count_into([0] * 1000, NAME)
    probes = Probes(len(mutations), NAME)

    def spared():
        [(_, infected)] = probes.take()
        return numbers.difference(map(int, infected.split()))

    return file, mutations, code, spared


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_mutant_does_the_same_wherever_its_probe_sees_no_difference(probed, function):
    file, mutations, code, spared = probed
    original = compile(SOURCE, "m.py", "exec")
    mutants = {
        number: compile(with_subject(file, mutation.subject, mutation.source), "m.py", "exec")
        for number, mutation in mutations.items()
        if mutation.subject.name == function
    }
    checked = 0

    for seed in range(250):
        usual = outcome(original, function, seed)
        assert outcome(code, function, seed) == usual, seed
        for number in spared().intersection(mutants):
            assert outcome(mutants[number], function, seed) == usual, (seed, mutations[number].source)
            checked += 1

    assert checked > 250


@pytest.mark.parametrize(
    ("old", "new", "same", "other"),
    [
        ("a >= b", "a > b", "limits(2, 1)", "limits(1, 1)"),
        ("if a >= b", "if False", "limits(0, 1)", "limits(1, 1)"),
        ("b != 3", "b != 4", "limits(1, 2)", "limits(1, 3)"),
        (" and b != 3", "", "limits(1, 2)", "limits(1, 3)"),
        ("a.size = b", "pass", "attributes(Box(1), 1)", "attributes(Box(1), 2)"),
        (" or a.is_small()", "", "attributes(Box(1), 5)", "attributes(Box(5), 1)"),
        ("a.hidden == b or ", "", "attributes(Box(1), 5)", "attributes(Box(5), 5)"),
        ("    at(a, 1)", "    pass", "calls('', '')", "calls('a' * 2, [1]); at = print; calls('', '')"),
        ("return a.lower()", "return a", "calls('ab', 'a')", "calls('Ab', 'a')"),
    ],
)
def test_a_probe_tells_the_calls_in_which_its_mutation_makes_no_difference(probed, old, new, same, other):
    file, mutations, code, spared = probed
    wanted = SOURCE.replace(old, new).encode()
    [number] = (number for number, one in mutations.items() if with_subject(file, one.subject, one.source) == wanted)
    exec(code, names := {})

    exec(same, names)
    assert number in spared()
    exec(other, names)
    assert number not in spared()


class Suite:
    """Stands for a baseline whose tests get quicker."""

    def __init__(self):
        self.tests = [type("Test", (), {"wall": 9 - place}) for place in range(9)]


ORDINARY = Plan("fork", (1, 2, 3), needs_whole_suite=True)


@pytest.mark.parametrize(
    ("plan", "spared", "left"),
    [
        (ORDINARY, 0b0100, Plan("fork", (1, 3), needs_whole_suite=True)),
        (ORDINARY, 0b1110, Plan("fork", (3,))),
        (Plan("fresh import", (1,), runs_at_import=True, after_import=ORDINARY), 0b1110, Plan("fork", (3,))),
        (unsure := Plan("fresh import", (1,), runs_at_import=True), 0b1110, unsure),
        (REFERENCE, 0b1110, REFERENCE),
    ],
)
def test_a_plan_keeps_the_infected_tests_or_else_the_quickest(plan, spared, left):
    assert without_spared(plan, Infection(spared), Suite()) == left
