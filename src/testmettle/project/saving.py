"""Writes a file that the user asked for."""

import os
from collections.abc import Iterable
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.project.writing import replacing


def place_for(output: str, name: str, inputs: Iterable[str | Path]) -> Path:
    """Choose the file for `output`, which may name a folder. Refuse one of `inputs`, and source."""
    path = Path(os.path.expanduser(output))
    if output.endswith(("/", os.sep)) or os.path.isdir(path):
        path /= name
    is_precious = path.suffix == ".py" or os.path.realpath(path) in map(os.path.realpath, inputs)
    if is_precious and os.path.exists(path):
        raise UserError(f"The report would replace {path}.", "Give -o another path.")
    return path


def save(pieces: Iterable[str], path: Path) -> None:
    """Write text to a file. An earlier one stays whole until the new one is."""
    is_special = path.exists() and not path.is_file()  # Such as /dev/stdout, which must not be replaced.
    try:
        if not is_special:
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") if is_special else replacing(path) as file:
            file.writelines(piece.encode(errors="backslashreplace") for piece in pieces)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}.", "Choose another path, or free some space."
        ) from error
