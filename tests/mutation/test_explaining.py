import pytest

from testmettle.mutation.explaining import explain, flattened, quoted, squeezed


def sentence(module, operator, body, which=0):
    """The sentence for one mutation of a method's body, given the node that changed."""
    mutation = module(f"class A:\n  async def f(n):\n    {body}").mutations(operator)[which]
    old, new = mutation.subject.source, mutation.source
    lines = old.split("\n")
    start, end = (
        sum(len(text) + 1 for text in lines[: line - 2]) + len(lines[line - 2].encode()[:column].decode())
        for line, column in (mutation.start, mutation.end)
    )
    at = mutation.start[0] - 2, start - old.rfind("\n", 0, start) - 1
    return explain(operator, old, at, old[start:end], new[start : len(new) - len(old) + end])


@pytest.mark.parametrize(
    ("operator", "body", "which", "words"),
    [
        ("shift_boundary", "'é', 18 <= age", 0, "Check the outcome when `age` equals 18."),
        ("shift_boundary", "a < b < c", 1, "Check the outcome when `b` equals `c`."),
        ("shift_boundary", "(a <\n b)", 0, "Check the outcome when `a` equals `b`."),
        ("force_condition", "if a: b()", 0, "Check the outcome when `a` is false."),
        ("force_condition", "if a: b()", 1, "Check the outcome when `a` is true."),
        (
            "force_filter",
            "[a for a in b if c]",
            0,
            "Check that an item for which `c` is false is left out.",
        ),
        ("force_filter", "[a for a in b if c]", 1, "Check that an item for which `c` is true is kept."),
        ("swap_and_or", "a or b", 0, "Check the outcome when only one of `a` and `b` is true."),
        ("swap_and_or", "a or b or c", 0, "Check the outcome when only some of `a`, `b` and `c` are true."),
        ("drop_operand", "a and b", 0, "Check the outcome when `a` is false while `b` is true."),
        ("drop_operand", "a or b or c", 2, "Check the outcome when `c` is true while `a or b` is false."),
        ("increment_number", "a == 5", 0, "Check the outcome when `a` equals 5."),
        ("replace_string", "a != 'b'", 0, "Check the outcome when `a` equals `'b'`."),
        ("increment_number", "a < 5", 0, "Check the outcome when `a` equals 5."),
        ("increment_number", "a <= 5", 0, "Check the outcome when `a` equals 6."),
        ("increment_number", "a > 5", 0, "Check the outcome when `a` equals 6."),
        ("decrement_number", "a >= 5", 0, "Check the outcome when `a` equals 4."),
        ("increment_number", "a < 0.5", 0, "Check a case that tells 0.5 from 1.5 in `a < 0.5`."),
        ("increment_number", "a is 5", 0, "Check a case that tells 5 from 6 in `a is 5`."),
        ("increment_number", "5 < a", 0, "Check a case that tells 5 from 6 in `5 < a`."),
        ("increment_number", "a < 5 < b", 0, "Check a case that tells 5 from 6 in `a < 5 < b`."),
        (
            "increment_number",
            "def g(a, b=1, /, c=d): 0",
            0,
            "Leave out `b`, and check an outcome that needs its default to be 1, not 2.",
        ),
        (
            "replace_none",
            "def g(*, a=None): 0",
            0,
            "Leave out `a`, and check an outcome that needs its default to be `None`, not `True`.",
        ),
        ("flip_boolean", "a = b = True", 0, "Check an outcome that needs `a` to be `True`, not `False`."),
        ("increment_number", "a: int = 1", 0, "Check an outcome that needs `a` to be 1, not 2."),
        ("increment_number", "use(a=1)", 0, "Check an outcome that needs `a` to be 1, not 2."),
        ("increment_number", "return 1", 0, "Check that 1 is returned here, and not 2."),
        ("increment_number", "use(**1)", 0, "Check a case in which `1` differs from `2`."),
        ("default_argument", "use(a, b=c, d=e)", 0, "Check an outcome that needs `b=c` to be passed to `use`."),
        ("drop_argument", "use(a, b)", 1, "Check an outcome that needs `b` to be passed to `use`."),
        ("drop_element", "{a: b, **c}", 0, "Check an outcome that needs the entry `a`."),
        ("drop_element", "{a: b, **c}", 1, "Check an outcome that needs the entry `c`."),
        (
            "drop_element",
            "try: a\n    except (A, B): b",
            0,
            "Make the `try` block raise `A`, and check how that is handled.",
        ),
        ("drop_element", "isinstance(a, (A, B))", 1, "Check the outcome when `a` is of the type `B`."),
        ("drop_element", "a not in [b, c]", 0, "Check the outcome when `a` equals `b`."),
        ("drop_element", "a == [b, c]", 0, "Check an outcome that needs `b` to be in `[b, c]`."),
        ("drop_element", "a in d < [b, c]", 0, "Check an outcome that needs `b` to be in `[b, c]`."),
        ("drop_element", "use([b, c])", 0, "Check an outcome that needs `b` to be in `[b, c]`."),
        ("remove_assignment", "n = use(n)", 0, "Check a case in which `use(n)` differs from `n`."),
        ("remove_assignment", "n.a = b", 0, "Check an outcome that needs `n.a` to be set to `b` here."),
        ("remove_assignment", "n += b", 0, "Check the effect of `n += b`."),
        ("remove_raise", "raise Late(\n      days,\n    )", 0, "Check the `Late` that is raised here."),
        ("remove_raise", "raise late", 0, "Check the error from `raise late`."),
        (
            "swap_loop_exit",
            "while a: break",
            0,
            "Add an item after the one that gets to this `break`, and check that it is not handled.",
        ),
        (
            "swap_loop_exit",
            "while a: continue",
            0,
            "Add an item after the one that gets to this `continue`, and check that it is still handled.",
        ),
        ("remove_with", "with a, b: c", 0, "Check an outcome that needs this block to run inside `a` and `b`."),
        ("remove_case", "match a:\n      case 1: b\n      case 2: c", 0, "Check an outcome that needs the case `1`."),
        ("assign_none", "a = b", 0, "Check an outcome that needs the value that `a` gets here."),
        ("drop_accumulation", "a += b", 0, "Check an outcome that needs what `a` held before this line."),
        ("negate_comparison", "a < b", 0, "Check an outcome that depends on whether `a < b` holds."),
        ("drop_not", "not a", 0, "Check an outcome that depends on whether `a` is true."),
        ("swap_arithmetic", "a + b", 0, "Check a case in which `a + b` differs from `a - b`."),
        ("swap_bitwise", "a & b", 0, "Check a case in which `a & b` differs from `a | b`."),
        ("swap_augmented", "a += b", 0, "Check a case in which `a += b` differs from `a -= b`."),
        ("swap_synonym", "a.lower()", 0, "Check a case in which `a.lower` differs from `a.upper`."),
        ("unwrap_call", "x = abs(a)", 0, "Check a case in which `abs(a)` differs from `a`."),
        ("drop_conversion", "int(a)", 0, "Check a case in which `int(a)` differs from `a`."),
        ("keep_one_operand", "a + b", 0, "Check a case in which `a + b` differs from `b`."),
        ("drop_sign", "-a", 0, "Check an outcome that depends on the sign in `-a`."),
        ("drop_slice_bound", "a[b:]", 0, "Check a case in which the slice `b:` differs from `:`."),
        ("drop_format", "f'{a!r}'", 0, "Check how `{a!r}` is formatted."),
        ("remove_call", "a()", 0, "Check the effect of `a()`."),
        ("return_none", "return a", 0, "Check that `a` is returned here, and not `None`."),
        ("return_something", "return None", 0, "Check that `None` is returned here."),
        ("yield_nothing", "yield a", 0, "Check that `a` is yielded here."),
        ("remove_return", "return; a", 0, "Check that nothing more happens after this `return`."),
        ("blur_exception", "raise A", 0, "Check the type of this error."),
        ("drop_cause", "raise a from b", 0, "Check the `__cause__` of this error."),
        ("widen_handler", "try: a\n    except A: b", 0, "Check that errors other than `A` get through."),
        ("remove_assert", "assert a", 0, "Check a case in which `assert a` fails."),
        ("skip_loop", "for a in b: c", 0, "Check what the loop over `b` does."),
        ("drop_await", "await a", 0, "Check an outcome that needs `a` to have finished."),
        ("replace_message", "raise A('b')", 0, "Check the wording `'b'`."),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_sentence_names_the_case_to_test(module, operator, body, which, words):
    assert sentence(module, operator, body, which) == words


@pytest.mark.parametrize(
    ("operator", "source", "start", "old", "new", "words"),
    [
        ("force_condition", "if a:", (0, 3), "a", "True", "Check the outcome when `a` is false."),
        ("force_condition", "if a: '\\d'", (0, 3), "a", "True", "Check the outcome when `a` is false."),
        ("force_condition", "if a: $", (0, 3), "a", "True", "Check a case in which `a` differs from `True`."),
        ("force_condition", "if a: b", (0, 3), "a", "$", "Check a case in which `a` differs from `$`."),
        ("remove_decorator", "@a\ndef f(): 0", (0, 0), "@a\n", "", "Check what `@a` adds."),
        ("remove_caching", "@a\ndef f(): 0", (0, 0), "@a\n", "", "Check that the result is computed only once."),
        (None, "a, b", (0, 0), "a,", " ", "Check an outcome that needs `a,`."),
    ],
)
@pytest.mark.filterwarnings("error")
def test_there_is_a_sentence_whatever_is_known(operator, source, start, old, new, words):
    assert explain(operator, source, start, old, new) == words


def test_a_quote_is_one_short_line():
    assert flattened("  f(\n  a,\n  b\n)\n") == "f(a, b)"
    assert quoted("'`'") == "``'`'``"
    assert quoted("`a") == "`` `a ``"
    assert squeezed("f(  '  ',\n  b)") == "f( '  ', b)"
    assert (quoted("a" * 60), quoted("a" * 61)) == (f"`{'a' * 60}`", f"`{'a' * 57}...`")
