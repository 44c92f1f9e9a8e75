import pytest
from results.support import edit, run, subject, without_journal

from testmettle.mutation.operators import OPERATORS
from testmettle.results.findings import MOST_TELLING, by_telling, findings_of

F = subject("""\
def f():
    if a0:
        use(a1,
            a2)
        # Why.
        use(a3,
            a4)
    use(a5)
    if a6: use(a7)""")


def findings(verdicts, **more):
    """Of a run in which each `a<number>` has the verdict given."""
    review = run({edit(F, f"a{number}", "None"): verdict for number, verdict in verdicts.items()}, **more)
    return sorted((one.first_line, one.last_line, len(one.mutants), one.is_block) for one in findings_of(review))


@pytest.mark.parametrize(
    ("verdicts", "found"),
    [
        pytest.param({0: "killed"}, [], id="nothing open"),
        pytest.param({6: "survived", 7: "unreached"}, [(18, 18, 2, False)], id="one line"),
        pytest.param(
            {0: "killed", 1: "survived", 2: "survived"}, [(12, 12, 1, False), (13, 13, 1, False)], id="two lines"
        ),
        pytest.param({1: "survived", 2: "survived", 5: "unreached"}, [(12, 17, 3, False)], id="nothing is caught"),
        pytest.param({6: "survived", 7: "inconclusive"}, [(18, 18, 1, False)] * 2, id="inconclusive apart"),
        pytest.param({0: "killed", 2: "unreached", 3: "unreached"}, [(12, 16, 2, True)], id="whole statements"),
        pytest.param({0: "unreached", 1: "unreached", 5: "unreached"}, [(11, 17, 3, True)], id="a nested block"),
        pytest.param({1: "killed", 2: "unreached"}, [(13, 13, 1, False)], id="part of a statement that ran"),
        pytest.param({3: "unreached", 5: "unreached"}, [(15, 16, 1, True), (17, 17, 1, True)], id="a block ends"),
        pytest.param({3: "unreached", 7: "unreached"}, [(15, 16, 1, True), (18, 18, 1, True)], id="a later block"),
        pytest.param(
            {0: "unreached", 3: "killed", 5: "unreached", 6: "survived"},
            [(11, 11, 1, True), (17, 17, 1, True), (18, 18, 1, False)],
            id="something ran between",
        ),
    ],
)
def test_open_mutations_are_gathered(verdicts, found):
    assert findings(verdicts) == found


def test_a_subject_that_no_test_runs_is_one_block():
    assert findings({3: "unreached", 5: "unreached"}, tests=[]) == [(15, 17, 2, True)]


@pytest.mark.parametrize(
    ("name", "verdict", "explanation"),
    [
        ("a1", "unreached", "No test runs these lines."),
        ("a5", "unreached", "No test runs this line."),
        ("a5", "survived", "Check a case in which `a5` differs from `None`."),
    ],
)
def test_a_finding_explains_itself(name, verdict, explanation):
    [finding] = findings_of(run({edit(F, name, "None", "a_plugins"): verdict}))

    assert finding.explanation == explanation


def test_the_most_telling_comes_first():
    order = [
        ("remove_call", "survived"),
        ("force_condition", "survived"),
        ("shift_boundary", "survived"),
        ("a_plugins", "survived"),
        ("remove_raise", "unreached"),
        ("remove_raise", "killed"),
    ]
    review = run({edit(F, "a5", str(n), operator): verdict for n, (operator, verdict) in enumerate(order[::-1])})

    [finding] = findings_of(review)

    assert [(one.operator, one.verdict) for one in by_telling(review.mutants)] == order
    assert [(one.operator, one.verdict) for one in finding.mutants] == order[:-1]


def test_the_order_of_telling_names_real_operators():
    assert set(MOST_TELLING) <= set(OPERATORS)


def test_the_lines_of_two_subjects_are_never_one_block():
    outcomes = {edit(subject(f"{name} = 1", name, line), "1", "2"): "unreached" for line, name in enumerate("AB", 1)}

    assert [(one.first_line, one.is_block) for one in findings_of(run(outcomes))] == [(1, True), (2, True)]


def test_survivors_come_before_unreached_code_and_findings_can_be_narrowed():
    other = subject("A = 1", line=99, path="a.py")
    verdicts = {"a0": "survived", "a1": "unreached", "a5": "inconclusive", "a6": "survived"}
    review = run({edit(F, name, "None"): end for name, end in verdicts.items()} | {edit(other, "1", "2"): "survived"})

    assert [one.first_line for one in findings_of(review)] == [11, 18, 99, 12, 17]
    assert [one.first_line for one in findings_of(review, review.mutants[-1:])] == [18]
    assert findings_of(review, []) == []


def test_in_a_ruby_session_each_mutation_is_a_finding():
    outcomes = {edit(F, f"a{number}", "nil"): "survived" for number in range(3)}
    review = without_journal(run(outcomes, tool="0.16.3"))

    assert [(one.mutants, one.first_line) for one in findings_of(review, review.open[1:])] == [
        ([one], 10) for one in review.open[1:]
    ]


def test_a_retry_does_not_say_that_nothing_in_a_function_is_caught():
    assert len(findings({1: "survived", 2: "survived"}, facts={"retry": True})) == 2


@pytest.mark.parametrize(("body", "count"), [("raise Late(n)", 1), ("return Late(n)", 2)])
def test_a_guard_and_its_unreached_raise_are_one_finding(body, count):
    guarded = subject(f"def f(n):\n    if n < 0:\n        {body}\n    return n + 1")
    outcomes = {
        edit(guarded, "n < 0", "False", "force_condition"): "survived",
        edit(guarded, body, "pass", "remove_raise"): "unreached",
        edit(guarded, "+", "-"): "killed",
    }

    found = findings_of(run(outcomes))

    assert (len(found), sum(len(one.mutants) for one in found)) == (count, 2)


def test_a_harmless_edit_does_not_hide_a_gap_on_its_line():
    mixed = subject("def f(n):\n    debug(n); return n > 1\n    pass")
    outcomes = {edit(mixed, "debug(n)", "pass", "remove_call"): "survived", edit(mixed, ">", ">="): "survived"}

    [finding] = findings_of(run(outcomes))

    assert (finding.lead.operator, finding.minor, finding.others[0].minor) == ("shift_boundary", None, "logging")


@pytest.mark.parametrize(
    ("body", "old", "new", "minor"),
    [
        ("T = {1: 2, 3: 4, 5: 6, 7: 8, 9: 0, 'a': 1, 'b': 77}", "77", "78", "a row of a table"),
        ("if sys.version_info < (3, 77): use(m)", "77", "78", "a check of the system or of Python's version"),
        ("if m < 77: use(sys.platform)", "77", "78", None),
        ("T = (1, 77)", "77", "78", None),
        ("g.__qualname__ = name", "name\n", "None\n", "metadata"),
        ("__lazy_modules__ = ['re']", "'re'", "''", "metadata"),
        ("assert n > 0", ">", ">=", "an `assert`, or a guard against what cannot happen"),
        (
            "if n: raise Error('this cannot happen')",
            "n:",
            "False:",
            "an `assert`, or a guard against what cannot happen",
        ),
        ("if n > 9: raise Error('too many')", ">", ">=", None),
        ("if n > 9:\n        self._log('é', n)", ">", ">=", "logging"),
        ("if n > 9:\n        log.info(n)\n        n = 9", ">", ">=", None),
        ("if n > 9:\n        warn('old', DeprecationWarning)", ">", ">=", "a deprecation"),
        ("if n > 9:\n        warn('the disk is full')", ">", ">=", None),
        ("if n:  # pragma: no cover\n        use(77)", "77", "78", "marked `# pragma: no cover`"),
        ("if n: pass\n    else:  # pragma: no cover\n        use(77)", "77", "78", "marked `# pragma: no cover`"),
        ("if n == 1:  # The fast path.\n        return 1", "n == 1", "False", "it changes only speed"),
        ("@lru_cache(77)\n    def g(): pass", "77", "78", "it changes only speed"),
    ],
)
def test_what_matters_little_ranks_last_and_keeps_its_verdict(body, old, new, minor):
    first, later = subject(f"def f(m):\n    {body}\n    pass"), subject("LIMIT = 'a'", "LIMIT", line=99)
    review = run({edit(first, old, new): "survived", edit(later, "'a'", "''", "replace_string"): "unreached"})

    ranked = [(one.lead.expression, one.minor) for one in findings_of(review)]

    assert ranked == [("shop:f", minor), ("shop:LIMIT", None)][:: -1 if minor else 1]
    assert review.tally.open == 2


@pytest.mark.parametrize(
    ("body", "edits", "is_first"),
    [
        ("if not m:\n        return m", [("not m", "m", "drop_not")], True),
        ("if not m:\n        return m", [("not m", "m", "drop_not"), ("not m", "False", "force_condition")], False),
        ("if m: raise Bad(1)\n    raise Bad(2)", [("raise Bad(1)", "pass", "remove_raise")], True),
        ("if m: raise Bad(1) from m\n    raise Bad(1)", [("raise Bad(1) from m", "pass", "remove_raise")], False),
        ("n = count()[0]\n    n += m", [("+=", "=", "drop_accumulation")], True),
        ("n = set()\n    n |= m", [("|=", "=", "drop_accumulation")], False),
        ("m.add(1)", [("m.add(1)", "pass", "remove_call")], True),
        ("m.clear()", [("m.clear()", "pass", "remove_call")], False),
        ("if m: raise TypeError(1)", [("raise TypeError(1)", "pass", "remove_raise")], False),
        ("use(size() < m)", [("<", "<=", "shift_boundary")], True),
        ("use(random() < m)", [("<", "<=", "shift_boundary")], False),
        ("if m > 1: use(m)", [("m > 1", "False", "force_condition")], True),
        ("if m > 1: use(m)", [("m > 1", one, "force_condition") for one in ("False", "True")], False),
    ],
)
def test_an_edit_that_is_likely_to_change_nothing_ranks_lower(body, edits, is_first):
    first, later = subject(f"def f(m):\n    {body}\n    pass"), subject("LIMIT = 7", "LIMIT", line=99)
    outcomes = {edit(first, *one): "survived" for one in edits} | {
        edit(later, "7", "8", "increment_number"): "survived"
    }

    assert (findings_of(run(outcomes))[0].lead.expression == "shop:f") == is_first


@pytest.mark.parametrize(("verdict", "is_first"), [("unreached", True), ("killed", False)])
def test_a_handler_ranks_high_if_no_test_enters_it_and_low_if_the_tests_pass_without_it(verdict, is_first):
    first = subject("def f(m):\n    try:\n        use(m)\n    except Empty:\n        return 0\n    rest(m)")
    later = subject("def g(m):\n    use(m)", "g", line=99)
    outcomes = {
        edit(first, "Empty", "()", "disable_handler"): "survived",
        edit(first, "return 0", "return None", "return_none"): verdict,
        edit(first, "use(m)", "pass", "remove_call"): "killed",
        edit(first, "rest(m)", "rest(None)", "unwrap_call"): "survived",
        edit(later, "use(m)", "pass", "remove_call"): "survived",
    }

    assert (findings_of(run(outcomes))[0].lead.expression == "shop:f") == is_first


def test_a_private_function_ranks_below_a_public_one():
    names = ["_hidden", "Cart.__len__", "Cart._count", "total"]
    subjects = [subject("def f(m):\n    use(m)", name, line=10 * place) for place, name in enumerate(names, 1)]

    found = findings_of(run({edit(one, "use(m)", "pass", "remove_call"): "survived" for one in subjects}))

    assert [one.lead.expression for one in found[:2]] == ["shop:Cart.__len__", "shop:total"]
