"""Which live functions a warm trial can give new code, and which edits matter without their line being run."""

import pytest

from testmettle.worker.shapes import changes_shape, replacements

CLOSURE = "def outer(a):\n def inner(b): return a + b\n def other(): return 1\n return inner, other, 2"


def versions(source, old, new):
    assert old in source
    return (compile(text, "m.py", "exec").co_consts[0] for text in (source, source.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "can_be_swapped"),
    [
        ("a + b", "(a + b)", {}),
        ("a + b", "a - b", {"outer": True, "inner": True}),
        (", 2", ", 3", {"outer": True}),
        ("return 1", "yield 1", {"outer": True, "other": False}),
        ("other()", "other(*more)", {"outer": True, "other": False}),
        ("inner(b)", "inner(*, b)", {"outer": True, "inner": False}),
        pytest.param("a + b", "b", {"outer": True, "inner": False}, id="a closure loses its variable"),
    ],
)
def test_a_live_function_takes_new_code_only_if_it_is_called_the_same_way(old, new, can_be_swapped):
    found = replacements(*versions(CLOSURE, old, new))

    assert {before.co_name: after is not None for before, after in found} == can_be_swapped


@pytest.mark.parametrize(
    ("source", "old", "matters"),
    [
        pytest.param("def f(a):\n if a: yield 1", "yield 1", True, id="no longer a generator"),
        pytest.param("def f(a):\n if a: yield 1\n yield 2", "yield 1", False, id="still one"),
        pytest.param("def f(a):\n if a: LIMIT = 1\n return LIMIT", "LIMIT = 1", True, id="now a global"),
        pytest.param("def f(a):\n if a: id = 1\n return id", "id = 1", True, id="now a built-in"),
        pytest.param("def f(a):\n if a: id = 1\n return (lambda: id), (lambda: 0)", "id = 1", True, id="in a closure"),
        pytest.param("def f(n):\n def g(a):\n  if a: n = 1\n  return n", "n = 1", True, id="now the outer one's"),
        pytest.param("def f(a):\n if a: n = 1\n return n", "n = 1", False, id="an error either way"),
        pytest.param("def f(a):\n if a: id = 1", "id = 1", False, id="never read"),
    ],
)
def test_removing_a_statement_may_change_calls_that_skip_it(source, old, matters):
    assert changes_shape(*versions(source, old, "pass"), frozenset({"LIMIT"})) is matters
