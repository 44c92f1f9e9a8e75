import pytest
from results.support import review_of

from testmettle.report.mutation.sessions import findings, percent, summary


def text(lines):
    return [line for line, _ in lines]


def test_the_file_alone_tells_the_verdicts_apart(make_session):
    kinds = ["neutral", *["killed"] * 3, *["timed_out"] * 2, "crashed", "survived", "unreached"]
    session = make_session({"voting:can_vote": [*kinds, "inconclusive", "harness_error"]})

    assert text(summary(review_of(session))) == [
        "10 mutations of 1 subject: 6 caught (3 killed, 2 timed out, 1 crashed), "
        "2 alive (1 survived, 1 unreached), 2 inconclusive",
        "Score: 75.0% (6 caught of 8, 2 inconclusive left out)",
    ]


def test_mutant_knows_only_caught_and_alive(make_session):
    session = make_session({"Voting#can_vote": ["killed", "harness_error", "inconclusive"]}, tool="0.16.3")

    assert (review_of(session).tally.alive, review_of(session).tally.inconclusive) == (2, 0)
    assert text(findings(review_of(session)))[0].startswith("voting.py:10  alive  ")


def test_a_finding_is_headed_by_the_line_that_changed(make_session):
    session = make_session({"voting:can_vote": ["neutral", "killed", "survived"]})

    assert list(findings(review_of(session))) == [
        (f"voting.py:13  survived  {review_of(session).open[0].id}  voting:can_vote", "yellow"),
        ("     check(age)", None),
        ("-    return age >= 18", "red"),
        ("+    return age > 18", "green"),
        ("  Check a case in which `>=` differs from `>`.", "cyan"),
        ("", None),
    ]


def test_a_failed_neutral_is_shown_with_its_output(make_session):
    session = make_session({"voting:can_vote": ["failed_neutral"]}, log=b"FAILED test_adult \xff\n")

    assert text(findings(review_of(session)))[:2] == [
        "voting.py:10  neutral failed  neutral:voting:can_vote:voting.py:10:00000",
        "  | FAILED test_adult \\xff",
    ]
    assert text(summary(review_of(session)))[1].startswith("1 control failed")


def test_a_long_diff_is_shortened_unless_verbose(make_session):
    session = make_session({"voting:can_vote": ["survived"]}, source="\n".join(f"a >= {n}" for n in range(50)))

    assert " ... 78 more lines ..." in text(findings(review_of(session)))
    assert sum(line.startswith(("-", "+")) for line in text(findings(review_of(session), verbose=True))) == 100


def test_a_run_that_stopped_early_says_so(make_session):
    session = make_session({"voting:can_vote": ["neutral", "killed"]}, untried=4)

    assert not review_of(session).tally.complete
    assert text(summary(review_of(session)))[1].startswith("Incomplete: the run stopped with 4 planned trials to go.")


@pytest.mark.parametrize("subjects", [{}, {"voting:can_vote": ["neutral", "inconclusive"]}])
def test_there_is_no_score_when_nothing_was_judged(make_session, subjects):
    session = make_session(subjects)

    assert review_of(session).tally.score is None
    assert text(summary(review_of(session)))[-1] == "No score: no mutation was judged."


def test_a_score_is_never_rounded_up():
    assert [percent(score) for score in (99.99, 100, 100 * 0.57, 0)] == ["99.9%", "100.0%", "57.0%", "0.0%"]
