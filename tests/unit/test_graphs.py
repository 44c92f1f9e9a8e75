"""Where the graphs of two imports differ, and which tests can tell."""

import random

import pytest

from testmettle.worker.graphs import ABSENT, ALL, ANYTHING, KEPT, Readers, differences, holders_in
from testmettle.worker.testing.imports.walking import Walk

EVERYONE = 0b1111


def graph_of(**variables):
    """Give the graph of one module, with a function that finds the node of an object."""
    module = type(random)("shop")
    vars(module).update(variables)
    walk = Walk("/nowhere", lambda thing: False, ())
    walk.walk([module], [], [])
    return walk.nodes, lambda thing=module: next(n for n, one in enumerate(walk.things) if one is thing)


def slot(graph, number, key):
    return number, graph[number][2][::2].index(key)


class Box:
    def __init__(self, *contents):
        self.contents = list(contents)


def nested(chance, depth=0):
    """Make a value. The same chances make an equal one."""
    if depth == 4 or chance.random() < 0.2:
        return chance.choice([None, True, 1, 1.0, "1", b"1", (), 0.0, -0.0])
    parts = [nested(chance, depth + 1) for _ in range(chance.randint(1, 3))]
    return chance.choice([list, tuple, lambda parts: Box(*parts), lambda parts: dict(enumerate(parts))])(parts)


def shape(value):
    if isinstance(value, Box | dict | list | tuple):
        parts = value.contents if isinstance(value, Box) else value.values() if isinstance(value, dict) else value
        return type(value), [shape(part) for part in parts]
    return repr(value)


def test_graphs_differ_if_and_only_if_their_values_do():
    for seed in range(300):
        one, other = (nested(random.Random(number), depth=2 + seed % 3) for number in (seed, seed + seed % 2))
        assert bool(differences(graph_of(x=one)[0], graph_of(x=other)[0])) == (shape(one) != shape(other)), seed


def test_sharing_is_compared():
    shared = []
    assert differences(graph_of(a=shared, b=shared)[0], graph_of(a=[], b=[])[0])
    assert differences(graph_of(a=[], b=[])[0], graph_of(a=shared, b=shared)[0])


@pytest.mark.parametrize(
    ("mutated", "readers"),
    [
        ({"tea": 1, "milk": [2]}, 0),
        ({"tea": 9, "milk": [2]}, 0b1001),
        ({"tea": 1, "milk": [9]}, 0b1010),
        ({"milk": [2], "tea": 1}, 0b1000),
        ({"tea": 1, "milk": [2], "new": 3}, 0b1100),
    ],
)
def test_a_table_is_followed_by_key(mutated, readers):
    graph, node = graph_of(prices=(prices := {"tea": 1, "milk": [2]}))
    table = node(prices)
    reads = {slot(graph, table, "tea"): 1, slot(graph, table, "milk"): 2, (table, ABSENT): 4, (table, ALL): 8}
    reads[slot(graph, node(), "prices")] = EVERYONE

    assert Readers(graph, reads, EVERYONE).of(differences(graph, graph_of(prices=mutated)[0])) == readers


def test_a_table_that_is_fetched_and_not_seen_to_be_used_counts_as_read():
    graph, node = graph_of(prices={"tea": 1})
    readers = Readers(graph, {slot(graph, node(), "prices"): 2}, EVERYONE)

    assert readers.of(differences(graph, graph_of(prices={"tea": 2})[0])) == 2


def test_an_object_is_read_through_each_name_and_by_all_who_follow_one_that_keeps_it():
    box, other = Box(1), Box(2)
    graph, node = graph_of(box=box, alias=[box], unrelated=3)
    reads = {slot(graph, node(), name): 1 << bit for bit, name in enumerate(["box", "alias", "unrelated"])}
    slots = differences(graph, graph_of(box=other, alias=[other], unrelated=3)[0])

    assert len(holders_in(graph)[node(box)]) == 2
    assert Readers(graph, reads, EVERYONE).of(slots) == 0b011
    assert Readers(graph, reads | {(node(box), KEPT): 8}, EVERYONE).of(slots) == 0b1011
    assert Readers(graph, reads | {ANYTHING: 4}, EVERYONE).of(slots) == 0b111


def test_a_new_name_in_a_module_concerns_everyone():
    graph, _ = graph_of(a=1)

    assert Readers(graph, {}, EVERYONE).of(differences(graph, graph_of(a=1, b=2)[0])) == EVERYONE
