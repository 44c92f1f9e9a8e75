"""Where things are in a worker's folder."""

from pathlib import Path

from .messages import Setup


class Layout:
    def __init__(self, setup: Setup) -> None:
        scratch = Path(setup.scratch)
        self.folder = scratch / (f"w{setup.number}-{setup.spare}" if setup.spare else f"w{setup.number}")
        self.code = self.folder / "code"
        self.project = self.code / setup.inside
        self.temporary = self.folder / "tmp"
        self.overlay = self.folder / "env"
        self.control = self.folder / "run"
        self.state = self.control / "state"
        self.progress = self.control / "progress"
        self.stamp = self.control / "stamp"
        self.log = self.control / "log"
        self.counters = self.control / "counters"
        self.bytecode = self.control / "bytecode"
        self.notes = self.control / "notes"
        self.records = self.control / "records"
        self.hypothesis = self.control / "hypothesis"
        self.briefing = scratch / "briefing.json"
        self.databases = scratch / "databases"
