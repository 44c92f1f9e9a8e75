"""The copy that workers make theirs from. It is taken once, so editing files during a run changes nothing."""

import errno
import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from testmettle.model.errors import UserError
from testmettle.model.wording import in_bytes
from testmettle.pool.large_data import large_files
from testmettle.pool.workers import disk_full
from testmettle.project.layout import is_left_out

Edits = Mapping[str, bytes | None]
Kind = Literal["file", "folder", "link", "left out"]
COPIED_SIZE = 1 << 20  # Of a file beside the project.
SHARED_GIT_STATE = ("config", "packed-refs", "shallow", "refs", "reftable", "info")


@dataclass
class Original:
    folder: Path
    inside: str
    left_out: list[str] = field(default_factory=list)
    linked: dict[str, str] = field(default_factory=dict)  # The large files that are links to the user's, with stamps.
    has_room_for_linked: bool = True
    sizes: Counter[str] = field(default_factory=Counter)  # The bytes copied of each file and folder in the root.

    @property
    def project(self) -> Path:
        return self.folder / self.inside

    @property
    def size_in_words(self) -> str:
        [(largest, size)] = self.sizes.most_common(1) or [("", 0)]
        return f"{in_bytes(self.sizes.total())}, of which {largest} has {in_bytes(size)}"


def copy_original(
    root: Path,
    folder: Path,
    unwanted: Collection[Path],
    edits: Edits | None = None,
    copies: int = 1,
    copied_data: Collection[str] | None = None,
) -> Original:
    """`edits` give files other content in the copy, or with None leave them out.

    The disk must have room for so many `copies`. Large files but `copied_data` are linked, unless that is None.
    """
    top = next((above for above in (root, *root.parents[:-1]) if (above / ".git").exists()), root)
    original = Original(folder, (top.name or "project") + f"/{root.relative_to(top).as_posix()}".removesuffix("/."))
    try:
        original.project.mkdir(parents=True)
        entries = list(walk_project(root, unwanted))
        files = [name for name, kind in entries if kind == "file"]
        if copied_data is not None and not edits and os.name != "nt":  # Windows lets few users make links.
            large = large_files(root, files).items()
            original.linked = {name: stamp for name, stamp in large if name not in copied_data}
        _require_room(root, original, files, copies)
        _copy_project(root, original, entries)
        for name, content in (edits or {}).items():
            _replace(original.project, name, content)
        _link_surroundings(root, top, original.project)
        _copy_git_state(top / ".git", folder / original.inside.partition("/")[0] / ".git")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise disk_full(folder.parent) from error
        raise
    return original


def walk_project(root: Path, unwanted: Collection[Path]) -> Iterator[tuple[str, Kind]]:
    """What a copy is made of, by its path from the root. A folder comes before what it holds."""
    pending, unwanted_paths = [""], set(map(str, unwanted))
    while pending:
        below = pending.pop()
        # A file may vanish meanwhile, or not be ours to read. Tests could not read it either.
        with suppress(OSError), os.scandir(root / below) as entries:
            for entry in entries:
                name, is_folder = below + entry.name, os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                if entry.path in unwanted_paths or entry.name == ".git" or (is_folder and is_left_out(root / name)):
                    yield name, "left out"
                elif entry.is_symlink() and link_target(root / name, root):
                    yield name, "link"
                elif is_folder:
                    yield name, "folder"
                    pending.append(f"{name}/")
                elif os.path.isfile(entry) if entry.is_symlink() else entry.is_file():
                    yield name, "file"


def _require_room(root: Path, original: Original, files: Sequence[str], copies: int) -> None:
    whole = 0
    for name in files:
        with suppress(OSError):
            whole += (size := os.path.getsize(f"{root}/{name}"))
            original.sizes["".join(name.partition("/")[:2])] += 0 if name in original.linked else size
    needed, free = copies * original.sizes.total(), shutil.disk_usage(original.folder).free
    original.has_room_for_linked = copies * whole < free
    if needed > free:
        raise UserError(
            f"The disk that holds {original.folder.parents[1]} is too full: it has {in_bytes(free)} free, and "
            f"{copies} copies of the project need {in_bytes(needed)}. Each takes {original.size_in_words}.",
            "List what the tests do not use under `leave-out` in [tool.mettle], use fewer workers, free some space, "
            "or point TMPDIR at another disk.",
        )


def _copy_project(root: Path, original: Original, entries: Sequence[tuple[str, Kind]]) -> None:
    project = original.project
    for name, kind in entries:
        with suppress(FileNotFoundError, PermissionError):
            if name in original.linked:
                os.symlink(f"{root}/{name}", f"{project}/{name}")
            elif kind == "file":
                shutil.copy2(f"{root}/{name}", f"{project}/{name}")
            elif kind == "folder":
                (project / name).mkdir()
            elif kind == "link":
                (project / name).symlink_to(link_target(root / name, root) or "", (root / name).is_dir())
            elif not name.endswith("__pycache__"):
                original.left_out.append(str(Path(name)))
    original.left_out.sort()


def _replace(project: Path, name: str, content: bytes | None) -> None:
    path = project / name
    # A link may lead out of the copy.
    if path.resolve() == project.resolve() / name and not path.is_dir():
        with suppress(NotADirectoryError, FileExistsError):
            path.unlink(missing_ok=True)
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def link_target(link: Path, root: Path) -> str | None:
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
    for real, copy in zip((root, *root.parents), (project, *project.parents), strict=False):
        if real == top:
            return
        for sibling in _entries(real.parent):
            if sibling != real and sibling.name != ".git":
                with suppress(OSError):
                    if sibling.is_file() and sibling.stat().st_size < COPIED_SIZE:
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
