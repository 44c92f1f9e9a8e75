"""`mettle-accepted.toml`: the survivors that a team has decided to live with."""

import json
import re
import sys
from collections.abc import Collection, Iterable
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import Annotated

import msgspec

from testmettle.model.errors import UserError
from testmettle.mutation.identity import short_id, site_of
from testmettle.project.writing import replace_file
from testmettle.results.versions import NewerFormat

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE_NAME = "mettle-accepted.toml"
# Format 2 adds the entries that cover several mutations. A list without any stays at 1, which every release reads.
FORMAT = 2
HEADING = """\
# Mutations that no test is expected to catch. `mettle accept` adds to this file.
# You may edit a reason, add a comment or delete an entry.
format = 1
"""
FIRST_FORMAT = re.compile(r"^(\s*format\s*=\s*)1\b", re.MULTILINE)
NARROW_IDENTITY = re.compile(r"[0-9a-f]{8}-[0-9a-f]{8}")
ENTRY_HEADER = re.compile(r"\s*\[\[\s*accepted\s*\]\]")


class Acceptance(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    subject: str  # Its expression.
    path: str
    change: str = ""  # For the reader only.
    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]
    identity: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{8}-([0-9a-f]{8}|\*|\*\S+)\Z")]

    @property
    def is_wide(self) -> bool:
        """Whether it covers every edit of a statement, or every use of an operator in a subject."""
        return not NARROW_IDENTITY.fullmatch(self.identity)


def statement_identity(identity: str) -> str:
    """Widen a mutation's identity to all the edits of its statement."""
    return f"{site_of(identity)}-*"


def operator_identity(expression: str, operator: str) -> str:
    return f"{short_id(expression)}-*{operator}"


def covering_identities(expression: str, identity: str, operator: str | None) -> tuple[str, ...]:
    """List the identities of the entries that would accept a mutation."""
    return identity, statement_identity(identity), *([operator_identity(expression, operator)] if operator else ())


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: int = FORMAT
    accepted: list[Acceptance] = []


def read_accepted(root: Path) -> list[Acceptance]:
    return _parse(_text(root / FILE_NAME), root / FILE_NAME)


def update_accepted(root: Path, add: Iterable[Acceptance] = (), remove: Collection[str] = ()) -> None:
    """Add entries, and remove those with these identities. They stay sorted, so that two branches seldom collide."""
    path = root / FILE_NAME
    text = _text(path)
    entries, added = _parse(text, path), {entry.identity: entry for entry in add}
    if not added and not remove:
        return
    heading, *texts = _pieces(text.replace("\r\n", "\n"))
    # Each entry stays as people left it. A library that keeps comments takes seconds on a long list.
    pieces = zip(entries, chain(texts, repeat("")), strict=False)
    pairs = [(entry, piece) for entry, piece in pieces if entry.identity not in added]
    pairs += [(entry, _written(entry)) for entry in added.values()]
    pairs = [(entry, piece) for entry, piece in pairs if entry.identity not in remove]
    pairs.sort(key=lambda pair: (pair[0].path, pair[0].subject))
    wanted = [entry for entry, _ in pairs]
    content = _joined(heading if heading.strip() else HEADING, (piece for _, piece in pairs))
    if not _reads_as(content, wanted, path):  # Laid out in some other way that TOML allows.
        content = _joined(HEADING, map(_written, wanted))
    if any(entry.is_wide for entry in wanted):
        content = FIRST_FORMAT.sub(rf"\g<1>{FORMAT}", content, count=1)
    replace_file(path, content.replace("\n", "\r\n" if "\r\n" in text else "\n").encode(errors="replace"))


def _pieces(text: str) -> list[str]:
    """Split the file into its heading, then each entry with the comments right above its header."""
    lines, starts, start = text.split("\n"), [0], 0
    for number, line in enumerate(lines):
        if ENTRY_HEADER.match(line):
            starts.append(start)
        if not line.lstrip().startswith("#"):
            start = number + 1
    return ["\n".join(lines[first:last]) for first, last in pairwise([*starts, len(lines)])]


def _joined(heading: str, pieces: Iterable[str]) -> str:
    return "\n\n".join(piece.strip("\n") for piece in [heading, *pieces]) + "\n"


def _reads_as(text: str, entries: list[Acceptance], path: Path) -> bool:
    try:
        return _parse(text, path) == entries
    except UserError:
        return False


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
            raise NewerFormat(path, written, FORMAT)
        return msgspec.convert(document, _File).accepted
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        is_conflict = re.search(r"^<{7} ", text, re.MULTILINE)
        cause = "it holds an unresolved merge conflict" if is_conflict else str(error).replace("`$.", "`")
        cause = re.sub(r"Expected `str` matching regex .* - at", "a value is empty or damaged at", cause)
        raise UserError(
            f"Cannot read {path}: {cause}.",
            "Correct it. Each [[accepted]] entry needs a `subject`, a `path`, a `reason` and an `identity`.",
        ) from error
