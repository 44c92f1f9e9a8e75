"""Where things are in a worker's folder."""

from pathlib import Path

from ...protocol import Setup

CONTROL = "mettle-control"


class Layout:
    def __init__(self, setup: Setup) -> None:
        scratch = Path(setup.scratch)
        self.folder = scratch / f"w{setup.number}"
        self.code = self.folder / "code"
        self.project = self.code / setup.inside
        self.temporary = self.folder / "tmp"
        self.pytest_temporary = self.temporary / "pytest"
        self.overlay = self.folder / "env"
        self.control = self.folder / CONTROL
        self.state = self.control / "state"
        self.stamp = self.control / "stamp"
        self.log = self.control / "log"
        self.counters = self.control / "counters"
        self.mutated_bytecode = self.control / "bytecode"
        self.infection_bytecode = self.control / "infection"
        self.notes = self.control / "notes"
        self.hypothesis = self.control / "hypothesis"
        self.bytecode = scratch / "bytecode"
        self.databases = scratch / "databases"
        self._root = setup.root

    def outside(self, text: str) -> str:
        """Put the user's folder in the place of its copy, also where the path is escaped, as in a test's id."""
        return self.with_project_as(self._root, text)

    def with_project_as(self, folder: str, text: str) -> str:
        for old, new in zip(_spellings(str(self.project)), _spellings(folder), strict=True):
            text = text.replace(old, new)
        return text


def _spellings(path: str) -> tuple[str, ...]:
    return path, path.replace("\\", "\\\\"), path.encode("unicode_escape").decode()
