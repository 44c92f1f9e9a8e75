"""What Windows does in ways of its own. scripts/test-on-windows runs these under Wine."""

import subprocess
import sys
import sysconfig
import time
import venv

import pytest
from verdicts import verdict_of

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="this is not Windows")
ARITHMETIC = ("run", "-j", "1", "--operator", "swap_arithmetic")


def test_a_console_script_imports_the_copy(make_project):
    from pip._vendor.distlib.scripts import ScriptMaker

    test = "import subprocess\n\ndef test_script():\n    assert subprocess.check_output(['tally']).strip() == b'3'\n"
    project = make_project({"src/tally.py": "def main():\n    print(1 + 2)\n", "tests/test_tally.py": test})
    venv.create(environment := project.root / ".venv")
    (environment / "Lib/site-packages/paths.pth").write_text(f"{project.root / 'src'}\n{sysconfig.get_path('purelib')}")
    maker = ScriptMaker(None, str(environment / "Scripts"))
    maker.executable = str(environment / "Scripts/python.exe")
    maker.make("tally = tally:main")

    result = project.mettle(*ARITHMETIC, "--python", environment)

    assert result.exit_code == 0, result.output
    assert verdict_of(project, "src/tally.py", "1 + 2", "1 - 2") == "killed"


def test_a_mutant_that_spins_is_ended_for_its_cpu_time(make_project):
    code = "def count(n):\n    while n:\n        n = n - 1\n    return n\n"
    test = "import clock\n\ndef test_count():\n    assert clock.count(3) == 0\n"
    project = make_project({"clock.py": code, "tests/test_clock.py": test})

    result = project.mettle(*ARITHMETIC, env={"METTLE_TIMEOUT": "1"})

    assert result.exit_code == 0, result.output
    assert verdict_of(project, "clock.py", "n - 1", "n + 1") == "timed out"


def test_a_job_counts_and_ends_the_children_of_its_process(tmp_path):
    from testmettle.worker.sandbox.groups import end_group, start_group
    from testmettle.worker.sandbox.usage import usage_of

    child = "import time\nwhile time.process_time() < 1: pass\nprint(flush=True)\ntime.sleep(100)"
    command = [sys.executable, "-c", f"import subprocess, sys; subprocess.call([sys.executable, '-c', {child!r}])"]
    with start_group(command, tmp_path / "log", 0, stdout=subprocess.PIPE) as popen:
        popen.stdout.readline()
        used = usage_of(popen.pid).cpu
        end_group(popen.pid, is_running=True)

        assert used >= 0.9
        assert popen.communicate(timeout=20)[0] == b""  # The pipe only ends once the child has let go of it.


def test_a_test_command_gets_the_copys_python(make_project):
    check = "import sys, shop\nassert sys.prefix != sys.base_prefix and shop.fee(2) == 6\n"
    settings = '[tool.mettle]\ntest-command = "python tests/check.py"\nenv = {PYTHONPATH = "."}\n'
    files = {"shop.py": "def fee(n):\n    return n * 3\n", "tests/check.py": check, "pyproject.toml": settings}

    result = make_project(files).mettle(*ARITHMETIC)

    assert result.exit_code == 0, result.output


def test_a_jobs_time_stays_true_while_children_come_and_go(tmp_path):
    from testmettle.worker.sandbox.groups import end_group, start_group
    from testmettle.worker.sandbox.usage import usage_of

    while time.process_time() < 4:  # Wine gives the asking process's own time for a child that is just starting.
        pass
    starting = "import subprocess, sys\nfor _ in range(6): subprocess.call([sys.executable, '-S', '-c', ''])"
    began, seen = time.monotonic(), []
    with start_group([sys.executable, "-S", "-c", starting], tmp_path / "log", 0) as popen:
        while popen.poll() is None:
            seen.append((usage_of(popen.pid).cpu, time.monotonic() - began))
        end_group(popen.pid, is_running=False)

    assert [cpu for cpu, _ in seen] == sorted(cpu for cpu, _ in seen)
    assert all(cpu <= 0.5 + 2 * elapsed for cpu, elapsed in seen)
