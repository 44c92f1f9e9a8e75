"""Finds the files that a command names."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from testmettle.flake.readers.catalogue import suffixes
from testmettle.model.errors import UserError


def find_files(names: Iterable[str]) -> list[Path]:
    """Expand folders and globs to the files to read. Each comes once, however often it is named."""
    found: dict[str, Path] = {}
    for name in names:
        if not (matches := _matches(name)):
            raise UserError(f"No file matches {name}.", "Check the path, and that the tests wrote their report.")
        files = [file for match in matches for file in _files_in(match) if file == match or _has_known_suffix(file)]
        if not files:
            raise UserError(
                f"There is no report in {name}.", f"In folders, mettle reads {', '.join(suffixes())} files."
            )
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def all_files(names: Iterable[str]) -> list[Path]:
    """Expand folders and globs to whatever files there are, with any suffix."""
    return [file for name in names for match in _matches(name) for file in _files_in(match)]


def _matches(name: str) -> list[Path]:
    found = [name] if os.path.lexists(name) else sorted(glob.glob(os.path.expanduser(name), recursive=True))
    return list(map(Path, found))


def _files_in(path: Path) -> list[Path]:
    """List a folder's files at any depth, except hidden ones. A file stands for itself."""
    if not os.path.isdir(path):
        return [path]
    files = []
    for folder, folders, names in os.walk(path, onerror=_refuse_folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(files)


def _has_known_suffix(file: Path) -> bool:
    return file.name.lower().endswith(suffixes())


def _refuse_folder(error: OSError) -> NoReturn:
    raise UserError(f"Cannot read {error.filename}: {error.strerror}.", "Make it readable, or move it away.")
