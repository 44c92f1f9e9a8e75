"""The proofs that a runner gives before it judges, and the discovery of flaky tests."""

import random
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from unit.simulation import Suite, at_first, in_turn

from testmettle.model.trials import HarnessError, TrialRequest
from testmettle.worker.runners import dispatch
from testmettle.worker.runners.base import Context, Insertion

FAULT = HarnessError("OSError", "no memory")


@dataclass(frozen=True)
class Mutant:
    is_neutral: bool = False
    subject: str = "is_adult"

    def neutral(self):
        return Mutant(is_neutral=True)


@pytest.fixture
def runners_of(monkeypatch):
    """Give a way to put a made-up suite behind all four runners. `neutral` may give what a neutral ends in."""
    monkeypatch.setattr(dispatch, "has_landlock", lambda: False)

    def make(suite, neutral=lambda request: None):
        def run(request, insertion):
            if request.is_mutated and insertion.mutant.is_neutral:
                return Suite(upset=neutral).run(request)
            return suite.run(request)

        for name in ("InPlaceRunner", "PreparedForkRunner", "FreshImportRunner", "SubprocessRunner"):
            monkeypatch.setattr(dispatch, name, lambda *_, **__: SimpleNamespace(run=run, refusal=""))
        sandbox = SimpleNamespace(setup=SimpleNamespace(command=(), number=0))
        return dispatch.Runners(
            Context(sandbox, None, suite.baseline, None, {}, None, None, flaky=suite.flaky), SimpleNamespace(refusal="")
        )

    return make


def decide(suite, runners):
    return suite.decide(
        lambda request: runners.run(request, Insertion(Mutant())), coins=random.Random(0).getrandbits(200)
    )


@pytest.mark.parametrize(("faults", "error"), [(0, None), (1, None), (2, FAULT)])
def test_a_harness_error_is_believed_the_second_time(runners_of, faults, error):
    upsets = iter([{"error": FAULT}] * faults)
    runners = runners_of(Suite(upset=lambda request: next(upsets, None)))

    assert runners.run(TrialRequest("fork", (0,)), Insertion(Mutant())).error == error


def test_a_runner_on_which_the_neutral_mutation_fails_kills_nothing(runners_of):
    suite = Suite({0: lambda request, state: "fails" if request.runner in ("in place", "fork") else "passes"})
    runners = runners_of(suite, neutral=lambda request: {"status": 1, "failed": ("t0",), "started": 1})

    assert (decide(suite, runners), suite.judgement.trial.route) == ("survived", "cold")


def test_a_refused_control_is_not_remembered(runners_of):
    refusals = iter([{"refusal": "no fork"}])
    runners = runners_of(Suite(upset=lambda request: next(refusals, None)))

    controls = [runners.run(TrialRequest("fork", (0,), is_mutated=False), Insertion()) for _ in range(2)]

    assert [control.is_clean for control in controls] == [False, True]


@pytest.mark.parametrize(("is_exclusive", "controls"), [(False, 1), (True, 2)])
def test_a_test_that_uses_something_outside_gets_a_new_control_each_time(runners_of, is_exclusive, controls):
    suite = Suite(contended={"t0#"} if is_exclusive else set())
    runners = runners_of(suite)

    for _ in range(2):
        runners.run(TrialRequest("fork", (0,), is_mutated=False), Insertion())

    assert len(suite.requests) == controls


def test_a_test_that_fails_its_control_only_sometimes_is_flaky_and_kills_nothing(runners_of):
    suite = Suite({}, {1: in_turn("fails", "fails", "passes", "fails")}, notes={1: [("child", "")]})
    runners = runners_of(suite)

    with pytest.raises(dispatch.Reconsider):
        decide(suite, runners)

    assert (suite.flaky, decide(suite, runners)) == ({1}, "survived")


@pytest.mark.parametrize(("habit", "verdict"), [("fails", "inconclusive"), (at_first("fails", "fails"), "survived")])
def test_a_test_that_is_steady_by_itself_is_not_flaky(runners_of, habit, verdict):
    suite = Suite({}, {1: habit}, notes={1: [("child", "")]})

    assert (decide(suite, runners_of(suite)), suite.flaky) == (verdict, set())


def test_a_fork_that_the_kernel_kept_from_making_a_file_is_tried_again_and_is_no_kill(
    runners_of, monkeypatch, tmp_path
):
    suite = Suite({0: lambda request, state: "fails"})
    runners = runners_of(suite)
    monkeypatch.setattr(dispatch, "has_landlock", lambda: True)
    fork = runners._runners["fork"]
    run = fork.run

    def run_and_note_refusals(request, insertion):
        runners._context.wanted_outside = set() if insertion.mutant.is_neutral else {str(tmp_path / "new")}
        return run(request, insertion)

    fork.run = run_and_note_refusals

    with pytest.raises(dispatch.Reconsider) as news:
        runners.run(TrialRequest("fork", (0,)), Insertion(Mutant()))

    assert news.value.writable == {str(tmp_path)}
