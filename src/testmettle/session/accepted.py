"""`mettle-accepted.toml`: the survivors that a team has decided to live with."""

import json
import re
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated

import msgspec

from testmettle.core.errors import UserError
from testmettle.project.writing import replace_file

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE_NAME = "mettle-accepted.toml"
FORMAT = 1
HEADING = f"""\
# Mutations that no test is expected to catch. `mettle accept` adds to this file.
# You may edit a reason, add a comment or delete an entry.
format = {FORMAT}
"""
# An entry begins with the comments right above its header.
ENTRY_START = re.compile(r"^(?:#.*\n)*\[\[accepted\]\]", re.MULTILINE)


class Acceptance(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    subject: str  # Its expression.
    path: str
    change: str = ""  # For the reader only.
    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]
    identity: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{8}-[0-9a-f]{8}\Z")]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: int = FORMAT
    accepted: list[Acceptance] = []


def read_accepted(root: Path) -> list[Acceptance]:
    return _parse(_text(root / FILE_NAME), root / FILE_NAME)


def update_accepted(root: Path, add: Iterable[Acceptance] = (), remove: Collection[str] = ()) -> None:
    """`remove` holds identities. Entries are kept in order of subject, so that two branches seldom add at one place."""
    path = root / FILE_NAME
    text = _text(path)
    entries, added = _parse(text, path), {entry.identity: entry for entry in add}
    if not added and not remove:
        return
    heading, texts = _pieces(text.replace("\r\n", "\n"), entries, path)
    kept = [pair for pair in zip(entries, texts, strict=True) if pair[0].identity not in added]
    pairs = [*kept, *((entry, _written(entry)) for entry in added.values())]
    pairs.sort(key=lambda pair: (pair[0].path, pair[0].subject))
    pieces = [heading, *(piece for entry, piece in pairs if entry.identity not in remove)]
    content = "\n\n".join(piece.strip("\n") for piece in pieces) + "\n"
    replace_file(path, content.replace("\n", "\r\n" if "\r\n" in text else "\n").encode(errors="replace"))


def _pieces(text: str, entries: list[Acceptance], path: Path) -> tuple[str, list[str]]:
    """The heading and each entry as people left them. A library that keeps comments takes seconds on a long list."""
    starts = [match.start() for match in ENTRY_START.finditer(text)]
    heading, *texts = (text[start:end] for start, end in zip([0, *starts], [*starts, len(text)], strict=True))
    try:
        if len(texts) == len(entries) and not _parse(heading, path):
            return heading if heading.strip() else HEADING, texts
    except UserError:
        pass
    return HEADING, list(map(_written, entries))  # Laid out in some other way that TOML allows.


def _written(entry: Acceptance) -> str:
    fields = msgspec.structs.asdict(entry).items()
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields)
    return "\n".join(["[[accepted]]", *lines]).replace("\x7f", "\\u007f")


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot read {path}: {error}.", "Make it a readable file, saved as UTF-8.") from error


def _parse(text: str, path: Path) -> list[Acceptance]:
    try:
        document = tomllib.loads(text)
        if isinstance(written := document.get("format"), int) and written > FORMAT:
            raise UserError(f"{path} has format {written}, and this mettle reads format {FORMAT}.", "Upgrade mettle.")
        return msgspec.convert(document, _File).accepted
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        is_conflict = re.search(r"^<{7} ", text, re.MULTILINE)
        cause = "it holds an unresolved merge conflict" if is_conflict else str(error).replace("`$.", "`")
        cause = re.sub(r"Expected `str` matching regex .* - at", "a value is empty or damaged at", cause)
        raise UserError(
            f"Cannot read {path}: {cause}.",
            "Correct it. Each [[accepted]] entry needs a `subject`, a `path`, a `reason` and an `identity`.",
        ) from error
