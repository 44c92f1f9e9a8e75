"""Reads the verdicts of a project's newest session, knowing only the session file."""

import json
import sys
import tokenize
from pathlib import Path

from harness import PLUGINS, WINDOWS, python_in

SUITES_PYTHON = python_in(Path(sys.prefix, "suites"))
"""The environment with Django and the plugins that change every run. scripts/setup makes it."""

# Where there is no fork, a trial that needs a process of its own takes a new interpreter.
FORKED_ROUTE, IMPORTING_ROUTE = ("process", "process") if WINDOWS else ("warm", "cold")

# That plugin listens to reports, so with it trials keep more of pytest than they do for most users.
NO_LISTENERS = PLUGINS | {"PYTEST_ADDOPTS": "-p no:rerunfailures"}

# A suite this long is no longer small, so the engine chooses among its tests.
PADDING = {
    "tests/test_zz_padding.py": """
        import pytest

        @pytest.mark.parametrize("n", range(30))
        def test_padding(n):
            assert n >= 0
    """
}


def newest_session(project):
    return json.loads(max((project.root / ".mutant" / "results").glob("*.json")).read_bytes())


def results(project, kind="evil"):
    for subject in newest_session(project)["subject_results"]:
        for result in subject["coverage_results"]:
            if result["mutation_result"]["mutation_type"] == kind:
                yield subject, result


def verdict(result):
    flags, seen = result["criteria_result"], result["mutation_result"]["isolation_result"]
    for flag, name in (("test_result", "killed"), ("timeout", "timed out"), ("process_abort", "crashed")):
        if flags[flag]:
            return name
    if seen["exception"] or (seen["value"] and not seen["value"]["passed"]):
        return "inconclusive"
    return "survived" if seen["value"] else "unreached"


def is_caught(result):
    return any(result["criteria_result"].values())


def source_of(path):
    with tokenize.open(path) as file:
        return file.read()


def by_mutated_file(project):
    """Each evil result, by the path and the whole text of the file that it made."""
    found = {}
    for subject, result in results(project):
        lines = source_of(project.root / subject["source_path"]).split("\n")
        first = int(subject["identification"].rpartition(":")[2]) - 1
        lines[first : first + subject["source"].count("\n") + 1] = [result["mutation_result"]["mutation_source"]]
        found[subject["source_path"], "\n".join(lines)] = result
    return found


def result_of(project, path, before, after):
    text = source_of(project.root / path)
    assert text.count(before) == 1
    return by_mutated_file(project)[path, text.replace(before, after)]


def verdict_of(project, path, before, after):
    return verdict(result_of(project, path, before, after))


def caught_and_alive(project):
    assert "inconclusive" not in [verdict(result) for _, result in results(project)]
    return {result["mutation_result"]["mutation_identification"]: is_caught(result) for _, result in results(project)}
