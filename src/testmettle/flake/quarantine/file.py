"""Reads `mettle-quarantine.toml`, which people also edit by hand."""

import difflib
import re
import sys
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

from testmettle.flake.quarantine.entries import Entry
from testmettle.model.errors import UserError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

NAME = "mettle-quarantine.toml"
FORMAT = 1
LARGEST_FILE = 8 << 20  # Tens of thousands of entries. Anything larger is some other file.

TABLE = "quarantine"
KEYS = ("test", "reason", "owner", "expires", "context", "pattern")
_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]\d\d?:.*)?")


class _Fault(Exception):
    """Completes a sentence that starts with the entry."""


def read_quarantine(root: Path) -> list[Entry]:
    return parse_entries(read_text(root / NAME), root / NAME)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"{path} is larger than the limit of {LARGEST_FILE >> 20} MiB.", "Remove old entries.")
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", "Make it a file that you may read.") from error
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from error


def parse_entries(text: str, path: Path) -> list[Entry]:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}.", "Correct it, or restore it from git.") from error
    version = next((value for key, value in document.items() if key.lower() == "format"), FORMAT)
    if str(version) != str(FORMAT):
        raise UserError(
            f"{path} has format {version}, and this release reads format {FORMAT}.",
            "Upgrade testmettle. The file was left untouched.",
        )
    where, entries = str(path), []
    try:
        tables = _known(document, ("format", TABLE)).get(TABLE, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise _Fault(f"has an entry that does not start with [[{TABLE}]]")
        for number, table in enumerate(tables, 1):
            where = f"Entry {number} of {path}"
            entries.append(_entry(_known(table, KEYS)))
    except _Fault as fault:
        raise UserError(f"{where} {fault}.", "Correct it; docs/flake-quarantine.md shows an entry.") from None
    return entries


def _known(table: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    fields = {key.lower(): value for key, value in table.items()}
    if len(fields) < len(table):
        raise _Fault("has a key twice")
    for key in fields.keys() - keys:
        close = difflib.get_close_matches(key, keys, n=1)
        raise _Fault(f"has the unknown key `{key}`" + (f", perhaps for `{close[0]}`" if close else ""))
    return fields


def _entry(fields: dict[str, Any]) -> Entry:
    for key in ("test", "reason", "owner", "pattern"):
        if not isinstance(fields.get(key, ""), str):
            raise _Fault(f"has a `{key}` that is not text in quotes")
    for key in ("test", "expires"):
        if not str(fields.get(key, "")).strip():
            raise _Fault(f"has no `{key}`")
    if (expires := day_of(fields["expires"])) is None:
        raise _Fault(f"expires on `{fields['expires']}`, which is not a date written as YYYY-MM-DD")
    context = fields.get("context") or {}
    if not isinstance(context, dict) or not all(type(value) in (str, int) for value in context.values()):
        raise _Fault('has a `context` that is not labels in quotes, as in { python = "3.10" }')
    if fault := pattern_fault(fields.get("pattern", "")):
        raise _Fault(f"has a `pattern` that is not a regular expression: {fault}")
    labels = {name.strip(): text for name, value in context.items() if (text := str(value).strip())}
    reason, owner = (fields.get(key, "").strip() for key in ("reason", "owner"))
    return Entry(fields["test"].strip(), reason, owner, expires, labels, fields.get("pattern") or None)


def day_of(value: object) -> date | None:
    """Read a date that starts with the year. Others are refused, since 01/02/2027 is two different days."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    match = _DAY.fullmatch(str(value).strip())
    try:
        return date(*map(int, match.groups())) if match else None
    except ValueError:
        return None


def pattern_fault(pattern: str) -> str:
    """Say why a pattern is no regular expression, or return nothing."""
    try:
        re.compile(pattern)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        return str(error)
    return ""
