"""Settings as they may be shown: in TOML, with their origins, and without secrets."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from testmettle.model.wording import CONTROLS

HIDDEN = "***"
_SECRET = r"pass(?:word|wd|phrase|\b|_)|pwd|secret|token|key|credential|auth|private|cookie|session|dsn|salt|webhook"
SECRET_NAME = re.compile(_SECRET, re.IGNORECASE)
# Up to the last `@`, since people do not escape the ones in a password. A user's name alone may be a token.
IN_ADDRESS = re.compile(r"(://(?:[^:/]*:|(?=[^/]*@))).*(?=@)", re.DOTALL)
IN_PAIR = re.compile(rf"((?:{_SECRET})[\w-]*=)[^&]*", re.IGNORECASE)
LIKE_A_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,}")


def without_secrets(settings: Mapping[str, Any]) -> dict[str, Any]:
    shown = {key: _cleaned(value) for key, value in settings.items()}
    shown["env"] = {
        name: HIDDEN if SECRET_NAME.search(name) or LIKE_A_TOKEN.fullmatch(value) else value
        for name, value in shown["env"].items()
    }
    return shown


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        words = zip(["", *value], value, strict=False)
        return [HIDDEN if _announces_secret(before) else _cleaned(word) for before, word in words]
    if isinstance(value, str):
        return IN_ADDRESS.sub(rf"\1{HIDDEN}", IN_PAIR.sub(rf"\1{HIDDEN}", value))
    return value


def _announces_secret(word: object) -> bool:
    return isinstance(word, str) and word.startswith("--") and "=" not in word and bool(SECRET_NAME.search(word))


def all_origins(settings: Mapping[str, Any], known: Mapping[str, str]) -> dict[str, str]:
    """By dotted key."""
    keys: list[str] = []
    for key, value in settings.items():
        keys += [f"{key}.{inner}" for inner in value] if isinstance(value, dict) else [key]
    return {key: known.get(key, "default") for key in keys}


def as_toml(table: Mapping[str, Any], origins: Mapping[str, str], prefix: str = "") -> Iterator[str]:
    """It can be pasted back."""
    yield ""
    yield f"[tool.mettle{f'.{prefix[:-1]}' if prefix else ''}]"
    for key, value in table.items():
        if not isinstance(value, dict):
            name = key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _written(key)
            line = f"# {name} is not set" if value is None else f"{name} = {_written(value)}"
            yield f"{line:<36}  # {' '.join(origins[prefix + key].split())}"
    for key, value in table.items():
        if isinstance(value, dict):
            yield from as_toml(value, origins, f"{prefix}{key}.")


def _written(value: object) -> str:
    """JSON is TOML too, but for its surrogate pairs. What a terminal would obey is escaped in TOML's way."""
    return CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))
