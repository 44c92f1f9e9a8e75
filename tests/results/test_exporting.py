import pytest
from results.support import TESTS, TRIALS, edit, exported, neutral, result, run, subject, without_journal

from testmettle.model.flaky import Control
from testmettle.model.trials import HarnessError, Trial, Verdict, judge
from testmettle.project.settings import Criteria
from testmettle.results.session_file.schema import LogCapture, log_bytes
from testmettle.results.tally import alive_to_mutant, verdict_key

F = subject("def f(n):\n    return n >= 1")
EDITS = [edit(F, "1", str(number)) for number in range(2, 40)]
ONE = EDITS[0]


def seen(trial, verdict=None, **more):
    review = run({ONE: result(ONE, verdict or verdict_key(judge(trial)), trial=trial, **more)}, controls=[])
    return exported(review).subject_results[0].coverage_results[0].mutation_result.isolation_result


def log_text(log):
    return log_bytes(log).decode(errors="backslashreplace")


@pytest.mark.parametrize("verdict", TRIALS)
@pytest.mark.parametrize("trial", TRIALS)
def test_the_stored_verdict_counts_whatever_its_trial_and_the_file_alone_tells_it(verdict, trial):
    review = run({ONE: result(ONE, verdict, trial=TRIALS[trial])})

    assert review.mutants[0].verdict is without_journal(review).mutants[0].verdict is Verdict[verdict.upper()]


@pytest.mark.parametrize(
    ("criteria", "verdicts"),
    [
        (Criteria(timeout=False), ["survived", "crashed", "survived"]),
        (Criteria(process_abort=False), ["timed_out", "survived", "timed_out"]),
    ],
)
def test_a_criterion_that_is_off_leaves_its_mutations_alive(criteria, verdicts):
    never_reaped = result(EDITS[2], "timed_out", trial=Trial("warm", exceeded="wall", limit=1.0))

    review = run({EDITS[0]: "timed_out", EDITS[1]: "crashed", EDITS[2]: never_reaped}, criteria=criteria)

    for read in (review, without_journal(review)):
        assert [verdict_key(one.verdict) for one in read.mutants] == verdicts


def test_a_subject_has_its_controls_first_and_counts_what_was_planned():
    controls = [neutral(F, "killed"), neutral(F, kind="noop")]

    review = run({ONE: result(ONE, "killed", runtime=3.0), EDITS[1]: None}, controls=controls[::-1])
    [done] = exported(review).subject_results

    records = [one.mutation_result for one in done.coverage_results]
    assert [(one.mutation_type, one.mutation_source, one.runtime) for one in records] == [
        ("neutral", F.source, 0),
        ("noop", F.source, 0),
        ("evil", ONE.source, 3),
    ]
    assert records[2].mutation_diff == "@@ -1,2 +1,2 @@\n def f(n):\n-    return n >= 1\n+    return n >= 2\n"
    assert (done.amount_mutations, done.tests) == (4, TESTS)
    for read in (review, without_journal(review)):
        assert [one.result.kind for one in read.failed_controls] == ["neutral"]
        assert (read.untried, read.subjects[0].first_line) == (1, 10)


def test_a_control_that_has_not_run_is_still_owed():
    review = run({ONE: "killed"}, controls=[])

    assert (review.untried, review.tally.complete, without_journal(review).untried) == (1, False, 1)


@pytest.mark.parametrize(
    ("trial", "output"),
    [
        (TRIALS["survived"], "3 passed\n"),
        (Trial("warm", status=0), "The process left early, with exit status 0.\n"),
        (Trial("warm", status=1, failed=("t",), output="FAILED caf\udce9"), "FAILED caf\\udce9"),
        (Trial("warm", status=2, finished=True), "pytest failed outside any test, with exit status 2. See the log.\n"),
    ],
)
def test_the_output_says_how_the_tests_ended(trial, output):
    assert log_text(seen(trial).value.output) == output


def test_a_limit_is_recorded_only_if_it_decided():
    hung, failed_first = seen(TRIALS["timed_out"]), seen(Trial("warm", failed=("t",), exceeded="cpu", limit=5.0))

    assert (hung.timeout, hung.value, hung.process_status.exitstatus, hung.exception) == (5, None, 137, None)
    assert (failed_first.timeout, failed_first.value.passed, failed_first.process_status) == (None, False, None)


def test_an_untrusted_failure_keeps_its_output():
    assert log_text(seen(Trial("warm", failed=("t",), output="why"), "inconclusive").value.output) == "why"


@pytest.mark.parametrize(
    ("log", "kind", "text"),
    [("caf\xc3\xa9", "string", "café"), ("caf\xe9", "binary", "caf\\xe9"), ("€", "string", "?")],
)
def test_a_log_is_kept_as_bytes(log, kind, text):
    kept = seen(Trial("warm", status=0, log=log)).log

    assert (kept.type, log_text(kept)) == (kind, text)


def test_other_logs_can_be_read_too():
    assert log_text(seen(None).log) == ""
    assert log_text("as old versions wrote it") == "as old versions wrote it"
    assert "not valid base64" in log_text(LogCapture(type="binary", content="a"))


def test_a_harness_error_is_recorded_with_its_backtrace():
    error = seen(Trial("warm", error=HarnessError("OSError", "no fork", ("a\nb\n", "c\n")))).exception

    assert (error.original_class, error.message, error.backtrace) == ("OSError", "no fork", ["a", "b", "c"])


def test_an_inconclusive_result_says_why():
    controls = tuple(Control(TESTS[n], 5, 5, 20, failures, False) for n, failures in [(1, 2), (1, 3), (0, 4)])

    refused, untrusted = seen(Trial("warm", refusal="a thread")), seen(TRIALS["killed"], "inconclusive")
    flaky = seen(TRIALS["killed"], "inconclusive", controls=controls)

    assert (refused.exception.message, refused.exception.original_class) == ("a thread", "testmettle.ControlFailed")
    assert untrusted.exception.message.startswith("The tests also fail")
    assert flaky.exception.message.startswith("Only the flaky test t.py::two fails, and it also failed in 3 of 20 runs")


def test_one_unfinished_subject_leaves_the_run_incomplete():
    assert not run({ONE: "killed", edit(subject("G = 1", "G", 20), "1", "2"): None}).tally.complete


def test_the_sums():
    verdicts = [verdict for count, verdict in enumerate(TRIALS, 1) for _ in range(count)]

    review = run(dict(zip(EDITS, verdicts, strict=False)), controls=[neutral(F, "timed_out")])
    sums = review.tally

    assert (sums.killed, sums.timed_out, sums.crashed, sums.survived, sums.unreached) == (1, 2, 3, 4, 5)
    assert (sums.caught, sums.alive, sums.inconclusive, sums.mutations, sums.open) == (6, 9, 6, 21, 15)
    assert (sums.score, sums.failed_controls, sums.complete) == (40, 1, True)
    assert alive_to_mutant(review.sections[0], Criteria()) == 15
    assert alive_to_mutant(review.sections[0], Criteria(timeout=False)) == 18
    assert without_journal(review).tally == sums
