"""Writes a file that the user asked for."""

import os
from collections.abc import Iterable
from pathlib import Path

from testmettle.core.errors import UserError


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
