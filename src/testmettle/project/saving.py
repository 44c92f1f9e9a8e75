"""Writes a file that the user asked for."""

import os
from collections.abc import Iterable
from pathlib import Path

from testmettle.model.errors import UserError


def place_for(output: str, name: str, inputs: Iterable[str | Path]) -> Path:
    """`output` is a file, or a folder that exists or ends in a slash. It may not be one of `inputs`, or source."""
    path = Path(os.path.expanduser(output))
    if output.endswith(("/", os.sep)) or os.path.isdir(path):
        path /= name
    is_precious = path.suffix == ".py" or os.path.realpath(path) in map(os.path.realpath, inputs)
    if is_precious and os.path.exists(path):
        raise UserError(f"The report would replace {path}.", "Give -o another path.")
    return path


def save(pieces: Iterable[str], path: Path) -> None:
    """An earlier file stays whole until the new one is."""
    is_special = path.exists() and not path.is_file()  # Such as /dev/stdout, which must not be replaced.
    target = path if is_special else path.resolve()
    draft = target if is_special else target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.writelines(pieces)
            if not is_special:
                draft.replace(target)
        finally:
            if not is_special:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}.", "Choose another path, or free some space."
        ) from error
