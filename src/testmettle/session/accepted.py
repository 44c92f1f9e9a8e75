"""`mettle-accepted.toml`: the survivors that a team has decided to live with."""

import re
import sys
from pathlib import Path
from typing import Annotated

import msgspec

from testmettle.core.errors import UserError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE_NAME = "mettle-accepted.toml"
FORMAT = 1
HEADING = "# Mutations that no test is expected to catch. `mettle accept` writes this file; a reason may be edited.\n"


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
        raise UserError(
            f"Cannot read {path}: {cause}.",
            "Correct it. Each [[accepted]] entry needs a `subject`, a `path`, a `reason` and an `identity`.",
        ) from error
