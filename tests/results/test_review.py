from dataclasses import replace

import msgspec
import pytest
from results.support import TESTS, TRIALS, edit, exported, result, review_of, run, subject, without_journal

from testmettle.model.flaky import Control
from testmettle.model.trials import Trial
from testmettle.project.settings import Criteria
from testmettle.results.accepted import Acceptance
from testmettle.results.changes import Change
from testmettle.results.sampling import Sample

F = subject("def f(age):\n    use('é', age >= 18)\n    return limit + 1")
BOUNDARY = edit(F, "age >= 18", "age > 18")
SUM = edit(F, "limit + 1", "limit - 1", "swap_arithmetic")
NUMBER = edit(F, "18", "19", "increment_number")
CALL = edit(F, "use('é', age >= 18)", "pass", "remove_call")


def acceptance(mutation):
    [mutant] = run({mutation: "survived"}).mutants
    return Acceptance(subject=mutant.expression, path=mutant.path, reason="fine", identity=mutant.identity)


def test_a_mutant_joins_the_session_and_the_journal():
    review = run({BOUNDARY: "survived"}, reach=[2, 0, 3, -1], facts={"sources": {"shop.py": "d1"}})
    [one] = review.mutants

    assert (one.line, one.operator, one.code, one.file_digest) == (11, "shift_boundary", BOUNDARY.code, "d1")
    assert (one.tests, one.session_id) == ([TESTS[2], TESTS[0]], review.session_id)
    assert one.change == Change((11, 13), (11, 22), "age >= 18", "age > 18")
    assert one.explanation == "Check the outcome when `age` equals 18."
    assert "\n+    use('é', age > 18)\n" in one.diff
    assert repr(one) == f"<Mutant {one.id} shop.py:11 survived>"


def test_without_a_journal_the_session_tells_what_it_can():
    review = without_journal(run({SUM: "killed"}))
    [one] = review.mutants

    assert (one.line, one.tests, one.controls) == (12, TESTS, ())
    assert [one.operator, one.killer, one.killers, one.file_digest, review.estimate] == [None] * 5
    assert (review.facts, review.is_retry) == ({}, False)


@pytest.mark.parametrize(
    ("source", "mutated", "change"),
    [
        ("a >= 18", "a > 18", ((10, 2), (10, 4), ">=", ">")),
        ("a > 18", "a >= 18", ((10, 2), (10, 3), ">", ">=")),
        ("a == b", "a != b", ((10, 2), (10, 4), "==", "!=")),
        ("x = (\n  1234)", "x = (\n  1534)", ((11, 2), (11, 6), "1234", "1534")),
        ("a.strip()", "a.rstrip()", ((10, 2), (10, 7), "strip", "rstrip")),
        ("f('')", "f('.')", ((10, 3), (10, 4), "'", ".'")),
        ("f()", "f().x", ((10, 3), (10, 3), "", ".x")),
        ("f(a, b)", "f(a)", ((10, 2), (10, 6), "a, b", "a")),
        ("a\nb\nuse(12)", "a\nb\nuse(13)", ((12, 4), (12, 6), "12", "13")),
        ("ab\nc(ab)", "ab\nc()", ((11, 2), (11, 4), "ab", "")),
        ("f(\n)", "g()", ((10, 0), (11, 0), "f(\n", "g(")),
        ("@cache\n@check\ndef f(): 1", "@check\ndef f(): 1", ((10, 0), (11, 0), "@cache\n", "")),
        (" @cache\n @check\n def f(): 1", " @check\n def f(): 1", ((10, 1), (11, 1), "@cache\n ", "")),
        ("f(ab,\n  c)", "f(ac)", ((10, 2), (11, 3), "ab,\n  c", "ac")),
    ],
)
def test_without_a_journal_a_change_is_whole_words(source, mutated, change):
    [one] = without_journal(run({edit(subject(source), source, mutated): "survived"})).mutants

    assert one.change == Change(*change)


@pytest.mark.parametrize(
    "span",
    [((11, 4), (11, 7)), ((12, 19), (12, 20)), ((9, 0), (12, 20)), ((12, 11), (13, 0)), ((10**30, 0), (10**30, 1))],
)
def test_a_span_that_does_not_hold_the_edit_is_not_believed(span):
    [one] = run({replace(SUM, start=span[0], end=span[1]): "survived"}).mutants

    assert (one.change.original, one.change.replacement) == ("+", "-")


def test_a_span_may_be_the_whole_subject():
    [one] = run({edit(subject("n += 1"), "n += 1", "n -= 1"): "survived"}).mutants

    assert one.change == Change((10, 0), (10, 6), "n += 1", "n -= 1")


def test_a_ruby_session_knows_only_the_subjects_line():
    [one] = without_journal(run({SUM: "unreached"}, tool="0.16.3")).mutants

    assert (one.line, one.change, one.explanation) == (10, None, "No test notices this change.")


@pytest.mark.parametrize("ending", ["", "x", "1234567890"])
def test_a_subject_may_have_no_line(ending):
    session = exported(run({SUM: "survived"}))
    session.subject_results[0] = msgspec.structs.replace(session.subject_results[0], identification=f"a:b:{ending}")

    assert [(one.line, one.change) for one in review_of(session).open] == [(None, None)]


def test_a_diff_is_made_where_the_session_has_none():
    review = run({SUM: "survived"}, controls=[])

    def diff(**changes):
        session = exported(review)
        records = session.subject_results[0].coverage_results
        mutation = msgspec.structs.replace(records[0].mutation_result, **changes)
        records[0] = msgspec.structs.replace(records[0], mutation_result=mutation)
        return review_of(session).mutants[0].diff

    assert diff(mutation_diff=None) == review.mutants[0].diff
    assert diff(mutation_diff=None, mutation_source=F.source) == ""
    assert diff(mutation_diff="mutant's own") == "mutant's own"


@pytest.mark.parametrize(
    ("verdict", "state", "killer", "explanation"),
    [
        ("killed", "caught", TESTS[1], ""),
        ("timed_out", "caught", TESTS[2], ""),
        ("crashed", "caught", None, ""),
        ("unreached", "alive", None, "No test runs this code."),
        ("inconclusive", "neither", None, "no fork"),
    ],
)
def test_what_follows_from_a_verdict(verdict, state, killer, explanation):
    [one] = run({SUM: verdict}).mutants

    assert (one.is_caught, one.is_alive, one.is_open) == (state == "caught", state == "alive", state != "caught")
    assert (one.killer, one.explanation, one.tests) == (killer, explanation, [] if verdict == "unreached" else TESTS)


@pytest.mark.parametrize(("verdict", "fate"), [("timed_out", "ran out of time"), ("crashed", "crashed")])
def test_a_criterion_that_is_off_is_named(verdict, fate):
    [one] = run({SUM: verdict}, criteria=Criteria(timeout=False, process_abort=False)).mutants

    assert one.explanation == f"The tests {fate}, which `coverage-criteria` does not count as caught."
    assert one.killer is None


def test_a_failure_without_a_flag_is_inconclusive(make_session):
    [one] = review_of(make_session({"voting:can_vote": ["inconclusive"]})).mutants

    assert (one.verdict, one.explanation) == ("inconclusive", "The tests that failed also fail with nothing mutated.")


def test_a_kill_keeps_its_evidence():
    controls = (Control(TESTS[0], 5, 5, 20, 0, True),)
    trial = Trial("warm", failed=("first", "second"))

    [one] = run({SUM: result(SUM, "killed", trial=trial, killers=(0, 2), controls=controls)}).mutants

    assert (one.killer, one.killers, one.controls) == ("first", [TESTS[0], TESTS[2]], controls)


def test_a_place_that_the_suite_lacks_names_no_killer():
    assert run({SUM: result(SUM, "timed_out", trial=replace(TRIALS["timed_out"], killer=3))}).mutants[0].killer is None


def test_an_id_outlasts_a_move_unless_two_subjects_would_share_it():
    moved = replace(SUM, subject=replace(F, first_line=20))

    [here], [there] = run({SUM: "survived"}).mutants, run({moved: "survived"}).mutants
    both = run({SUM: "survived", moved: "survived"}).mutants

    assert here.id == there.id
    assert len({here.id, both[0].id, both[1].id}) == 3


def test_open_mutations_come_by_path_and_line():
    other = edit(subject("A = 1", line=99, path="a.py"), "1", "2")

    review = run({SUM: "survived", NUMBER: "killed", BOUNDARY: "inconclusive", other: "unreached"})

    assert [(one.path, one.line) for one in review.open] == [("a.py", 99), ("shop.py", 11), ("shop.py", 12)]


def test_what_is_accepted_is_neither_open_nor_scored():
    outcomes = {BOUNDARY: "survived", SUM: "inconclusive", NUMBER: "killed", CALL: "unreached"}

    review = run(outcomes, accepted=list(map(acceptance, [BOUNDARY, SUM, NUMBER])))

    reasons = {one.code: one.accepted for one in review.mutants}
    assert [reasons[one.code] for one in outcomes] == ["fine", "fine", None, None]
    assert [one.operator for one in review.open] == ["remove_call"]
    sums = review.tally
    assert (sums.accepted, sums.accepted_inconclusive, sums.open, sums.scored, sums.score) == (1, 1, 1, 2, 50)


def test_the_score_is_full_when_all_is_accepted_and_none_when_nothing_was_judged():
    assert run({SUM: "survived"}, accepted=[acceptance(SUM)]).tally.score == 100
    assert run({SUM: "inconclusive"}).tally.score is None


def test_an_entry_is_stale_once_its_mutation_is_caught_or_gone():
    caught, gone, needed, untried = entries = list(map(acceptance, [SUM, CALL, BOUNDARY, NUMBER]))

    review = run({SUM: "killed", BOUNDARY: "survived"}, accepted=entries, facts={"gone": [gone.identity]})

    assert review.stale == [(caught, "it is caught now"), (gone, "its code has changed or gone")]
    assert {needed, untried}.isdisjoint(dict(review.stale))


def test_an_entry_is_needed_while_one_of_its_twins_is_alive():
    twin = replace(SUM, subject=replace(F, first_line=20))

    assert run({SUM: "survived", twin: "killed"}, accepted=[acceptance(SUM)]).stale == []


def test_new_mutations_are_those_that_the_base_caught_or_lacked():
    base = run({BOUNDARY: "survived", SUM: "killed"})

    new = run({BOUNDARY: "survived", SUM: "survived", NUMBER: "unreached", CALL: "killed"}).new_since(base)

    assert [one.operator for one in new] == ["increment_number", "swap_arithmetic"]


def test_an_estimate_counts_only_what_is_scored():
    outcomes = {BOUNDARY: "survived", SUM: "inconclusive", NUMBER: "killed", CALL: "timed_out"}
    review, finished = run(outcomes, accepted=[acceptance(BOUNDARY)]), run(outcomes)
    review.entries.samples = [Sample(tuple(one.identification for one in outcomes), 8)]

    assert (review.estimate.score, review.estimate.untried, finished.estimate) == (100, 8, None)


def test_a_retry_is_known_from_the_journal():
    assert run({}, facts={"retry": True}).is_retry is True
