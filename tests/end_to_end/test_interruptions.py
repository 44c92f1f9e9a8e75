import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest
from harness import METTLE, clean_environment, not_on_windows
from verdicts import caught_and_alive, newest_session, verdict_of

from testmettle.worker.sandbox import linux

MUTATIONS = 16
FILES = {
    "levels.py": f"def level(n):\n    return [{', '.join(f'n >= {10 + step}' for step in range(MUTATIONS))}]\n",
    "tests/test_levels.py": """
        import subprocess, sys, time
        from levels import level

        def test_levels():
            subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"], start_new_session=True)
            time.sleep(0.25)
            assert [sum(level(n)) for n in range(10, 26, 2)] == list(range(1, 17, 2))
    """,
}
COMMAND = ("run", "-j", "2", "--operator", "shift_boundary", "--json")
RIGHT = [True, False] * (MUTATIONS // 2)
needs_signals = not_on_windows("has no such signals")


@pytest.fixture
def project(make_project):
    return make_project(FILES)


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def start(project, scratch, **variables):
    environment = clean_environment(TMPDIR=str(scratch), STARTED_FOR=str(scratch), **variables)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([METTLE, *COMMAND], cwd=project.root, env=environment, start_new_session=True, **pipes)


def processes_of(scratch):
    """The command lines, by id, of all that descends from a run that this test started."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if f"STARTED_FOR={scratch}\0".encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "cmdline").read_bytes()
        except OSError:
            continue
    return found


def is_stopped(pid):
    return linux.status_field(pid, "State").startswith("T")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def journalled(project):
    return sum(path.read_text().count('"kind":"evil"') for path in project.root.glob(".mettle/sessions/*"))


def assert_carries_on(project, stored):
    result = project.mettle(*COMMAND)

    assert (result.json["reused"], result.json["mutations"], result.json["complete"]) == (stored, MUTATIONS, True)
    assert list(caught_and_alive(project).values()) == RIGHT


@needs_signals
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_run_leaves_nothing_and_is_carried_on(project, scratch, how):
    run = start(project, scratch)
    until(lambda: journalled(project) >= 2)

    os.killpg(run.pid, getattr(signal, how))
    output, remarks = run.communicate()

    until(lambda: not processes_of(scratch))
    assert list(scratch.iterdir()) == []
    assert project.changed_files() == []
    assert 2 <= journalled(project) < MUTATIONS
    if how != "SIGKILL":
        assert (run.returncode, json.loads(output)["complete"]) == (130, False)
        assert "incomplete" in remarks
        [subject] = newest_session(project)["subject_results"]
        assert 2 < len(subject["coverage_results"]) < subject["amount_mutations"]
    assert_carries_on(project, journalled(project))


def test_a_torn_last_line_loses_only_itself(project, scratch):
    run = start(project, scratch)
    until(lambda: journalled(project) >= 3)
    run.kill()
    run.communicate()
    until(lambda: not any(scratch.iterdir()))
    [journal] = project.root.glob(".mettle/sessions/*")
    *whole, last = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join(whole) + last[: len(last) // 2])

    assert_carries_on(project, "".join(whole).count('"kind":"evil"'))


def test_results_are_not_reused_after_an_edit(project, scratch):
    run = start(project, scratch)
    until(lambda: journalled(project) >= 1)
    run.terminate()
    run.communicate()
    project.write({"tests/test_levels.py": "from levels import level\n\ndef test_levels():\n    assert level(0)\n"})

    assert project.mettle(*COMMAND).json["reused"] == 0
    assert not any(caught_and_alive(project).values())


@needs_signals
@pytest.mark.parametrize("victim", [b"worker.service", b"worker.testing.main"], ids=["worker", "fork server and trial"])
def test_a_killed_process_is_replaced_and_is_never_a_kill(project, scratch, victim):
    run = start(project, scratch)
    until(lambda: journalled(project) >= 2)

    victims = [pid for pid, command in processes_of(scratch).items() if victim in command]
    assert victims
    for pid in victims:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    run.communicate()

    assert list(caught_and_alive(project).values()) == RIGHT
    until(lambda: not processes_of(scratch))


@needs_signals
def test_time_in_which_a_trial_is_stopped_does_not_count(make_project, scratch):
    source = """
        import os, signal, time

        def pause(n):
            if n > 1:
                os.kill(os.getpid(), signal.SIGSTOP)
            if n < 1:
                time.sleep(1)
    """
    test = "from pauses import pause\n\ndef test_pause():\n    assert pause(1) is None\n"
    project = make_project({"pauses.py": source, "tests/test_pauses.py": test})
    run, stops = start(project, scratch, METTLE_TIMEOUT="0.3"), 0

    while run.poll() is None:
        for pid in filter(is_stopped, processes_of(scratch)):
            stops += 1
            time.sleep(1)
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        time.sleep(0.1)

    assert stops, run.communicate()
    assert verdict_of(project, "pauses.py", "n > 1", "n >= 1") == "survived"
    assert verdict_of(project, "pauses.py", "n < 1", "n <= 1") == "timed out"


def test_two_runs_at_once_each_keep_their_session(project, scratch):
    runs = [start(project, scratch) for _ in range(2)]

    outcomes = [json.loads(run.communicate()[0]) for run in runs]

    assert [(outcome["caught"], outcome["alive"]) for outcome in outcomes] == [(8, 8)] * 2
    assert len(project.mettle("session", "list", "--json").json) == 2


def test_a_journal_that_cannot_grow_keeps_what_it_has(project, scratch):
    resource = pytest.importorskip("resource")
    run = start(project, scratch)
    until(lambda: journalled(project) >= 2)
    [journal] = project.root.glob(".mettle/sessions/*")

    # To the main process this is a full disk.
    resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (journal.stat().st_size + 20,) * 2)
    _, remarks = run.communicate()

    assert run.returncode == 2
    assert "Free some disk space" in remarks
    assert "Traceback" not in remarks
    assert_carries_on(project, journal.read_text().rpartition("\n")[0].count('"kind":"evil"'))
