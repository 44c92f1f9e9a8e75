"""Tiny projects on which mutation tools go wrong. Each one's expect.tsv has verdicts that plain pytest gave."""

from pathlib import Path

import pytest
from harness import PLUGINS
from verdicts import NO_LISTENERS, PADDING, caught_and_alive, is_caught, result_of, results

TRAPS = sorted(path.name for path in (Path(__file__).parent.parent / "traps").iterdir())


def check(project, trap, jobs, **variables):
    # A shorter limit only to keep this test quick, where the limit is not the point.
    hurry = {} if trap == "slow_but_passing" else {"METTLE_TIMEOUT": "2"}
    outcome = project.mettle("run", "-j", jobs, env=hurry | variables)

    assert project.changed_files() == []
    assert outcome.exit_code in (0, 1), outcome.output
    verdicts = caught_and_alive(project)
    assert outcome.exit_code == (0 if all(verdicts.values()) else 1)
    assert {result["criteria_result"]["test_result"] for _, result in results(project, "neutral")} == {True}
    for row in (project.root / "expect.tsv").read_text("utf-8").splitlines():
        *edit, expected = row.split("\t")
        assert is_caught(result_of(project, *edit)) == (expected == "killed"), row
    return verdicts


@pytest.mark.parametrize("trap", TRAPS)
def test_verdicts_are_right_with_the_whole_suite_and_with_chosen_tests(copy_project, trap):
    project = copy_project(trap)

    with_whole_suite = check(project, trap, jobs=1, **PLUGINS)
    needed_plugins = NO_LISTENERS if trap == "busy_addopts" else {}
    with_chosen_tests = check(project.write(PADDING), trap, jobs=2, **needed_plugins)

    assert with_chosen_tests == with_whole_suite
