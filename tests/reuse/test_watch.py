"""`mettle run --watch`."""

import os
import queue
import signal
import subprocess
import threading

import psutil
import pytest
from harness import METTLE, clean_environment
from verdicts import caught_and_alive

SHOP = "def is_adult(age):\n    return age >= 18\n"
BULK = "\n\ndef is_bulk(count):\n    return count >= 10\n"
BULK_TEST = "import shop\ndef test_bulk(): assert shop.is_bulk(10)\n"
CONFTEST = "import os\nwith open(os.environ['PROCESS_LOG'], 'a') as log: print(os.getpid(), file=log)\n"
FILES = {"shop.py": SHOP, "tests/test_shop.py": "import shop\ndef test_adult(): assert shop.is_adult(30)\n"}
RUN = "run", "-j1", "--operator", "shift_boundary"
PATIENCE = 150

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it is ended with a signal")


class Watching:
    def __init__(self, project, *arguments, **variables):
        self.project, self._lines = project, queue.SimpleQueue()
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        environment = clean_environment(**variables)
        command = [METTLE, *RUN, "--watch", *arguments]
        self.process = subprocess.Popen(command, cwd=project.root, env=environment, text=True, **streams)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self._lines.put(line)
        self._lines.put(None)

    def round(self):
        """What it prints until it next waits."""
        text = ""
        while "Watching for changes" not in text:
            line = self._lines.get(timeout=PATIENCE)
            assert line is not None, text
            text += line
        return text

    def save(self, files):
        self.project.write(files)
        return self.round()

    def end(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(PATIENCE)


@pytest.fixture
def watch(tmp_path):
    started = []
    (temporary := tmp_path / "temporary").mkdir()

    def start(project, *arguments, **variables):
        started.append(Watching(project, *arguments, TMPDIR=str(temporary), **variables))
        return started[-1]

    yield start
    assert [watching.end() for watching in started] == [130]
    assert not list(temporary.iterdir())


def test_each_save_shows_what_it_has_changed_on_the_same_workers(make_project, watch, tmp_path):
    project = make_project(FILES | {"tests/conftest.py": CONFTEST})
    watching = watch(project, PROCESS_LOG=str(log := tmp_path / "processes"))
    assert "0 caught, 1 alive" in watching.round()
    [worker] = psutil.Process(watching.process.pid).children()
    standing_by = {str(process.pid) for process in worker.children()}

    project.write({"notes.txt.swp": "an editor's draft"})
    said = watching.save({"tests/test_limit.py": "import shop\ndef test_limit(): assert shop.is_adult(18)\n"})
    assert "Changed: tests/test_limit.py." in said
    assert "Newly caught: 1" in said
    assert "by tests/test_limit.py::test_limit" in said
    assert standing_by & set(log.read_text().split())

    said = watching.save({"shop.py": SHOP + BULK})
    assert "Newly open: 1" in said
    assert "count >= 10" in said
    assert "is_adult" not in said.partition("Newly open")[2]

    # The same size and time, which is all that cached bytecode is matched by.
    test = project.root / "tests/test_limit.py"
    draft, before = test.with_suffix(".swp"), test.stat()
    draft.write_text(test.read_text().replace("18", "19"))
    os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns + 1))
    draft.replace(test)
    assert "age > 18" in watching.round().partition("Newly open: 1")[2]

    # The processes that stand by have read the old settings.
    settings = (project.root / "pyproject.toml").read_text() + 'python_files = ["*_*.py"]\n'
    said = watching.save({"pyproject.toml": settings, "tests/check_bulk.py": BULK_TEST})
    assert "by tests/check_bulk.py::test_bulk" in said

    assert psutil.Process(watching.process.pid).children() == [worker]
    assert len(list(project.root.glob(".mutant/results/*.json"))) == 1


def test_it_outlasts_faults_and_a_change_of_branch(make_project, watch):
    project = make_project(FILES)

    def git(*words):
        done = project.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *words)
        assert done.exit_code == 0, done.output

    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Begin"], ["switch", "-c", "other"]):
        git(*words)
    git("mv", "shop.py", "store.py")
    tests = "import store\ndef test_adult(): assert store.is_adult(18)\ndef test_bulk(): assert store.is_bulk(99)\n"
    project.write({"store.py": SHOP + BULK, "tests/test_shop.py": tests})
    git("commit", "-am", "Rename")
    git("switch", "main")

    watching = watch(project.write({"shop.py": "def is_adult(age:\n"}))
    assert "cannot read shop.py:1" in watching.round()
    said = watching.save({"shop.py": SHOP.replace("18", "40")})
    assert "test_adult fails before any mutation" in said
    assert "pyproject.toml" in watching.save({"pyproject.toml": "[tool.mettle\n"}).partition("Error")[2]
    git("switch", "--discard-changes", "other")
    said = watching.round()
    while "Score" not in said:  # On a busy machine, git may be caught halfway.
        said = watching.round()

    assert "1 caught (1 killed), 1 alive" in said
    watched = caught_and_alive(project)
    project.mettle(*RUN, "--no-cache")
    assert watched == caught_and_alive(project)


@pytest.mark.parametrize("flag", [["--json"], ["--budget", "9s"]])
def test_flags_for_a_single_run_are_refused(make_project, flag):
    result = make_project(FILES).mettle(*RUN, "--watch", *flag)

    assert result.exit_code == 2
    assert f"`--watch` cannot be used with `{flag[0]}`" in result.stderr
