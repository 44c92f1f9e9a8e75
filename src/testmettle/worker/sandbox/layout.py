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
        self.notes = self.control / "notes"
        self.hypothesis = self.control / "hypothesis"
        self.bytecode = scratch / "bytecode"
        self.databases = scratch / "databases"
