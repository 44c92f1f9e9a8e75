"""The commit that a branch started from, and how the working tree differs from it."""

import difflib
import os
import re
import shlex
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from pathlib import Path

from testmettle.model.errors import UserError

PLAIN_FILE = ("100644", "100755")
BRANCH = re.compile(r"(?![0-9a-f]{7,}$|HEAD$)\w[\w./-]*")


@dataclass(frozen=True)
class Base:
    root: Path
    commit: str
    blobs: dict[str, str | None]  # Of each path that differs, from the root. None for a new file.
    renamed: dict[str, str]  # The old path, by the new.

    def contents(self, paths: Collection[str]) -> dict[str, bytes | None]:
        """As they were at the base."""
        blobs = {path: blob for path in paths if (blob := self.blobs[path])}
        found: dict[str, bytes | None] = dict.fromkeys(paths)
        batch = _git(self.root, "cat-file", "--batch", given="\n".join([*blobs.values(), ""])) if blobs else b""
        end = -1
        for path in blobs:
            start = batch.index(b"\n", end + 1) + 1
            size = batch[end + 1 : start].split()[-1]
            if not size.isdigit():
                raise UserError(f"git has no content for {path} at {self.commit[:12]}.", "Run `git fetch --refetch`.")
            end = start + int(size)
            found[path] = batch[start:end]
        return found


class GitFailed(UserError):
    def __init__(self, said: str) -> None:
        super().__init__(
            "`--since` needs git, and a repository that holds this project.",
            "Make `git status` work here, or run without `--since`.",
            said,
        )


def find_base(root: Path, revision: str) -> Base:
    """The merge base of `revision` and HEAD, against the working tree with its uncommitted and new files."""
    commit = _merge_base(root, revision)
    raw = _git(root, "diff", "--raw", "-z", "--no-abbrev", "--find-renames", "--relative", commit, "--")
    fields = iter(os.fsdecode(raw).split("\0")[:-1])
    blobs, renamed = dict[str, str | None](), {}
    for entry in fields:
        (mode, _, blob, _, status), path = entry[1:].split(), next(fields)
        if status[0] == "R":
            renamed[new := next(fields)] = path
            blobs.setdefault(new, None)
        blobs[path] = blob if mode in PLAIN_FILE else None
    for path in os.fsdecode(_git(root, "ls-files", "-z", "--others", "--exclude-standard")).split("\0")[:-1]:
        blobs.setdefault(path, None)
    return Base(root, commit, blobs, renamed)


def _merge_base(root: Path, revision: str) -> str:
    is_shallow = _git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
    commit = _commit(root, revision)
    if commit and (base := _git(root, "merge-base", "HEAD", commit, may_fail=True)):
        return base.decode().strip()
    if not _commit(root, "HEAD"):
        raise UserError("The repository has no commit to compare with.", "Commit first, or run without `--since`.")
    if not commit and _commit(root, remote := f"origin/{revision}"):
        raise UserError(f"git has no local `{revision}`.", f"Use `--since {shlex.quote(remote)}`.")
    fetch = _fetch_command(root, revision, is_shallow, is_known=bool(commit))
    if is_shallow:
        raise UserError(
            f"This clone is shallow, so git cannot find where HEAD left `{revision}`.",
            f"Run `{fetch}`, or clone with the whole history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab).",
        )
    if commit:
        raise UserError(f"HEAD and `{revision}` have no commit in common.", "Name the branch that this one left.")
    raise UserError(
        f"git knows no commit `{revision}`.",
        "Name a branch, a tag or a commit." + (f" If it is on the server, run `{fetch}`." if fetch else ""),
    )


def _fetch_command(root: Path, revision: str, is_shallow: bool, is_known: bool) -> str:
    """A clone of one branch, as CI makes, fetches no other unless it is named."""
    remotes, words = os.fsdecode(_git(root, "remote")).split(), ["git", "fetch", *["--unshallow"] * is_shallow]
    remote, _, branch = revision.partition("/")
    if remotes and BRANCH.fullmatch(revision):
        if remote in remotes and branch:
            words += [remote, f"+{branch}:refs/remotes/{revision}"]
        elif not is_known:
            words += ["origin" if "origin" in remotes else remotes[0], f"{revision}:{revision}"]
    return shlex.join(words) if remotes or is_shallow else ""


def _commit(root: Path, revision: str) -> str:
    if revision.startswith("-") or not revision:
        return ""
    return _git(root, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}", may_fail=True).decode().strip()


def _git(root: Path, *arguments: str, given: str = "", may_fail: bool = False) -> bytes:
    try:
        command = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(command, cwd=root, input=given.encode(), capture_output=True)
    except OSError as error:
        raise GitFailed(f"git: {error.strerror}") from error
    if done.returncode and not may_fail:
        raise GitFailed(done.stderr.decode(errors="replace").strip())
    return b"" if done.returncode else done.stdout


def changed_lines(old: bytes, new: bytes) -> set[int]:
    """Those of `new`, from 1. Line ends and trailing spaces do not count."""
    before, after = ([line.rstrip() for line in text.removeprefix(b"\xef\xbb\xbf").splitlines()] for text in (old, new))
    same = sum(1 for _ in takewhile(bool, map(eq, before, after)))
    blocks = difflib.SequenceMatcher(None, before[same:], after[same:], autojunk=len(after) > 5000).get_opcodes()
    return {same + line + 1 for kind, _, _, start, end in blocks if kind != "equal" for line in range(start, end)}
