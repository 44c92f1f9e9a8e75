"""The project and its probes, packed for a machine that shares no disk with ours."""

import io
import json
import os
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from testmettle import protocol
from testmettle.model.errors import UserError

# It is held in memory, here and on each Dask worker.
LARGEST = 512 << 20


@dataclass(frozen=True)
class Parcel:
    archive: bytes
    scratch: str  # The folder that it was packed from.
    standing: Sequence[protocol.Request[Any]]  # What made a worker ready there.

    def unpack(self, scratch: Path) -> list[protocol.Request[Any]]:
        """Give the requests that make a worker ready here."""
        with tarfile.open(fileobj=io.BytesIO(self.archive)) as archive:
            archive.extraction_filter = lambda member, _: member  # Links to outside folders are part of a project.
            archive.extractall(scratch)
        for path in scratch.glob("databases/*.json"):
            path.write_text(path.read_text().replace(json.dumps(self.scratch)[1:-1], json.dumps(str(scratch))[1:-1]))
        return [self._moved(request, str(scratch)) for request in self.standing]

    def _moved(self, request: protocol.Request[Any], scratch: str) -> protocol.Request[Any]:
        def here(path: str) -> str:
            return path.replace(self.scratch, scratch)

        match request:
            case protocol.Prepare(setup):
                return protocol.Prepare(replace(setup, scratch=scratch, original=here(setup.original)))
            case protocol.Open(folder):
                return replace(request, folder=here(folder))
            case protocol.Brief(kept=kept):
                # Workers delete what the suite left absent. What this machine had before is not ours to delete.
                ours = {path: copy and here(copy) for path, copy in kept.items() if copy or not os.path.lexists(path)}
                return replace(request, kept=ours)
        return request


def pack(scratch: Path, standing: Sequence[protocol.Request[Any]]) -> Parcel:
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
    yield from (scratch / "original", scratch / "bytecode", *scratch.glob("kept-*"))
    # A template on a database server stays behind: the other machine may talk to another server.
    for template in scratch.glob("databases/*.sqlite3"):
        yield from (template, template.with_suffix(".json"))
