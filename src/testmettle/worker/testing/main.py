"""The start of each test process, other than the user's own command."""

import sys
import traceback

from .connecting import connect
from .process import TestProcess


def main() -> None:
    channel, job = connect()
    process = TestProcess(channel, job)
    sys.path.insert(0, str(process.layout.project))  # As `python -m pytest` does.
    try:
        if job.setup.command:
            from ..frameworks.command import run_command as run_framework
        elif job.setup.framework != "pytest":
            from ..frameworks.unittest_suite import run_unittest as run_framework
        else:
            from ..frameworks.pytest_suite import run_pytest as run_framework
        process.status = run_framework(process)
    except Exception:  # A plugin that imports the project, as Django's does, lets its errors through.
        traceback.print_exc()
        process.status = 1
    except SystemExit as leaving:
        if isinstance(leaving.code, str):
            print(leaving.code, file=sys.stderr)
        process.status = int(leaving.code) if isinstance(leaving.code, int) else int(leaving.code is not None)
    sys.exit(process.status)
