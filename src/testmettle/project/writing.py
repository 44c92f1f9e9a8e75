"""Replaces a user's file whole or not at all."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from testmettle.model.errors import UserError


def replace_file(path: Path, content: bytes) -> None:
    """Keeps its permissions, and a link to it."""
    real = Path(os.path.realpath(path))
    draft = real.with_name(f".{real.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        with suppress(FileNotFoundError):
            shutil.copymode(real, draft)
        draft.replace(real)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}.", "Make its folder writable, or free some disk space."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
