"""Finding what a test has changed in its process, and undoing it."""

import logging
import os
import random
import sys
import textwrap
from types import ModuleType, SimpleNamespace

import pytest

from testmettle.worker.frameworks.pytest_options import is_internal
from testmettle.worker.testing.state.timeline import Timeline
from testmettle.worker.testing.state.tracking import State

SHOP = """
    import collections, contextvars, functools, io, itertools, logging, os, random, string, threading

    count, names, prices, seen = 0, ["a", "b"], {"a": [1], "b": [2]}, {1}
    queue, ordered, nested = collections.deque([1]), collections.OrderedDict(a=1, b=2), ({"deep": []},)
    dice, numbers, lock, text = random.Random(1), itertools.count(), threading.Lock(), io.StringIO()
    data = type("Data", (io.BytesIO,), {})(b"abc")
    wrapper = type("Wrapper", (io.TextIOWrapper,), {})(io.BytesIO())
    letters, mode = (letter for letter in "abc"), contextvars.ContextVar("mode")

    class Till:
        rate = 1
        def __init__(self):
            self.total = 0

    class Slim:
        __slots__ = ("size",)

    till, slim = Till(), Slim()

    def counter(calls=0):
        def call():
            nonlocal calls
            calls += 1
        return call

    call = counter()

    def remember(item, items=[]):
        items.append(item)

    @functools.lru_cache
    def square(n):
        return n * n

    square(2)
    cube = functools.cache(lambda n: n**3)

    def picture():
        return repr([
            count, names, prices, seen, queue, ordered, nested, dice.getstate(), Till.rate, vars(till),
            getattr(slim, "size", None), call.__closure__[0].cell_contents, remember.__defaults__, vars(remember),
            square.cache_info().currsize, cube.cache_info().currsize,
            "extra" in globals(), hasattr(Till, "extra"), string.digits,
            os.getcwd(), os.environ.get("SHOP"), logging.root.manager.disable, logging.getLogger("shop").level,
        ])
"""
UNDONE = [
    "count += 1",
    "extra = []",
    "names.reverse()",
    "names = [*names, 'c']",
    "prices['a'].append(3)",
    "prices['a'] = prices.pop('a')",
    "seen.add(len(seen) + 1)",
    "queue.appendleft(0)",
    "ordered.move_to_end(next(iter(ordered)))",
    "nested[0]['deep'].append({})",
    "dice.random()",
    "Till.rate += 1",
    "Till.extra = 1",
    "till.total += 1",
    "till.other = Till()",
    "slim.size = 1",
    "call()",
    "remember(1)",
    "remember.flag = True",
    "square(3)",
    "cube(3)",
    "square.cache_clear()",
    "string.digits = '01'",
    "os.chdir('..')",
    "os.environ['SHOP'] = 'open'",
    "logging.disable(50)",
    "logging.getLogger('shop').setLevel(10)",
]
LASTING = ["next(numbers)", "lock.acquire()", "text.write('a')", "next(letters)", "wrapper.write('a')"]
LASTING += ["data.write(b'x'); data.seek(0)"]
HARMLESS = [
    "names.append(1); names.pop()",
    "count = int('0')",
    "sorted(prices)",
    "square(2)",
    "import colorsys as _; del _",
]


class Process:
    """A module of a project, with its state tracked."""

    def __init__(self, folder, monkeypatch):
        self.shop = ModuleType("shop")
        self.shop.__file__ = str(folder / "shop.py")
        monkeypatch.setitem(sys.modules, "shop", self.shop)
        self.run(textwrap.dedent(SHOP))
        self.state = State(
            SimpleNamespace(code=folder, project=folder / "code", folder=folder, pytest_temporary=folder / "tmp"),
            is_internal,
        )
        self.state.settle()
        self.timeline = Timeline(self.state)
        self.timeline.begin()

    def run(self, code):
        exec(code, vars(self.shop))

    def effect_of(self, code):
        self.state.catch_up()
        self.run(code)
        changes = self.state.changes()
        self.timeline.note(changes)
        return self.state.effect_of(changes)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Give a way to start a `Process`. The pytest that runs this is put back as it was, even if no rollback works."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("string.digits", "0123456789")
    monkeypatch.setenv("SHOP", "closed")
    yield lambda: Process(tmp_path, monkeypatch)
    logging.disable(logging.NOTSET)


def test_each_change_is_seen_and_undone(start):
    process = start()
    before = process.shop.picture()
    for code in UNDONE:
        effect = process.effect_of(code)

        assert effect and not effect.is_lasting, code
        assert process.shop.picture() != before, code
        assert process.timeline.roll_back(), code
        assert process.shop.picture() == before, code


def test_a_rollback_keeps_the_very_objects(start):
    process = start()
    names = process.shop.names

    process.effect_of("names.clear(); names = ['a', 'b']")
    process.timeline.roll_back()

    assert process.shop.names is names
    assert names == ["a", "b"]


def test_a_rollback_hashes_no_key_that_has_stayed(start):
    process = start()
    process.effect_of("hashed = []; prices[type('Key', (), {'__hash__': lambda _: hashed.append(1) or 1})()] = 1")
    process.timeline.keep()
    process.timeline.begin()

    process.effect_of("prices['a'] = prices['c'] = 0")

    assert process.timeline.roll_back()
    assert (process.shop.hashed, process.shop.prices["a"], len(process.shop.prices)) == ([1], [1], 3)


def test_an_address_or_the_number_of_a_temporary_folder_is_no_difference(start, tmp_path):
    texts = [f"<A at 0x7f00000{n}> in {tmp_path / 'tmp' / f'test_a{n}'}/b{m}" for n, m in ((1, 1), (2, 1), (2, 2))]

    first, same, other = (start().effect_of(f"count = {text!r}") for text in texts)

    assert first == same != other


@pytest.mark.parametrize("code", LASTING)
def test_what_cannot_be_undone_is_seen_and_said(start, code):
    process = start()

    assert process.effect_of(code).is_lasting
    assert not process.timeline.roll_back()


def test_what_leaves_all_as_it_was_is_no_change(start):
    process = start()

    assert [code for code in HARMLESS if process.effect_of(code)] == []


def test_effects_are_equal_in_two_processes_just_if_the_changes_are(start):
    codes = ["till.other = Till()", "till.other = Slim()", "till.other = till", "till.other = 1", "till.other = 1.0"]

    first, second = ([start().effect_of(code) for code in codes] for _ in range(2))

    assert first == second
    assert len({effect.digest for effect in first}) == len(codes)


def test_any_tests_starting_state_can_be_had_again_in_any_order(start):
    chance, process = random.Random(1), start()
    timeline, pictures = process.timeline, [process.shop.picture()]
    for _ in range(12):
        process.effect_of("\n".join(chance.sample(UNDONE, 3)))
        timeline.keep()
        pictures.append(process.shop.picture())

    for test in [*chance.choices(range(13), k=40), 0]:
        timeline.begin()
        assert timeline.move_to(test)
        assert process.shop.picture() == pictures[test]
        process.effect_of("\n".join(chance.sample(UNDONE, 3)))
        assert timeline.roll_back()

    assert (process.shop.picture(), os.environ["SHOP"]) == (pictures[0], "closed")
