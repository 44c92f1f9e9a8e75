"""Gives a copy the bytecode that the user's own runs have left. Rewriting asserts is most of a first collection."""

import importlib.util
import marshal
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..compat.importing import in_file

HEADER_SIZE = 16
# Whoever loads these compares them with the source: by its hash, or by its time and size (PEP 552).
CHECKED, TIMED = (importlib.util.MAGIC_NUMBER + flags.to_bytes(4, "little") for flags in (0b11, 0))


def borrow_bytecode(root: Path, copy: Path, files: Iterable[Path]) -> None:
    """`files` are the copy's Python files, from the project's root."""
    wanted = {(file.parent, file.stem) for file in files}
    for folder in {folder for folder, _ in wanted}:
        with suppress(OSError):
            for name in os.listdir(root / folder / "__pycache__"):
                stem, _, version = name.partition(".")
                if (folder, stem) in wanted and version.startswith(str(sys.implementation.cache_tag)):
                    with suppress(OSError, EOFError, ValueError, TypeError, AttributeError):
                        _borrow(root / folder, copy / folder, f"{stem}.py", name)


def _borrow(theirs: Path, ours: Path, source: str, name: str) -> None:
    bytecode = theirs / "__pycache__" / name
    content = bytecode.read_bytes()
    header, body = content[:HEADER_SIZE], content[HEADER_SIZE:]
    if header.startswith(CHECKED) or (header.startswith(TIMED) and _is_newer(bytecode, theirs / source)):
        (ours / "__pycache__").mkdir(exist_ok=True)
        code = in_file(marshal.loads(body), str(ours / source))
        (ours / "__pycache__" / name).write_bytes(header + marshal.dumps(code))


def _is_newer(bytecode: Path, source: Path) -> bool:
    """A header cannot tell two versions apart that were saved in one second, but no tool can set `ctime` back."""
    saved = source.stat()
    return bytecode.stat().st_mtime_ns > max(saved.st_mtime_ns, saved.st_ctime_ns)
