"""Names for a mutation besides its identification: a short one to type, and one that lasts."""

import hashlib
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import lru_cache

from .statements import Statement, statements_in
from .text import shared_ends

SHORT_ID_LENGTH = 8  # Short enough to type. Two of 10,000 mutations share one in about one session in a hundred.
# What tells apart functions that share a name.
_VARIANT = re.compile(r"@ .*\. (setter|deleter|register)\b")


def short_id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:SHORT_ID_LENGTH]


def identity(expression: str, source: str, mutated: str) -> str:
    """Name a mutation `<site>-<edit>`, which outlives moved lines, reformatting, and edits of other statements."""
    statements, sites, lines = _outline(expression, source)
    new = mutated.split("\n")
    head, tail = shared_ends(lines, new)
    # Only the logical lines that differ are read again, and one on each side, where a change may have slid to.
    start = max(bisect_left(statements, head, key=lambda one: one.last) - 1, 0)
    end = min(bisect_right(statements, len(lines) - tail - 1, key=lambda one: one.first) + 1, len(statements))
    if start >= end:
        return f"{short_id(expression)}-{short_id(mutated)}"
    first, last = min(statements[start].first, head), max(statements[end - 1].last, len(lines) - tail - 1)
    start = bisect_left(statements, first, key=lambda one: one.first)
    end = bisect_right(statements, last, key=lambda one: one.first)
    before = [one.words for one in statements[start:end]]
    after = [one.words for one in statements_in("\n".join(new[first : last + 1 + len(new) - len(lines)]))]
    while len(before) > 1 and after and before[0] == after[0]:
        start, before, after = start + 1, before[1:], after[1:]
    while len(before) > 1 and after and before[-1] == after[-1]:
        before, after = before[:-1], after[:-1]
    return f"{sites[start]}-{short_id(*after)}"


def site_of(identity: str) -> str:
    return identity.partition("-")[0]


def sites_in(expression: str, source: str) -> list[str]:
    """Name each statement by its words, the header of its block, and how many like it come before."""
    return _outline(expression, source)[1]


@lru_cache(maxsize=64)
def _outline(expression: str, source: str) -> tuple[list[Statement], list[str], list[str]]:
    statements = list(statements_in(source))
    variant, sites, seen = _variant(statements), [], Counter[tuple[str, str]]()
    around: list[Statement] = []
    for statement in statements:
        while around and around[-1].indent >= statement.indent:
            around.pop()
        header = around[-1].words if around and not around[-1].words.startswith(("def ", "async def ")) else ""
        seen[header, statement.words] += 1
        sites.append(short_id(expression, variant, header, statement.words, str(seen[header, statement.words])))
        around.append(statement)
    return statements, sites, source.split("\n")


def _variant(statements: list[Statement]) -> str:
    heading = next((n for n, one in enumerate(statements) if not one.words.startswith("@")), 0)
    marks = [one.words for one in statements[:heading] if _VARIANT.match(one.words)]
    return " ".join([*marks, statements[heading].words]) if marks else ""
