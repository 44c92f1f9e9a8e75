"""What git says about the working tree."""

import os
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Checkout:
    revision: str
    branch: str | None  # None when HEAD is detached.
    edited: tuple[Path, ...]  # Tracked files that differ from the revision.

    def edits_besides(self, files: Collection[Path]) -> list[Path]:
        ignored = {file.resolve() for file in files}
        return [path for path in self.edited if path.resolve() not in ignored]


def read_checkout(folder: Path) -> Checkout | None:
    """Describe the working tree. None outside a repository, before its first commit, or without git."""
    found = _git(folder, "rev-parse", "--show-toplevel", "HEAD")
    status = found and _git(folder, "status", "--porcelain", "-z", "--untracked-files=no", "--no-renames")
    if not found or status is None:
        return None
    top, _, revision = found.rstrip("\n").rpartition("\n")
    branch = (_git(folder, "symbolic-ref", "--quiet", "HEAD") or "").strip().removeprefix("refs/heads/")
    return Checkout(revision, branch or None, tuple(Path(top, entry[3:]) for entry in status.split("\0") if entry))


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError:
        return None
    return os.fsdecode(done.stdout) if done.returncode == 0 else None
