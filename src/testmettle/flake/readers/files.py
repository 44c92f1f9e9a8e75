"""Finds the files that a command names."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from testmettle.flake.readers.catalogue import suffixes
from testmettle.model.errors import UserError


def find_files(names: Iterable[str]) -> list[Path]:
    """Expand folders and globs. Each file comes once, however often it is named."""
    found: dict[str, Path] = {}
    for name in names:
        matches = [name] if os.path.lexists(name) else sorted(glob.glob(os.path.expanduser(name), recursive=True))
        files = [file for match in matches for file in _files_in(Path(match))]
        if not matches:
            raise UserError(f"No file matches {name}.", "Check the path, and that the tests wrote their report.")
        if not files:
            raise UserError(
                f"There is no report in {name}.", f"In folders, mettle reads {', '.join(suffixes())} files."
            )
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _files_in(path: Path) -> list[Path]:
    if not os.path.isdir(path):
        return [path]
    files, wanted = [], suffixes()
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(folder, name) for name in names if name.lower().endswith(wanted) and not name.startswith(".")]
    return sorted(files)
