"""Keeps the fixed paths that tests write outside the copy as the unmutated suite left them."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .copies import remove


def restore_outside(kept: Mapping[str, str | None]) -> None:
    """`kept` has a copy of each path's content, or None for one that should not exist. Hold the lock."""
    for path, copy in kept.items():
        with suppress(OSError):
            if copy is None:
                remove(path)
            elif not Path(path).is_file() or Path(path).read_bytes() != Path(copy).read_bytes():
                shutil.copy2(copy, path)
