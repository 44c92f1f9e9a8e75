import subprocess
import sys
from pathlib import Path


def test_outside_the_environment():
    python = Path(sys.executable).resolve()
    assert subprocess.check_output([python, Path(__file__).parent.parent / "tool.py"], env={}) == b"42\n"
