import multiprocessing
import subprocess
import sys
from pathlib import Path

import jobs

ROOT = Path(__file__).parent.parent


def test_spawned_pool():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(jobs.spawned, (1,)) == 2


def test_forked_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(jobs.forked, (1,)) == 4


def test_without_an_environment():
    code = f"import sys; sys.path.append({str(ROOT)!r}); import jobs; print(jobs.isolated(1))"
    assert subprocess.check_output([sys.executable, "-I", "-c", code], env={}, cwd="/") == b"3\n"


def test_script():
    assert subprocess.check_output([sys.executable, ROOT / "greet.py"], env={}) == b"42\n"
