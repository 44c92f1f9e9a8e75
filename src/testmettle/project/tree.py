"""The project's Python files, and the subprojects that they belong to, read once."""

import posixpath
import re
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from testmettle.project.declared import Declared, read_declared
from testmettle.project.layout import TOP, is_project, python_files, read_code

# Not `ast`: the project's Python may be newer than ours.
IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+(\w[\w., \t]*))", re.MULTILINE)


class Tree:
    """All paths are relative to the root."""

    def __init__(self, root: Path, left_out: Collection[Path] = ()) -> None:
        self.root = root
        self.files = python_files(root, left_out)
        self.below: dict[PurePosixPath, list[PurePosixPath]] = {TOP: []}
        for file in self.files:
            for folder in file.parents:
                self.below.setdefault(folder, []).append(file)
        self.packages = {file.parent for file in self.files if file.name == "__init__.py"}
        self.projects: dict[PurePosixPath, Declared] = {
            folder: read_declared(root / folder) for folder in self.below if folder == TOP or is_project(root / folder)
        }
        self._code: dict[PurePosixPath, bytes] = {}

    def code(self, file: PurePosixPath) -> bytes:
        if file not in self._code:
            self._code[file] = read_code(self.root / file).removeprefix(b"\xef\xbb\xbf")
        return self._code[file]

    def project_of(self, path: PurePosixPath) -> PurePosixPath:
        return next((folder for folder in path.parents if folder in self.projects), TOP)

    def is_in_package(self, path: PurePosixPath) -> bool:
        """A stray `__init__.py` at the top of a project does not make all of it a package."""
        project = self.project_of(path)
        return any(folder in self.packages for folder in path.parents if project in folder.parents)

    def imported_by(self, files: Iterable[PurePosixPath]) -> set[str]:
        """The top-level names that these files import."""
        names = set()
        for file in files:
            for module, listed in IMPORT.findall(self.code(file)):
                names.update(re.findall(rb"(?:^|,)\s*(\w+)", module or listed))
        return {name.decode() for name in names}


def joined(folder: PurePosixPath, written: str) -> PurePosixPath:
    """A path from a settings file in `folder`, as a path from the root."""
    return PurePosixPath(posixpath.normpath(folder / written.replace("\\", "/")))
