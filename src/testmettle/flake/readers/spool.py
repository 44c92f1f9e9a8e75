"""Sets cases aside in a temporary file, so that a report's size does not decide the memory needed."""

import io
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import msgspec

from testmettle.flake.readers.cases import Case
from testmettle.model.errors import UserError

BATCH = 10_000  # Cases that a reader gathers before it spools them: a few megabytes.

_IN_MEMORY = 8 * 2**20  # An ordinary report never touches the disk.
_DECODER = msgspec.msgpack.Decoder(list[Case])


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115 (closed by __exit__)
        self._batches: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def put(self, partition: int, cases: list[Case]) -> None:
        try:
            start = self._file.seek(0, io.SEEK_END)
            self._batches[partition].append((start, self._file.write(msgspec.msgpack.encode(cases))))
            self._file.flush()
        except OSError as error:
            raise UserError(
                f"Cannot write a temporary file: {error.strerror}.", "Free some space, or point TMPDIR elsewhere."
            ) from error

    def take(self, partition: int) -> Iterator[list[Case]]:
        """Yield a partition's batches, in the order they were put."""
        for start, size in self._batches.pop(partition, ()):
            self._file.seek(start)
            yield _DECODER.decode(self._file.read(size))


def in_batches(cases: Iterator[Case]) -> Iterator[list[Case]]:
    while batch := list(islice(cases, BATCH)):
        yield batch
