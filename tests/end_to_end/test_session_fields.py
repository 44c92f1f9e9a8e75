"""Each field of a run's session file is true to its description."""

import jsonschema
import pytest
import yaml
from harness import PLUGINS, Project, not_on_windows
from verdicts import newest_session, result_of, results

SOURCE = """
    import os
    import threading

    class Fates:
        @staticmethod
        def meet(n):
            if n > 1:
                raise ValueError("too many")
            while n + 1 > 2:
                pass
            if n + 2 > 3:
                threading.Event().wait()
            if n + 3 > 4:
                os.abort()
            return n < 5

    def unused(n):
        return n > 6
"""
TEST = "from fates import Fates\n\ndef test_meet():\n    assert Fates.meet(1)\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {"pyproject.toml": "", "fates.py": SOURCE, "tests/test_fates.py": TEST}
    project = Project(tmp_path_factory.mktemp("fates")).write(files)
    project.mettle("run", "-j", "2", "--operator", "shift_boundary", env=PLUGINS)
    return project


def observed(project, before):
    result = result_of(project, "fates.py", before, before.replace(" > ", " >= ").replace(" < ", " <= "))
    flags = [name for name, flag in result["criteria_result"].items() if flag]
    return flags, result["mutation_result"]["isolation_result"]


def test_a_kill_names_the_test_and_the_error(project):
    flags, seen = observed(project, "n > 1")

    assert (flags, seen["process_status"], seen["timeout"]) == (["test_result"], {"exitstatus": 1}, None)
    assert seen["value"]["output"]["content"] == "FAILED tests/test_fates.py::test_meet\nValueError: too many\n"
    assert seen["value"]["job_index"] in (0, 1)


@pytest.mark.parametrize(("edit", "limit"), [("1 > 2", 3), ("2 > 3", 8)], ids=["spin", "deadlock"])
def test_a_timeout_holds_the_limit(project, edit, limit):
    flags, seen = observed(project, edit)

    assert (flags, seen["value"]) == (["timeout"], None)
    assert seen["timeout"] >= limit


@not_on_windows("has no death by signal")
def test_death_by_signal_is_128_and_its_number(project):
    flags, seen = observed(project, "3 > 4")

    assert (flags, seen["process_status"], seen["value"]) == (["process_abort"], {"exitstatus": 134}, None)


def test_survivors_and_unreached_mutations_differ(project):
    (survivor_flags, survivor), (unreached_flags, unreached) = observed(project, "n < 5"), observed(project, "n > 6")

    assert survivor_flags == unreached_flags == []
    assert (survivor["value"]["passed"], survivor["process_status"]) == (True, {"exitstatus": 0})
    assert [unreached[key] for key in ("value", "timeout", "process_status", "exception")] == [None] * 4


def test_subjects_have_their_source_tests_and_one_neutral(project):
    session = newest_session(project)
    meet, unused = session["subject_results"]

    assert meet["identification"] == "fates:Fates.meet:fates.py:5"
    assert meet["source"].startswith("    @staticmethod\n    def meet(n):\n")
    assert (meet["tests"], unused["tests"]) == (["tests/test_fates.py::test_meet"], [])
    assert (meet["amount_mutations"], len(meet["coverage_results"])) == (6, 6)
    assert [result["criteria_result"]["test_result"] for _, result in results(project, "neutral")] == [True, True]
    every = [*meet["coverage_results"], *unused["coverage_results"]]
    values = [result["mutation_result"]["isolation_result"]["value"] for result in every]
    assert session["killtime"] == pytest.approx(sum(value["runtime"] for value in values if value))


def strict(schema):
    """With `nullable` spelled as JSON Schema has it, and no key that the schema does not name."""
    if isinstance(schema, list):
        return [strict(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {key: strict(value) for key, value in schema.items() if key != "nullable"}
    if "properties" in rest:
        rest["additionalProperties"] = False
    return {"anyOf": [rest, {"type": "null"}]} if schema.get("nullable") else rest


def test_the_file_is_valid(project, shared):
    schema = strict(yaml.safe_load((shared / "formats" / "session-json-schema.yml").read_bytes()))

    jsonschema.validate(newest_session(project), schema | {"$ref": "#/components/schemas/Session"})


def test_a_failing_neutral_gets_a_noop_and_makes_its_mutations_inconclusive(make_project, tmp_path):
    test = f"""
        from pathlib import Path
        from sizes import is_large

        def test_passes_only_in_the_baseline():
            with Path({str(tmp_path / "runs")!r}).open("a") as runs:
                assert is_large(10) and runs.write(".") and runs.tell() <= 2
    """
    project = make_project({"sizes.py": "def is_large(n):\n    return n >= 10\n", "tests/test_sizes.py": test})

    result = project.mettle("run", "--operator", "shift_boundary", "--json")

    assert (result.exit_code, result.json["caught"], result.json["alive"]) == (3, 0, 0)
    for kind in ("neutral", "noop"):
        assert [result["criteria_result"]["test_result"] for _, result in results(project, kind)] == [False]
