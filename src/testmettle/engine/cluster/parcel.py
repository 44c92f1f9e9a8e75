"""The project and the survey's findings, packed for a machine that shares no disk with ours."""

import io
import json
import os
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from testmettle.engine.workers import Request
from testmettle.model.errors import UserError

LARGEST = 512 << 20


@dataclass(frozen=True)
class Parcel:
    archive: bytes
    scratch: str  # The folder that it was packed from.
    standing: Sequence[Request]  # What made a worker ready there.

    def unpack(self, scratch: Path) -> list[Request]:
        """Returns what makes a worker ready here."""
        with tarfile.open(fileobj=io.BytesIO(self.archive)) as archive:
            archive.extraction_filter = lambda member, _: member  # Links to outside folders are part of a project.
            archive.extractall(scratch)
        for path in (*scratch.glob("*.json"), *scratch.glob("databases/*.json")):
            path.write_text(self._moved(path.read_text(), scratch))
        briefing = json.loads((scratch / "briefing.json").read_text())
        # Workers delete what the suite left absent. What this machine had before the run is not ours to delete.
        briefing["kept"] = {path: copy for path, copy in briefing["kept"].items() if copy or not os.path.lexists(path)}
        (scratch / "briefing.json").write_text(json.dumps(briefing))
        return [(name, arguments) for name, arguments in json.loads(self._moved(json.dumps(self.standing), scratch))]

    def _moved(self, text: str, scratch: Path) -> str:
        return text.replace(json.dumps(self.scratch)[1:-1], json.dumps(str(scratch))[1:-1])


def pack(scratch: Path, standing: Sequence[Request]) -> Parcel:
    buffer = io.BytesIO()

    def within_limit(member: tarfile.TarInfo) -> tarfile.TarInfo:
        if buffer.tell() + member.size > LARGEST:
            raise UserError(
                f"The project is over the {LARGEST >> 20} MiB that can be sent to a cluster, at {member.name}.",
                "Move large data out of the project, or use `--shard`.",
            )
        return member

    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for path in _contents(scratch):
            archive.add(path, path.relative_to(scratch).as_posix(), filter=within_limit)
    return Parcel(buffer.getvalue(), str(scratch), list(standing))


def _contents(scratch: Path) -> Iterator[Path]:
    yield scratch / "master"
    yield from filter(Path.is_file, scratch.iterdir())
    # A template on a database server stays behind: the other machine may talk to another server.
    for template in scratch.glob("databases/*.sqlite3"):
        yield from (template, template.with_suffix(".json"))
