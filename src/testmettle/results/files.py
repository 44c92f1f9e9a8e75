"""The results folder, and the session files in it."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.project.root import hidden_folder
from testmettle.project.settings import Settings
from testmettle.results.session_file.importer import DamagedSession, peek_session_id, read_session
from testmettle.results.session_file.schema import SESSION_ID

OnDamage = Callable[[UserError], None]
"""Is told of each file that cannot be read, and is passed over."""


@dataclass(frozen=True)
class SessionFile:
    session_id: str  # In lower case.
    path: Path

    @property
    def is_renamed(self) -> bool:
        return self.path.stem.lower() != self.session_id


def results_path(root: Path, settings: Settings) -> Path:
    """Say where sessions are kept, without making the folder."""
    return root / os.path.expanduser(settings.results_dir)


def results_folder(root: Path, settings: Settings) -> Path:
    """Make the folder where sessions are kept, and return it."""
    folder = results_path(root, settings)
    for name in (".mutant", ".mettle"):
        if folder.is_relative_to(root / name):
            return hidden_folder(root, name, *folder.relative_to(root / name).parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot make the results folder {folder}: {error.strerror}.",
            "Set `results-dir` in [tool.mettle] to a folder that you can write to.",
        ) from error
    return folder


def session_files(folder: Path, on_damage: OnDamage) -> list[SessionFile]:
    """List the sessions, newest first. A file is opened only if its name does not give its id."""
    try:
        paths = sorted(path for path in folder.iterdir() if path.suffix == ".json" and not path.name.startswith("."))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise UserError(
            f"Cannot read the results folder {folder}: {error.strerror}.",
            "Make it readable, or correct `results-dir` in [tool.mettle].",
        ) from error
    files = []
    for path in paths:
        try:
            files.append(SessionFile(_session_id(path), path))
        except DamagedSession as damage:
            on_damage(damage)
    return sorted(files, key=lambda file: file.session_id, reverse=True)


def _session_id(path: Path) -> str:
    if re.fullmatch(SESSION_ID, path.stem):
        return path.stem.lower()
    return peek_session_id(path) or read_session(path).session_id.lower()
