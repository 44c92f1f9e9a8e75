"""What the flake half knows that a mutation run must allow for."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.flaky import FlakyTests
from testmettle.model.test_ids import node_ending
from testmettle.model.trials import TestId
from testmettle.project.root import hidden_folder, may_have_history, quarantine_file
from testmettle.project.writing import replace_file
from testmettle.run.project import Project

_SQLITE_HEADER = 100  # Bytes. They include a counter of the file's changes.

Known = dict[str, str]  # Reasons, by each end of a test's id in the history that starts with `::`.


class _Remembered(msgspec.Struct):
    file: str
    key: str
    known: Known


def known_flaky_tests(project: Project) -> FlakyTests:
    known = _from_history(project)
    entries = []
    if os.path.lexists(quarantine_file(project.root)):
        from testmettle.flake.quarantine.file import read_quarantine

        entries = read_quarantine(project.root)

    @cache
    def reason(test: TestId) -> str | None:
        if known and (found := known.get(node_ending(test))):
            return found
        return "is quarantined" if any(entry.names_node(test) for entry in entries) else None

    return reason


def _from_history(project: Project) -> Known:
    """Loading the database's libraries takes as long as a cached run, so an unchanged file is only judged once."""
    if not may_have_history(project.root):
        return {}
    memory = project.root / ".mettle" / "cache" / "flaky-tests.json"
    with suppress(OSError, ValueError, RecursionError, msgspec.ValidationError):
        remembered = msgspec.convert(json.loads(memory.read_bytes()), _Remembered)
        if remembered.key == _key(project, Path(remembered.file)):
            return remembered.known

    from testmettle.flake.queries import flaky_tests
    from testmettle.flake.workspace import Workspace

    workspace = Workspace.of(project.root, project.settings.flake)
    file = workspace.address.file
    key = file and _key(project, file)  # Before reading: a change meanwhile must not go unseen.
    try:
        known = flaky_tests(workspace)
    except UserError as error:
        way_out = "Unset METTLE_DB" if os.environ.get("METTLE_DB") else "Move the file away"
        remedy = f"{error.remedy} {way_out} to run without knowing which tests are flaky."
        raise UserError(error.problem, remedy, error.detail) from None
    if key:
        with suppress(OSError, UserError):
            hidden_folder(project.root, ".mettle", "cache")
            replace_file(memory, json.dumps(msgspec.to_builtins(_Remembered(str(file), key, known))).encode())
    return known


def _key(project: Project, file: Path) -> str:
    """Of all that the judgement depends on. Empty for a file that cannot be read."""
    address = os.environ.get("METTLE_DB")
    files = [file, Path(__file__), *filter(Path.exists, [file.with_name(f"{file.name}-wal")])]
    try:
        with file.open("rb") as database:
            header = database.read(_SQLITE_HEADER)
        states = [(found.st_ino, found.st_size, found.st_mtime_ns) for found in map(os.stat, files)]
    except OSError:
        return ""
    facts = address, address and os.getcwd(), project.root, project.settings.flake, header, states
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
