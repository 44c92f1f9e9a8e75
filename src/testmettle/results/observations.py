"""`.mettle/observations.json`: what `show` and `suggest` have seen. It is disposable, like the cache."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import msgspec

from testmettle.model.observations import Observation
from testmettle.project.layout import read_code
from testmettle.project.root import hidden_folder
from testmettle.project.writing import replace_file

FILE_NAME = "observations.json"


class _Stored(msgspec.Struct):
    observation: Observation
    files: dict[str, str]  # A digest of each file that it rests on.


class StoredObservations(Mapping[str, Observation]):
    """The observations, by short id, whose source and test files are unchanged. They are read when first needed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._digest = cache(lambda path: hashlib.sha256(read_code(root / path)).hexdigest()[:16])

    @cached_property
    def _current(self) -> dict[str, _Stored]:
        with suppress(OSError, ValueError, RecursionError, msgspec.ValidationError):
            stored = msgspec.convert(json.loads((self._root / ".mettle" / FILE_NAME).read_bytes()), dict[str, _Stored])
            return {name: one for name, one in stored.items() if one.files == self._digests(one.files)}
        return {}

    def _digests(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self._digest(path) for path in paths}

    def __getitem__(self, name: str) -> Observation:
        return self._current[name].observation

    def __iter__(self) -> Iterator[str]:
        return iter(self._current)

    def __len__(self) -> int:
        return len(self._current)

    def add(self, observations: Mapping[str, Observation], files: Mapping[str, Iterable[str]]) -> None:
        """Store observations, each with the files that it rests on."""
        self._current.update({name: _Stored(one, self._digests(files[name])) for name, one in observations.items()})
        content = json.dumps(msgspec.to_builtins(self._current))
        replace_file(hidden_folder(self._root, ".mettle") / FILE_NAME, content.encode())
