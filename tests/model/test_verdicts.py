from typing import get_args

import pytest

from testmettle.model.results import Result
from testmettle.model.trials import ROUTES, RUNNERS, HarnessError, Route, Trial, Verdict, judge

FAILED = ("test_a.py::test_one",)


@pytest.mark.parametrize(
    ("seen", "verdict"),
    [
        pytest.param({"status": 0, "finished": True}, "survived", id="all passed"),
        pytest.param({"status": 0}, "survived", id="left early with the status of success"),
        pytest.param({"status": 1, "finished": True, "failed": FAILED}, "killed", id="a test failed"),
        pytest.param({"status": 0, "failed": FAILED}, "killed", id="a failure, whatever the status"),
        pytest.param({"status": 137, "failed": FAILED, "exceeded": "wall"}, "killed", id="failed and then hung"),
        pytest.param({"status": 1, "finished": True}, "killed", id="a plugin failed the run"),
        pytest.param({"status": 2, "finished": True}, "killed", id="collection failed"),
        pytest.param({"status": 4, "finished": True}, "killed", id="a conftest did not import"),
        pytest.param({"status": 5, "finished": True}, "killed", id="nothing was collected"),
        pytest.param({"status": 155, "exceeded": "cpu"}, "timed out", id="spun"),
        pytest.param({"status": 0, "exceeded": "deadlock"}, "timed out", id="hung, whatever the status"),
        pytest.param({"status": 3, "finished": True}, "crashed", id="pytest's internal error"),
        pytest.param({"status": 6, "finished": True}, "killed", id="too many warnings"),
        pytest.param({"status": 1}, "crashed", id="left early with the status of a failure"),
        pytest.param({"status": 139, "finished": True}, "crashed", id="a signal on the way out"),
        pytest.param({"failed": FAILED, "error": HarnessError("OSError", "no fork")}, "inconclusive", id="our fault"),
        pytest.param({"status": 0, "refusal": "a thread is alive"}, "inconclusive", id="nothing ran"),
    ],
)
def test_what_was_seen_decides(seen, verdict):
    trial = Trial("warm", **seen)

    assert judge(trial) is Verdict(verdict)
    assert trial.passed is (verdict == "survived")


def test_without_a_trial_a_mutation_is_unreached():
    assert judge(None) is Verdict("unreached")


def test_three_verdicts_count_as_caught():
    assert {verdict.value for verdict in Verdict if verdict.is_caught} == {"killed", "timed out", "crashed"}


def test_a_result_is_named_as_its_mutation_is():
    assert Result("neutral", "a:f:a.py:1", "c0de", Verdict.UNREACHED, None).identification == "neutral:a:f:a.py:1:c0de"


def test_a_trial_that_reports_nothing_shows_no_sign_of_having_run():
    trial = Trial("cold")

    assert not any([trial.finished, trial.started, trial.runtime, trial.output, trial.log, trial.passed])
    assert [*trial.failed, *trial.tolerated, *HarnessError("OSError", "no fork").backtrace] == []


def test_a_result_without_a_trial_took_no_time_and_has_no_evidence():
    result = Result("evil", "a:f:a.py:1", "c0de", Verdict.UNREACHED, None)

    assert (result.runtime, result.killers, list(result.controls)) == (0, None, [])


def test_every_runner_is_reported_as_a_route():
    assert tuple(ROUTES) == RUNNERS
    assert set(ROUTES.values()) == set(get_args(Route))


def test_a_judged_result_cannot_be_altered_and_can_be_a_key():
    def result():
        trial = Trial("warm", error=HarnessError("OSError", "no fork"))
        return Result("evil", "a:f:a.py:1", "c0de", Verdict.INCONCLUSIVE, trial)

    assert len({result(), result()}) == 1
    with pytest.raises(AttributeError):
        result().trial.error = None
