"""The master copy of the project: taken once, so that editing files during a run changes nothing in it."""

import errno
import hashlib
import os
import re
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from testmettle.engine.workers import disk_full
from testmettle.project.layout import is_left_out

HASHED_SIZE = 1 << 20
# What a user's own commands leave about between an interrupted run and the next.
INCIDENTAL = (".log", ".out", ".coverage", ".swp", ".DS_Store")
SHARED_GIT_STATE = ("config", "packed-refs", "shallow", "refs", "reftable", "info")


@dataclass
class Master:
    folder: Path
    inside: str
    fingerprint: str = ""
    left_out: list[str] = field(default_factory=list)

    @property
    def project(self) -> Path:
        return self.folder / self.inside


def take_master(root: Path, folder: Path, unwanted: Collection[Path]) -> Master:
    top = next((above for above in (root, *root.parents[:-1]) if (above / ".git").exists()), root)
    master = Master(folder, (top.name or "project") + f"/{root.relative_to(top).as_posix()}".removesuffix("/."))
    try:
        master.project.mkdir(parents=True)
        master.fingerprint = _copy_project(root, master, unwanted)
        _link_surroundings(root, top, master.project)
        _copy_git_state(top / ".git", folder / master.inside.partition("/")[0] / ".git")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full(folder.parent) from error
        raise
    return master


def _copy_project(root: Path, master: Master, unwanted: Collection[Path]) -> str:
    digest, pending, outputs = hashlib.sha256(), [root], _our_outputs()
    while pending:
        for path in _entries(pending.pop()):
            name = path.relative_to(root)
            copy = master.project / name
            # A file may vanish meanwhile, or not be ours to read. Tests could not read it either.
            with suppress(FileNotFoundError, PermissionError):
                found = path.lstat()
                if path in unwanted or path.name == ".git" or (path.is_dir() and is_left_out(path)):
                    master.left_out += [str(name)] if path.name != "__pycache__" else []
                elif stat.S_ISDIR(found.st_mode):
                    copy.mkdir()
                    pending.append(path)
                elif stat.S_ISLNK(found.st_mode) and (target := _link_target(path, root)):
                    copy.symlink_to(target, path.is_dir())
                    digest.update(os.fsencode(f"{name}>{target}\0"))
                elif path.is_file():
                    shutil.copy2(path, copy)
                    if not path.name.endswith(INCIDENTAL) and (found.st_dev, found.st_ino) not in outputs:
                        digest.update(os.fsencode(f"{name}\0") + _identity(copy))
    return digest.hexdigest()


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def _identity(path: Path) -> bytes:
    found = path.stat()
    content = path.read_bytes() if found.st_size < HASHED_SIZE else f"{found.st_size} {found.st_mtime_ns}".encode()
    return hashlib.sha256(content).digest()


def _our_outputs() -> set[tuple[int, int]]:
    outputs = set()
    for fd in (1, 2):
        with suppress(OSError):
            outputs.add((os.fstat(fd).st_dev, os.fstat(fd).st_ino))
    return outputs


def _link_target(link: Path, root: Path) -> str | None:
    """A link into the project must stay in the copy. For a link to an outside file, None: the file is copied."""
    target = Path(os.path.realpath(link))
    steps = (target, *target.parents)
    if target.is_relative_to(root) and not any(
        is_left_out(step) for step in steps[: steps.index(root)] if step.is_dir()
    ):
        return os.path.relpath(target, link.parent)
    return None if target.is_file() else str(target)


def _link_surroundings(root: Path, top: Path, project: Path) -> None:
    """In a monorepo, tests and pytest look at the folders around the project."""
    for original, copy in zip((root, *root.parents), (project, *project.parents), strict=False):
        if original == top:
            return
        for sibling in _entries(original.parent):
            if sibling != original and sibling.name != ".git":
                with suppress(OSError):
                    if sibling.is_file() and sibling.stat().st_size < HASHED_SIZE:
                        shutil.copy2(sibling, copy.parent / sibling.name)
                    else:
                        (copy.parent / sibling.name).symlink_to(sibling, sibling.is_dir())


def _copy_git_state(git: Path, copy: Path) -> None:
    """Enough for `git describe` and the like. The objects are borrowed, and git never writes to borrowed ones."""
    if git.is_file():  # A worktree or a submodule.
        git = git.parent / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
    common = git / os.fsdecode((git / "commondir").read_bytes()).strip() if (git / "commondir").is_file() else git
    if not (common / "objects").is_dir():
        return
    (copy / "objects" / "info").mkdir(parents=True)
    (copy / "objects" / "info" / "alternates").write_bytes(os.fsencode(common.resolve() / "objects") + b"\n")
    for origin in (git / "HEAD", git / "index", *(common / name for name in SHARED_GIT_STATE)):
        with suppress(FileNotFoundError, PermissionError, shutil.Error):
            (shutil.copytree if origin.is_dir() else shutil.copy2)(origin, copy / origin.name)
    if (config := copy / "config").exists():  # These two would lead git back to the original.
        config.write_bytes(re.sub(rb"(?im)^\s*(worktree|bare)\s*=.*$", b"", config.read_bytes()))
