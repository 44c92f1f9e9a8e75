"""Reads the project's files as they are now, for reports that show whole files."""

from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path

LARGEST_SOURCE = 2 << 20  # Bytes. A larger file is generated, and would make a page slow to open.


def current_source(root: Path, name: str) -> str | None:
    """Read a file if it is the project's own Python: a session may come from elsewhere, and name any path."""
    with suppress(OSError, ValueError, SyntaxError, LookupError, RuntimeError):
        path = (root / name).resolve()
        is_ours = path.is_relative_to(root.resolve()) and path.suffix == ".py" and path.is_file()
        if is_ours and path.stat().st_size <= LARGEST_SOURCE:
            return decode_source(path.read_bytes())
    return None
