"""Replaces a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from testmettle.model.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a draft that takes the file's place when the block ends well. Its permissions, and links to it, stay."""
    real = Path(os.path.realpath(path))
    draft = real.with_name(f".{real.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # Some file systems report a full disk only now.
        with suppress(FileNotFoundError):
            shutil.copymode(real, draft)
        draft.replace(real)
    finally:
        with suppress(OSError):
            draft.unlink()


def replace_file(path: Path, content: bytes) -> None:
    """Replace a file with this content, or say why that cannot be done."""
    try:
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}.", "Make its folder writable, or free some disk space."
        ) from error
