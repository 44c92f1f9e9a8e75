import pytest

WITHOUT_FORK = """
import os, signal, sys

for name in ("fork", "forkpty", "register_at_fork", "setpgid", "setsid", "killpg", "sched_getaffinity"):
    delattr(os, name)
for name in ("setitimer", "SIGPROF", "SIGVTALRM", "SIGHUP"):
    delattr(signal, name)
sys.modules["resource"] = None
"""


@pytest.fixture(scope="session")
def without_fork(tmp_path_factory):
    """The variables under which Python lacks fork and timers, as it does on Windows."""
    folder = tmp_path_factory.mktemp("without_fork")
    (folder / "sitecustomize.py").write_text(WITHOUT_FORK)
    return {"PYTHONPATH": str(folder)}
