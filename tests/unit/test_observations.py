"""What a trial shows, by how the records of its tests differ from the baseline's."""

from dataclasses import replace

import pytest
from unit.simulation import SITE, effect, record, recording_of

from testmettle.model.baseline import Effect
from testmettle.model.trials import HarnessError, Trial, TrialRequest, judge
from testmettle.protocol import Failing, RunStep
from testmettle.run.recording import baseline_from
from testmettle.worker.probes import MUTANT_SITE
from testmettle.worker.runners.observations import Observation, trial_from

USUAL = {"sites": [SITE, 7], "effect": effect({1}), "notes": [("wrote", "out/a.txt")]}
BASELINE = baseline_from(recording_of({1: USUAL}, left_out={"test_old.py": "test_old.py"}))


def ran(**facts):
    """Give the records of test 0, and of test 1, which runs the mutant and is otherwise as in the baseline."""
    return [record("t0#"), record("t1#", **USUAL | {"sites": [MUTANT_SITE, 7]} | facts)]


def trial_of(records, is_mutated=True, is_tolerated=False, **seen):
    steps = [RunStep("t0#", (0,)), RunStep("t1#", (1,), is_tolerated=is_tolerated)]
    usual = Observation((0, 1), steps=steps, records=records, counts_calls=is_mutated, is_finished=True)
    request = TrialRequest("fork", (0, 1), is_mutated)
    return trial_from(BASELINE, request, frozenset([SITE] * is_mutated), replace(usual, **seen), Trial("warm"))


def unfinished(**seen):
    return trial_of(ran()[:1], step=1, is_finished=False, **seen)


def test_tests_that_run_the_mutant_and_do_as_usual_are_cleared():
    trial = trial_of(ran(), changed_files={"out", "out/a.txt"})

    assert (trial.is_clean, trial.cleared, trial.leaves_other_state, trial.sites) == (True, (0, 1), False, set())


def test_a_failure_names_its_test_and_its_message():
    trial = trial_of(ran(outcome="failed", message="assert 1 == 2"))

    assert (judge(trial), trial.killer, trial.cleared) == ("killed", 1, (0,))
    assert trial.output == "FAILED t1\nassert 1 == 2\n"


def test_a_tolerated_failure_is_no_kill_and_clears_nothing():
    trial = trial_of(ran(outcome="failed"), is_tolerated=True)

    assert (judge(trial), trial.tolerated, trial.cleared) == ("survived", (1,), (0,))


@pytest.mark.parametrize(("is_mutated", "verdict"), [(True, "survived"), (False, "killed")])
def test_a_new_skip_passes_with_a_mutation_and_fails_a_control(is_mutated, verdict):
    assert judge(trial_of(ran(outcome="skipped"), is_mutated)) == verdict


@pytest.mark.parametrize(("file", "verdict"), [("test_new.py", "killed"), ("test_old.py", "survived")])
def test_a_file_that_cannot_be_collected_kills_unless_it_never_could(file, verdict):
    assert judge(trial_of([record(file, kind="collector", outcome="failed"), *ran()])) == verdict


@pytest.mark.parametrize(
    ("seen", "verdict"),
    [
        ({"status": 139}, "crashed"),
        ({"status": 137, "exceeded": "cpu"}, "timed out"),
        ({"status": 137, "exceeded": "wall", "failing": {"t1#": Failing("t1#", "assert 0")}}, "killed"),
    ],
)
def test_a_test_that_never_ends_is_the_killer(seen, verdict):
    trial = unfinished(**seen)

    assert (judge(trial), trial.killer, trial.started) == (verdict, 1, 2)


def test_a_test_that_was_cut_short_has_not_failed():
    trial = trial_of(ran(outcome="failed", message="Aborted"), step=1, exceeded="cpu")

    assert (judge(trial), trial.is_slow, trial.killer) == ("timed out", True, 1)


@pytest.mark.parametrize("fault", [{"error": HarnessError("OSError", "no memory")}, {"refusal": "no fork"}])
def test_a_harness_error_is_never_a_kill(fault):
    assert judge(trial_of(ran(outcome="failed"), **fault)) == "inconclusive"


def test_a_trial_in_which_the_original_code_ran_shows_nothing():
    assert judge(trial_of(ran(sites=[MUTANT_SITE, SITE]))) == "inconclusive"


def test_a_pass_that_never_ran_the_mutant_does_not_count():
    trial = trial_of(ran(sites=[7]))

    assert (trial.cleared, trial.left_out) == ((0,), (1,))


@pytest.mark.parametrize(
    ("facts", "seen", "pollutes"),
    [
        pytest.param({"effect": None}, {}, False, id="it changes nothing"),
        pytest.param({"effect": Effect(frozenset({1}), "other")}, {}, False, id="other contents"),
        pytest.param({"effect": effect({1, 2})}, {}, True, id="another object"),
        pytest.param({}, {"changed_files": {"b.txt"}}, True, id="another file"),
        pytest.param({"warnings": 1}, {}, False, id="a warning"),
    ],
)
def test_a_pass_that_leaves_something_else_is_marked(facts, seen, pollutes):
    trial = trial_of(ran(**facts), **seen)

    assert (trial.passed, trial.leaves_other_state, trial.pollutes) == (True, True, pollutes)


@pytest.mark.parametrize(("has_probes", "sites"), [(True, {8}), (False, None)])
def test_code_that_only_the_mutant_leads_to_is_noted_where_probes_show_it(has_probes, sites):
    assert trial_of(ran(sites=[MUTANT_SITE, 7, 8]), has_probes=has_probes).sites == sites
