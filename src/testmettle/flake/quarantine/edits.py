"""Changes the text of `mettle-quarantine.toml`."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.quarantine.file import FORMAT, KEYS, TABLE, parse_entries, read_text


def edited(
    path: Path, is_dropped: Callable[[Entry], bool], added: Sequence[Entry] = (), is_renewal: bool = True
) -> str:
    """Return the file's new text. Comments, line ends and the other entries stay as they are.

    In a renewal, added entries take the places of dropped ones.
    """
    text = read_text(path)
    entries = parse_entries(text, path)
    document = tomlkit.parse(
        text.replace("\r\n", "\n").strip() + "\n" if text.strip() else "# Kept by `mettle flake quarantine`.\n"
    )
    names = {key.lower(): key for key in document}
    if "format" not in names:
        document["format"] = FORMAT
    if not entries:
        document.pop(names.pop(TABLE, TABLE), None)
    tables = document.setdefault(names.get(TABLE, TABLE), tomlkit.aot())
    pending = list(added)
    for place, entry in reversed(list(enumerate(entries))):
        if is_dropped(entry) and pending and is_renewal:  # A renewal stays where it is, below its comments.
            _fill(tables[place], pending.pop())
        elif is_dropped(entry):
            del tables[place]
    for entry in pending:
        if isinstance(tables, tomlkit.items.AoT):
            tables.append(_fill(tomlkit.table(), entry))
            tables[-1].trivia.indent = "\n"  # A blank line above it.
        else:
            tables.append(_fill(tomlkit.inline_table(), entry))
    result = tomlkit.dumps(document).rstrip() + "\n"
    return result.replace("\n", "\r\n") if "\r\n" in text else result


def _fill(table: Any, entry: Entry) -> Any:
    context = tomlkit.inline_table()
    context.update(entry.context)
    naming = {"test": None, "glob": entry.test} if entry.is_glob else {"glob": None}
    values = {key: getattr(entry, key, None) for key in KEYS} | naming | {"context": context}
    for key in [key for key in table if not values.get(key)]:
        del table[key]
    # tomlkit spells the escape character in a way that only TOML 1.1 knows.
    table.update({key: _portable(value) for key, value in values.items() if value})
    return table


def _portable(value: object) -> object:
    is_odd = isinstance(value, str) and "\x1b" in value
    return tomlkit.value(json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")) if is_odd else value
