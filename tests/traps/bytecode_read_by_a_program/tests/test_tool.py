import subprocess
import sys


def run(code):
    """Without `site`, nothing can add to this Python. It leaves bytecode, whatever the environment says."""
    command = [sys.executable, "-I", "-S", "-c", f"import sys; sys.path.append('.'); import tool; {code}"]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_it_can_be_imported():
    assert run("print('done')") == "done\n"


def test_double():
    assert run("print(tool.double(2))") == "4\n"
