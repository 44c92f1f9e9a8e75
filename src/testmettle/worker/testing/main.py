"""The start of each test process, other than the user's own command."""

import os
import sys
import traceback

from ... import protocol
from ..channel import Channel
from ..sandbox import linux
from ..sandbox.limits import confine
from .process import TestProcess


def main() -> None:
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
    linux.die_with_parent()
    channel = Channel.from_standard_streams()
    job: protocol.Job = channel.receive()
    confine(job.confinement)
    process = TestProcess(channel, job)
    sys.path.insert(0, str(process.layout.project))  # As `python -m pytest` does.
    try:
        if job.setup.command:
            from ..frameworks.command import run_command as run_framework
        else:
            from ..frameworks.pytest_suite import run_pytest as run_framework
        process.status = run_framework(process)
    except Exception:  # A plugin that imports the project, as Django's does, lets its errors through.
        traceback.print_exc()
        process.status = 1
    except SystemExit as leaving:
        process.status = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
    sys.exit(process.status)
