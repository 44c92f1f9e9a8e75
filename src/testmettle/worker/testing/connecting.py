"""What each new test process does first."""

import os

from ... import protocol
from ..channel import Channel
from ..sandbox import linux
from ..sandbox.limits import confine


def connect() -> tuple[Channel, protocol.Job]:
    """Take a process group, the pipes from the worker, the job, and its limits."""
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
    linux.die_with_parent()
    channel = Channel.from_standard_streams()
    job: protocol.Job = channel.receive()
    confine(job.confinement)
    return channel, job
