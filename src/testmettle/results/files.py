"""Writes and reads the files in the results folder."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from testmettle.model.errors import UserError
from testmettle.project.root import hidden_folder
from testmettle.project.settings import Settings
from testmettle.results.formats import UPGRADE, later_writer
from testmettle.results.ids import new_session_id as new_session_id
from testmettle.results.schema import SESSION_ID, Session

LARGEST_FILE = 2 << 30


class DamagedSession(UserError):
    def __init__(self, path: Path, cause: str, remedy: str = "Restore the file, or delete it.") -> None:
        super().__init__(f"{path} is not a readable session: {cause}.", remedy)


OnDamage = Callable[[DamagedSession], None]


@dataclass(frozen=True)
class SessionFile:
    session_id: str  # In lower case.
    path: Path

    @property
    def is_renamed(self) -> bool:
        return self.path.stem.lower() != self.session_id


def results_path(root: Path, settings: Settings) -> Path:
    """Where sessions are kept. Makes nothing."""
    return root / os.path.expanduser(settings.results_dir)


def results_folder(root: Path, settings: Settings) -> Path:
    """Where sessions are kept, ready to be written to."""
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


def encode_session(session: Session) -> bytes:
    return b"".join(_pieces(session))


def _pieces(session: Session) -> Iterator[bytes]:
    """A subject at a time: with one emoji in it, the whole as a string would take four times the file's size."""
    yield _encoded(msgspec.structs.replace(session, subject_results=[])).removesuffix(b"]}")
    for place, subject in enumerate(session.subject_results):
        yield b"," * bool(place) + _encoded(subject)
    yield b"]}"


def _encoded(part: msgspec.Struct) -> bytes:
    # Converting turns an integer given for a float into one; mutant refuses the file otherwise.
    checked = msgspec.to_builtins(msgspec.convert(msgspec.to_builtins(part), type(part)))
    # A test id or a message may hold half a surrogate pair, which msgspec refuses to write.
    return json.dumps(checked, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def write_session(folder: Path, session: Session) -> Path:
    """The file appears whole or not at all."""
    path = folder / f"{session.session_id}.json"
    draft = folder / f".{session.session_id}.{os.getpid()}.tmp"
    try:
        with draft.open("wb") as file:
            file.writelines(_pieces(session))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot write the session to {path}: {error.strerror}.",
            "Free some disk space, or make the folder writable.",
        ) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    return path


def read_session(path: Path) -> Session:
    try:
        if not path.is_file():
            raise DamagedSession(path, "it is not a regular file")
        if path.stat().st_size > LARGEST_FILE:
            raise DamagedSession(path, f"it is larger than the limit of {LARGEST_FILE >> 30} GiB")
        text = path.read_text("utf-8-sig")
        return msgspec.json.decode(text, type=Session)
    except OSError as error:
        raise DamagedSession(path, str(error.strerror)) from error
    except UnicodeDecodeError as error:
        raise DamagedSession(path, "it is not UTF-8 text") from error
    except RecursionError as error:
        raise DamagedSession(path, "it is nested too deeply") from error
    except msgspec.DecodeError as error:
        if isinstance(error, msgspec.ValidationError) and (writer := later_writer(text)):
            raise DamagedSession(path, f"it was written by mettle {writer}, which is newer", UPGRADE) from error
        raise DamagedSession(path, str(error)) from error


def session_files(folder: Path, on_damage: OnDamage) -> list[SessionFile]:
    """Newest first. A file is opened only if its name does not give its id."""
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
            session_id = path.stem if re.fullmatch(SESSION_ID, path.stem) else read_session(path).session_id
            files.append(SessionFile(session_id.lower(), path))
        except DamagedSession as damage:
            on_damage(damage)
    return sorted(files, key=lambda file: file.session_id, reverse=True)


def read_sessions(folder: Path, on_damage: OnDamage) -> Iterator[tuple[SessionFile, Session]]:
    """Newest first, one at a time, since each may be large."""
    for file in session_files(folder, on_damage):
        try:
            yield file, read_session(file.path)
        except DamagedSession as damage:
            on_damage(damage)
