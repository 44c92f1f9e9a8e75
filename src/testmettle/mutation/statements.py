"""Source text as a list of statements, spelled so that no formatter changes them.

This reads tokens with a pattern, not with `ast`: the result is stored, so it must be the same under every Python.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<skip>[ \t\f]+|\#[^\n]*|\\\n)
    |(?P<prefix>[rRbBuUfFtT]{0,2})
     (?P<text>\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\n])*"|'(?:\\.|[^\\'\n])*')
    |(?P<number>0[xXoObB]\w+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d[\d_]*)?[jJ]?)
    |\w+|:=|.""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:['\"]|[xuU][0-9a-fA-F]{2,8}|.)", re.DOTALL)
_HEADERS = frozenset(
    {"if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class", "async", "match", "case"}
)


class Statement(NamedTuple):
    """A simple statement, a decorator, or the header of a block."""

    words: str
    first: int  # Its logical line's first and last line, from 0.
    last: int
    indent: int  # A statement after a header on the same line counts as indented.


def statements_in(source: str) -> Iterator[Statement]:
    line = first = depth = indent = line_start = 0
    words: list[str] = []
    found: list[tuple[list[str], int]] = []
    for token in _TOKEN.finditer(source + "\n"):
        word = token[0]
        if token.lastgroup != "skip" and word != "\n":
            if not words and not found:
                first, indent = line, len(source[line_start : token.start()].expandtabs())
            depth = max(depth + (word in ("(", "[", "{")) - (word in (")", "]", "}")), 0)
            if not depth and (word == ";" or (word == ":" and words and words[0] in _HEADERS)):
                found.append((words, indent))
                words, indent = [], indent + (word == ":")
            else:
                _add(words, token)
        elif word == "\n" and (not depth or token.start() == len(source)):
            yield from (Statement(_joined(some), first, line, at) for some, at in [*found, (words, indent)] if some)
            words, found, line_start = [], [], token.end()
        line += word.count("\n")


def _add(words: list[str], token: re.Match[str]) -> None:
    if token["text"]:
        text = _plain_text(token["prefix"].lower(), token["text"])
        if words and words[-1].startswith('"'):  # Formatters join and split adjacent literals.
            words[-1] += text
        else:
            words.append('"' + text)
    elif token["number"]:
        words.append(_plain_number(token[0].lower().replace("_", "")))
    else:
        if token[0] in (")", "]", "}") and words and words[-1] == ",":
            words.pop()
        words.append(token[0])


def _joined(words: list[str]) -> str:
    """Join words without the round brackets and last commas that formatters add and drop."""
    return " ".join(word for word in words if word not in ("(", ")")).removesuffix(" ,")


def _plain_text(prefix: str, literal: str) -> str:
    quotes = 3 if len(literal) >= 6 and literal[:3] in ('"""', "'''") else 1
    text = _ESCAPE.sub(lambda escape: escape[0][1] if escape[0][1] in "'\"" else escape[0].lower(), literal)
    text = text[quotes:-quotes].replace("'", '"')
    if "f" in prefix or "t" in prefix:
        return re.sub(r"\{[^{}]*\}", lambda field: "".join(field[0].split()), text)
    return text


def _plain_number(number: str) -> str:
    is_float = not number.startswith("0x") and not number.endswith("j") and ("." in number or "e" in number)
    try:
        return repr(float(number)) if is_float else number
    except ValueError:
        return number
