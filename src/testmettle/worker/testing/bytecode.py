"""Keeps the bytecode of a worker's copy, even where the user has turned that off: each fresh import loads it all."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any


@contextmanager
def caching_bytecode(folder: Path) -> Iterator[None]:
    if not sys.dont_write_bytecode:
        yield
        return
    save = SourceFileLoader.set_data

    def save_in_copy(loader: SourceFileLoader, path: str, data: Any, **options: Any) -> None:
        if path.startswith(str(folder)):
            save(loader, path, data, **options)

    SourceFileLoader.set_data, sys.dont_write_bytecode = save_in_copy, False  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        SourceFileLoader.set_data, sys.dont_write_bytecode = save, True  # type: ignore[method-assign]
