"""Puts a test process under its limits, which its children inherit."""

import os
import struct
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from ...protocol import Confinement
from . import linux, startup

try:
    import resource
except ImportError:  # Windows.
    resource = None  # type: ignore[assignment]

# Landlock's system calls have these numbers on every architecture.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION, PATH_BENEATH, PR_SET_NO_NEW_PRIVS = 1, 1, 38
WRITE_FILE, REMOVE_FOLDER, REMOVE_FILE, MOVE_BETWEEN_FOLDERS, TRUNCATE = 1 << 1, 1 << 4, 1 << 5, 1 << 13, 1 << 14
# Under version 1, no file can be moved from one folder to another, even inside the sandbox.
OLDEST_USABLE, FIRST_WITH_TRUNCATE = 2, 3


def confine(confinement: Confinement) -> None:
    startup.state["claims"] = confinement.claims
    if resource and confinement.memory:
        limits = {resource.RLIMIT_DATA: confinement.memory, resource.RLIMIT_FSIZE: confinement.memory}
        for kind, limit in (limits | {resource.RLIMIT_CORE: 0}).items():
            with suppress(ValueError, OSError):  # The limit in force is lower already, or macOS refuses it.
                resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    if confinement.writable is not None and has_landlock():
        _allow_changes_only_in(confinement.writable)


@cache
def _landlock_version() -> int:
    return linux.system_call(CREATE_RULESET, 0, 0, ASK_VERSION)


def has_landlock() -> bool:
    return _landlock_version() >= OLDEST_USABLE


def _allow_changes_only_in(folders: Iterable[str]) -> None:
    """Have the kernel refuse to delete or overwrite anything else, whichever program or library asks."""
    rights = WRITE_FILE | REMOVE_FOLDER | REMOVE_FILE | MOVE_BETWEEN_FOLDERS
    rights |= TRUNCATE if _landlock_version() >= FIRST_WITH_TRUNCATE else 0
    ruleset = linux.system_call(CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    for folder in folders:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
            linux.system_call(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
            os.close(descriptor)
    linux.set_process_option(PR_SET_NO_NEW_PRIVS, 1)
    if linux.system_call(RESTRICT_SELF, ruleset, 0):
        raise OSError("the kernel has Landlock, and would not apply it")
    os.close(ruleset)
