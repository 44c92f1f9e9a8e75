import os
import shutil
import subprocess
from pathlib import Path

from harness import METTLE, OWN_JOBS, Project, clean_environment, not_on_windows
from verdicts import caught_and_alive, newest_session, verdict_of

VOTING = "src/voting/__init__.py"


def test_a_run_announces_its_work_and_ends_with_survivors_and_the_score(copy_project):
    project = copy_project("untested_limit")

    result = project.mettle("run", "--operator", "shift_boundary")

    assert result.exit_code == 1
    assert "3 mutations of 3 subjects" in result.stderr
    assert "Estimated time" in result.stderr
    assert "Routes: 2 warm. No test reaches 1." in result.stderr
    assert "3/3" in result.stderr
    assert f"{VOTING}:2  survived" in result.stdout
    assert "-    return age >= 18\n+    return age > 18\n" in result.stdout
    assert f"{VOTING}:10  unreached" in result.stdout
    assert result.stdout.splitlines()[-1].startswith("Score: 33.3%")


def test_json_is_alone_on_standard_output_and_a_threshold_alone_decides(copy_project):
    project = copy_project("untested_limit")

    result = project.mettle("run", "--operator", "shift_boundary", "--json", "--fail-under", "33")

    wanted = {"mutations": 3, "caught": 1, "alive": 2, "inconclusive": 0, "reused": 0}
    assert result.json.items() >= (wanted | {"session_id": newest_session(project)["session_id"]}).items()
    assert project.mettle("session", "list", "--json").json[0]["session_id"] == result.json["session_id"]
    assert result.exit_code == 0
    assert project.mettle("run", "--operator", "shift_boundary", "--fail-under", "34").exit_code == 1


@not_on_windows("has no pseudo-terminals")
def test_a_terminal_gets_a_progress_bar(copy_project):
    project = copy_project("untested_limit")
    ours, theirs = os.openpty()

    subprocess.run(
        [METTLE, "run"], cwd=project.root, env=clean_environment(TERM="xterm"), stderr=theirs, stdout=subprocess.PIPE
    )

    shown = os.read(ours, 1 << 16).decode()
    assert "━" in shown
    assert "left" in shown


def test_a_selection_with_nothing_alive_exits_0(copy_project):
    project = copy_project("untested_limit")

    result = project.mettle("run", "voting:may_stand", "--json")

    assert (result.exit_code, result.json["alive"]) == (0, 0)
    assert [subject["expression_syntax"] for subject in newest_session(project)["subject_results"]] == [
        "voting:may_stand"
    ]


def test_selected_code_that_no_test_reaches_is_alive(copy_project):
    project = copy_project("untested_limit").write({"src/voting/unused.py": "def age(born):\n    return 2000 - born\n"})

    result = project.mettle("run", "voting.unused", "--json")

    assert (result.exit_code, result.json["caught"]) == (1, 0)


def test_one_mutation_can_be_run_by_its_name(copy_project):
    project = copy_project("untested_limit")
    [first, *_] = project.mettle("list", "mutations", "--json").json

    project.mettle("run", first["id"])

    assert list(caught_and_alive(project)) == [first["id"]]


def test_fail_fast_stops_at_the_first_alive_mutation(copy_project):
    result = copy_project("untested_limit").mettle("run", "--fail-fast", "-j", "1", "--json")

    assert (result.exit_code, result.json["alive"], result.json["complete"]) == (1, 1, False)


def test_arguments_after_the_dashes_go_to_pytest_from_any_folder(copy_project):
    project = copy_project("untested_limit")

    project.mettle("run", "--", "test_voting.py", "-k", "voting and not standing", cwd="tests")

    assert verdict_of(project, VOTING, ">= 21", "> 21") == "unreached"
    assert verdict_of(project, VOTING, ">= 18", "< 18") == "killed"


def test_functions_only_keeps_to_function_bodies(copy_project):
    project = copy_project("import_time_values")

    listed = project.mettle("list", "mutations", "--functions-only", "--json").json

    assert {(one["path"], one["line"]) for one in listed} == {
        ("shop/cart.py", 5),
        ("shop/limits.py", 19),
        ("shop/limits.py", 23),
    }


def test_lists_show_subjects_tests_and_operators(copy_project):
    project = copy_project("untested_limit")

    assert f"voting:may_stand  {VOTING}:5" in project.mettle("list", "subjects").stdout
    assert len(project.mettle("list", "tests", "--json").json) == 2
    assert project.mettle("list", "tests", "voting:may_stand").stdout == "tests/test_voting.py::test_standing\n"
    assert "shift_boundary" in [operator["name"] for operator in project.mettle("list", "operators", "--json").json]


def test_skipped_files_are_named_with_the_way_to_include_them(copy_project):
    project = copy_project("untested_limit").write({"setup.py": "VERSION = 1 + 1\n"})

    result = project.mettle("list", "subjects")
    with_a_script = project.write({"scripts/release.py": "TRIES = 2\n"}).mettle("list", "subjects")

    assert "setup.py" not in result.stdout
    assert result.stderr == "Skipped 1 packaging script: setup.py.\n"
    assert "To include a skipped file, name it" in with_a_script.stderr


def test_the_number_of_workers_changes_no_verdict(copy_project):
    project = copy_project("decorated")

    project.mettle("run", "--functions-only", "-j", "1")
    with_one = caught_and_alive(project)
    project.mettle("run", "--functions-only", "-j", "3", "--no-cache")

    assert caught_and_alive(project) == with_one


def test_flags_beat_the_environment_which_beats_the_file(copy_project):
    project = copy_project("untested_limit")
    project.write({"pyproject.toml": (project.root / "pyproject.toml").read_text() + "[tool.mettle]\njobs = 3\n"})

    assert project.mettle("config", "--json", env=OWN_JOBS).json["settings"]["jobs"] == 3
    assert project.mettle("config", "--json", env={"METTLE_JOBS": "2"}).json["settings"]["jobs"] == 2
    assert "on 1 worker." in project.mettle("run", "-j", "1", env={"METTLE_JOBS": "2"}).stderr


def test_a_project_in_a_monorepo_keeps_its_surroundings(make_project):
    repository = make_project(
        {
            ".gitignore": "__pycache__/\n",
            "libs/common/units.py": "DOZEN = 12\n",
            "apps/shop/pyproject.toml": '[tool.pytest.ini_options]\npythonpath = [".", "../../libs/common"]\n',
            "apps/shop/eggs.py": "from units import DOZEN\n\ndef eggs(boxes):\n    return boxes * DOZEN\n",
            "apps/shop/tests/test_eggs.py": """
                import subprocess
                from eggs import eggs

                def test_eggs():
                    assert eggs(2) == 24
                    assert subprocess.check_output(["git", "describe", "--tags"]) == b"v1\\n"
            """,
        }
    )
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "Start"], ["tag", "v1"]):
        assert repository.run("git", *command).exit_code == 0

    result = repository.mettle("run", "--json", cwd="apps/shop/tests")

    assert (result.exit_code, result.json["alive"]) == (0, 0), result.stderr
    assert verdict_of(Project(repository.root / "apps/shop"), "eggs.py", "* DOZEN", "/ DOZEN") == "killed"
    assert repository.run("git", "status", "--porcelain").stdout == ""
    repository.run("git", "worktree", "add", "../worktree")
    assert repository.mettle("run", cwd="../worktree/apps/shop").exit_code == 0


def test_parameter_ids_may_differ_from_process_to_process(make_project):
    project = make_project(
        {
            "sizes.py": "def is_large(n):\n    return n >= 10\n",
            "tests/test_sizes.py": """
                import os, pytest
                from sizes import is_large

                @pytest.mark.parametrize("n", [10, 9], ids=[__file__, str(os.getpid())])
                def test_size(n):
                    assert is_large(n) == (n == 10)
            """,
        },
        name="größen",
    )

    result = project.mettle("run", "--json")

    assert (result.exit_code, list(result.json["routes"])) == (0, ["warm"])
    as_in_an_id = str(project.root).encode("unicode_escape").decode()
    assert as_in_an_id in " ".join(newest_session(project)["subject_results"][0]["tests"])


def test_a_project_may_be_a_pytest_plugin(make_project):
    project = make_project(
        {
            "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p dozens"\n',
            "dozens.py": "import pytest\n\nDOZEN = 12\n\n@pytest.fixture\ndef gross():\n    return DOZEN * 12\n",
            "tests/test_dozens.py": "def test_gross(gross):\n    assert gross == 144\n",
        }
    )

    result = project.mettle("run", "--json")

    assert (result.exit_code, result.json["routes"]) == (0, {"warm": 3, "process": 2}), result.output


def test_the_example_in_the_readme_has_its_hole(tmp_path):
    project = Project(shutil.copytree(Path(__file__).parents[2] / "examples" / "shipping", tmp_path / "shipping"))

    result = project.mettle("run", "--fail-under", "90")

    assert result.exit_code == 0
    assert verdict_of(project, "src/shipping/__init__.py", ">= FREE_FROM", "> FREE_FROM") == "survived"


def test_a_suite_that_draws_at_random_gets_the_same_verdicts_each_time(make_project):
    limits = ", ".join(f"n >= {limit}" for limit in range(1, 13))
    test = """
        import random
        from dice import reached

        def test_some_throws():
            for n in random.sample(range(1, 13), 6):
                assert sum(reached(n)) == n
    """
    project = make_project({"dice.py": f"def reached(n):\n    return [{limits}]\n", "tests/test_dice.py": test})

    project.mettle("run", "--operator", "shift_boundary")
    first = caught_and_alive(project)
    project.mettle("run", "--operator", "shift_boundary", "--no-cache")

    assert caught_and_alive(project) == first
    assert sum(first.values()) == 6
