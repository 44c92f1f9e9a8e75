"""A shortcut at import is taken while it saves time, and tried again after it has been dropped."""

from testmettle.model.shortcuts import Shortcuts
from testmettle.model.trials import Trial, TrialRequest

GUESS = TrialRequest("fresh import", (1,), is_guess=True)
COMPARE = TrialRequest("fresh import", (), compares=True)
READERS, WHOLE = TrialRequest("fresh import", (1, 2)), TrialRequest("fresh import", None)


def passing(request, seconds):
    return request, Trial("cold", status=0, finished=True, runtime=seconds)


def survivors(count, guessing, comparing, reading=None):
    """Give what so many survivors take where the suite takes 1. Without `reading`, comparing tells nothing."""
    shortcuts, total = Shortcuts(suite_seconds=2.5), 0
    for _ in range(count):
        paying = shortcuts.paying
        steps = [passing(COMPARE, comparing)] * ("compare" in paying) + [passing(GUESS, guessing)] * ("guess" in paying)
        steps.append(passing(READERS, reading) if "compare" in paying and reading else passing(WHOLE, 1))
        shortcuts.learn(steps)
        if shortcuts.wants_suite_timed:
            shortcuts.time_suite(passing(WHOLE, 1)[1])
        total += sum(trial.runtime for _, trial in steps)
    return total, shortcuts


def test_shortcuts_that_never_work_add_little_to_the_whole_suites_cost():
    assert 500 < survivors(500, guessing=0.5, comparing=0.5)[0] < 560


def test_a_comparison_that_saves_time_is_kept():
    assert survivors(500, guessing=0.5, comparing=0.2, reading=0.1)[0] < 200


def test_one_that_costs_more_than_it_saves_is_dropped_though_the_suite_was_thought_slower():
    assert survivors(500, guessing=0, comparing=0.8, reading=0.8)[0] < 560


def test_a_dropped_shortcut_comes_back_where_it_works():
    _, shortcuts = survivors(100, guessing=0.5, comparing=0.5)
    killed = GUESS, Trial("cold", status=1, failed=("test",), runtime=0.1)

    for _ in range(20):
        shortcuts.learn([killed] if "guess" in shortcuts.paying else [passing(WHOLE, 1)])

    assert "guess" in shortcuts.paying
