"""Reads `mettle-quarantine.toml`, which people also edit by hand."""

import difflib
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

from testmettle.flake.quarantine.entries import Entry, is_node_id
from testmettle.model.errors import UserError
from testmettle.model.secrets import Secrets
from testmettle.project.root import find_root, quarantine_file

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FORMAT = 1
LARGEST_FILE = 8 << 20  # Tens of thousands of entries. Anything larger is some other file.

TABLE = "quarantine"
KEYS = ("test", "glob", "reason", "owner", "expires", "context", "pattern", "even_if_broken")
_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]\d\d?:.*)?")


class _Fault(Exception):
    """Completes a sentence that starts with the entry."""


def read_quarantine(root: Path) -> list[Entry]:
    """Read the entries that apply in a project: its own, else its repository's."""
    path = quarantine_file(root)
    return [with_local_test(entry, path.parent, root) for entry in parse_entries(read_text(path), path)]


def with_local_test(entry: Entry, folder: Path, root: Path) -> Entry:
    """Add the node id that pytest gives an entry's test in a package of the project. `folder` is the list's."""
    file, separator, inside = entry.test.partition("::")
    if entry.is_glob or not is_node_id(entry.test) or not os.path.isfile(folder / file):
        return entry
    path = (folder / file).resolve()
    package = find_root(path.parent)
    if package == folder or not package.is_relative_to(root):
        return entry
    local = path.relative_to(package)
    is_taken = package != root and os.path.exists(root / local)  # By a file of the project itself.
    return entry if is_taken else replace(entry, local_test=local.as_posix() + separator + inside)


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
    where, entries, secrets = str(path), [], Secrets.of(os.environ)
    try:
        tables = _known(document, ("format", TABLE)).get(TABLE, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise _Fault(f"has an entry that does not start with [[{TABLE}]]")
        for number, table in enumerate(tables, 1):
            where = f"Entry {number} of {path}"
            entries.append(_entry(_known(table, KEYS), secrets))
    except _Fault as fault:
        raise UserError(f"{where} {fault}.", "Correct it; docs/guide/flake-quarantine.md shows an entry.") from None
    return entries


def _known(table: dict[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    fields = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(fields) < len(table):
        raise _Fault("has a key twice")
    for key in fields.keys() - keys:
        close = difflib.get_close_matches(key, keys, n=1)
        raise _Fault(f"has the unknown key `{key}`" + (f", perhaps for `{close[0]}`" if close else ""))
    return fields


def _entry(fields: dict[str, Any], secrets: Secrets) -> Entry:
    for key in ("test", "glob", "reason", "owner", "pattern"):
        if not isinstance(fields.get(key, ""), str):
            raise _Fault(f"has a `{key}` that is not text in quotes")
    if "test" in fields and "glob" in fields:
        raise _Fault("has both a `test` and a `glob`")
    naming = "glob" if "glob" in fields else "test"
    for key in (naming, "expires"):
        if not str(fields.get(key, "")).strip():
            raise _Fault(f"has no `{key}`")
    if (expires := day_of(fields["expires"])) is None:
        raise _Fault(f"expires on `{fields['expires']}`, which is not a date written as YYYY-MM-DD")
    context = fields.get("context") or {}
    if not isinstance(context, dict) or not all(type(value) in (str, int) for value in context.values()):
        raise _Fault('has a `context` that is not labels in quotes, as in { python = "3.10" }')
    if not isinstance(even_if_broken := fields.get("even_if_broken", False), bool):
        raise _Fault("has an `even_if_broken` that is neither true nor false")
    if fault := pattern_fault(fields.get("pattern", "")):
        raise _Fault(f"has a `pattern` that is not a regular expression: {fault}")
    labels = {name.strip(): secrets.mask(text) for name, value in context.items() if (text := str(value).strip())}
    test, reason, owner = (secrets.mask(fields.get(key, "").strip()) for key in (naming, "reason", "owner"))
    return Entry(test, reason, owner, expires, labels, fields.get("pattern") or None, even_if_broken, naming == "glob")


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
