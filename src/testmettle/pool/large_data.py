"""Large data is not copied: each copy has a link to each of the user's files, until a test is about to change it."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from testmettle.project.layout import read_code
from testmettle.project.root import hidden_folder

# A smaller file is about as quick to copy as to link.
SMALLEST = 32 << 10
# Copying less than this takes a worker a twentieth of a second, so most projects never see a link.
LARGE_IN_ALL = 64 << 20


def large_files(root: Path, files: Iterable[str]) -> dict[str, str]:
    """Give the files that count as large data, each with its stamp."""
    found = {}
    for name in files:
        with suppress(OSError):
            if not name.endswith(".py") and (status := os.lstat(f"{root}/{name}")).st_size >= SMALLEST:
                found[name] = status
    if sum(status.st_size for status in found.values()) < LARGE_IN_ALL:
        return {}
    return {name: _stamp(status) for name, status in found.items()}


def changed_since(root: Path, stamps: Mapping[str, str]) -> set[str]:
    changed = set(stamps)
    for name, stamp in stamps.items():
        with suppress(OSError):
            if _stamp(os.lstat(f"{root}/{name}")) == stamp:
                changed.remove(name)
    return changed


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def read_copied(root: Path) -> frozenset[str]:
    """Give the large files of which the tests were found to need a real copy."""
    return frozenset(filter(None, os.fsdecode(read_code(root / ".mettle" / "cache" / "copied-data")).split("\0")))


def save_copied(root: Path, names: Collection[str]) -> None:
    (hidden_folder(root, ".mettle", "cache") / "copied-data").write_bytes(os.fsencode("\0".join(sorted(names))))
