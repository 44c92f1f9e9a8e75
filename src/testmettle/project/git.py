"""What git says about the working tree, its commits and its branches."""

import re
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

SHORTEST_HASH = 7  # Git abbreviates no further.

_HASH = re.compile(rf"[0-9a-f]{{{SHORTEST_HASH},64}}")
# The lines of a commit's message are indented, so none can pass for these.
_RAW_COMMIT = re.compile(r"^commit (\w+).*\ntree \w+\n((?:parent \w+\n)*)author .*\ncommitter .* (\d{1,11}) \S+$", re.M)


@dataclass(frozen=True)
class Commit:
    parents: tuple[str, ...]
    time: float  # When it was committed, in Unix seconds.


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


def read_commits(folder: Path, revisions: Collection[str], most: int) -> dict[str, Commit]:
    """Read the commits of those revisions that are hashes known here, and then their ancestors, by full hash."""
    if not (hashes := [revision for revision in revisions if _HASH.fullmatch(revision)]):
        return {}
    # The raw form names parents that a shallow clone lacks. `--missing` keeps a partial clone from fetching.
    options = ["--format=raw", f"--max-count={most}", "--ignore-missing", "--missing=allow-any", "--stdin"]
    listed = _git(folder, "rev-list", *options, stdin="".join(f"{one}\n" for one in hashes)) or ""
    return {
        commit: Commit(tuple(parents.split()[1::2]), float(time))
        for commit, parents, time in _RAW_COMMIT.findall(listed)
    }


def read_default_branch(folder: Path) -> str | None:
    """Name the branch that was the remote's default when this clone last asked."""
    target = _git(folder, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
    return target.strip().removeprefix("refs/remotes/origin/") or None


def has_branch(folder: Path, name: str) -> bool:
    return bool(_git(folder, "show-ref", f"refs/heads/{name}", f"refs/remotes/origin/{name}"))


def _git(folder: Path, *arguments: str, stdin: str = "") -> str | None:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments], cwd=folder, input=stdin.encode(), capture_output=True
        )
    except OSError:
        return None
    return done.stdout.decode(sys.getfilesystemencoding(), "surrogateescape") if done.returncode == 0 else None
