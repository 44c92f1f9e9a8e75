"""`--scheduler`, against a real scheduler and workers."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import METTLE, clean_environment
from scaling.dask_cluster import DaskCluster, until
from verdicts import PADDING, newest_session

import testmettle
from testmettle.pool.dask.likeness import Likeness, likeness
from testmettle.pool.workers import LocalWorker

MUTATIONS = 12
FILES = PADDING | {
    "levels.py": f"def level(n):\n    return [{', '.join(f'n >= {10 + step}' for step in range(MUTATIONS))}]\n",
    "tests/test_levels.py": """
        import os, time
        from levels import level

        def test_levels():
            assert "LACKS_A_SERVICE" not in os.environ
            time.sleep(0.1)
            assert [sum(level(n)) for n in range(10, 22, 2)] == list(range(1, 13, 2))
    """,
}
RIGHT = [True, False] * (MUTATIONS // 2)
COMMAND = ("run", "-j", "1", "--operator", "shift_boundary", "--json", "--no-cache", "--scheduler")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    cluster = DaskCluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(scheduler):
    yield scheduler
    scheduler.end_workers()


def start(project, cluster):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    run = subprocess.Popen([METTLE, *COMMAND, cluster.address], cwd=project.root, env=clean_environment(), **pipes)
    journals = project.root / ".mettle" / "sessions"
    until(lambda: run.poll() is not None or any('"kind":"evil"' in path.read_text() for path in journals.glob("*")))
    return run


def evil_results(project):
    [subject] = newest_session(project)["subject_results"]
    return [one for one in subject["coverage_results"] if one["mutation_result"]["mutation_type"] == "evil"]


def caught(project):
    return [any(one["criteria_result"].values()) for one in evil_results(project)]


def test_trials_run_on_the_workers_where_the_suite_passes(make_project, cluster):
    project = make_project(FILES)
    cluster.add_worker("sound", threads=2)
    cluster.add_worker("unfit", LACKS_A_SERVICE="1")

    result = project.mettle(*COMMAND, cluster.address)

    assert result.exit_code == 1, result.output
    assert caught(project) == RIGHT
    numbers = {one["mutation_result"]["isolation_result"]["value"]["job_index"] for one in evil_results(project)}
    assert len(numbers) == 2 and 0 not in numbers  # The local worker only runs the baseline.
    assert "on 2 workers" in result.stderr
    assert "tests/test_levels.py::test_levels fails there unmutated" in result.stderr
    assert cluster.leftovers() == []
    assert project.changed_files() == []


def test_a_lost_worker_changes_no_verdict(make_project, cluster):
    project = make_project(FILES)
    cluster.add_worker("stays")
    cluster.add_worker("goes")
    run = start(project, cluster)

    cluster.end("goes")
    printed, told = run.communicate()

    assert json.loads(printed)["inconclusive"] == 0, told
    assert "Lost the Dask worker" in told
    assert caught(project) == RIGHT
    until(lambda: not cluster.leftovers())


def test_a_new_worker_takes_over_from_the_only_one_and_clears_up_after_a_killed_run(make_project, cluster):
    project = make_project(FILES)
    cluster.add_worker("first")
    run = start(project, cluster)
    [journal] = project.root.glob(".mettle/sessions/*.jsonl")

    cluster.end("first")
    cluster.add_worker("second")
    so_far = journal.read_text().count('"kind":"evil"')
    until(lambda: journal.read_text().count('"kind":"evil"') > so_far + 1)
    assert list(cluster.folder.glob("second/mettle-*"))
    run.kill()
    run.communicate()

    until(lambda: not cluster.leftovers())


def test_a_worker_with_another_mettle_is_refused_before_the_baseline(make_project, cluster, tmp_path):
    copy = shutil.copytree(Path(testmettle.__file__).parent, tmp_path / "other" / "testmettle")
    with (copy / "worker" / "deciding.py").open("a") as file:
        file.write("# Another version.\n")
    cluster.add_worker("other", PYTHONPATH=str(copy.parent))

    result = make_project(FILES).mettle(*COMMAND, cluster.address)

    assert result.exit_code == 2
    assert "has another version of mettle" in result.stderr
    assert "Running the tests" not in result.stderr


def test_an_environment_that_leads_to_another_checkout_is_told_apart(tmp_path):
    def installed(name, checkout, *packages):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / name], check=True)
        [site] = (tmp_path / name).glob("lib/*/site-packages")
        (site / "shop.pth").write_text(str(checkout / "src"))
        for package in packages:
            (site / f"{package}.dist-info").mkdir()
        worker = LocalWorker(str(tmp_path / name / "bin" / "python"), 0)
        found = likeness(worker, str(root))
        worker.close()
        worker.join()
        return found

    root = tmp_path / "shop"
    ours = installed("ours", root, "shop-1.0")

    def differences(theirs):
        return list(ours.differences(theirs, root))

    assert differences(installed("same", root, "shop-1.0")) == []
    assert differences(installed("newer", root, "shop-1.1")) == ["lacks shop-1.0", "has shop-1.1"]
    assert "would not see the mutations" in differences(installed("moved", tmp_path / "shop2", "shop-1.0"))[0]
    assert "has Python 3.9" in differences(Likeness("3.9.1 on linux", ours.packages, ours.installs))[0]


def test_an_address_where_nothing_listens_is_bad_input(make_project):
    project = make_project(FILES)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = project.mettle(*COMMAND, address, env={"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"})

    assert result.exit_code == 2
    assert f"Cannot reach a Dask scheduler at `{address}`" in result.stderr


def test_without_dask_the_error_says_how_to_install_it(make_project):
    without_dask = "import sys; sys.modules['distributed'] = None; from testmettle.cli.main import main; main()"

    result = make_project(FILES).run(sys.executable, "-c", without_dask, *COMMAND, "tcp://127.0.0.1:1")

    assert result.exit_code == 2
    assert f"{sys.executable} -m pip install 'distributed>=" in result.stderr
