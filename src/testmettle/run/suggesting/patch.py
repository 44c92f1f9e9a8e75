"""Puts blocks into their files, and writes the change as a diff. Pure."""

import codecs
import difflib
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

from testmettle.model.observations import Suggestion
from testmettle.mutation.source import SourceFile
from testmettle.run.suggesting.choosing import Block


@dataclass(frozen=True)
class Placed:
    block: Block
    suggestion: Suggestion
    lines: range  # In the edited file.

    @property
    def function(self) -> tuple[str, str]:
        return self.suggestion.path, self.suggestion.test


class Patch:
    def __init__(self, blocks: Sequence[Block], read: Callable[[str], SourceFile]) -> None:
        self._read = read
        self.placed: list[Placed] = []
        self.files: dict[str, bytes] = {}
        for path in sorted({block.first.path for block in blocks}):
            self._edit(read(path), [block for block in blocks if block.first.path == path])

    def _edit(self, file: SourceFile, blocks: list[Block]) -> None:
        old, new = file.raw_lines, list[bytes]()
        ending = old[0][len(old[0].rstrip(b"\r\n")) :] or b"\n"
        taken = set(re.findall(r"def\s+(\w+)", file.text))
        copied = 0

        def insert(after: int, lines: Sequence[str]) -> None:
            nonlocal copied
            new.extend(line if line.endswith((b"\n", b"\r")) else line + ending for line in old[copied:after])
            new.extend(line.encode(file.encoding.removesuffix("-sig")) + ending for line in lines)
            copied = after

        if imports := _merged([one for block in blocks for check in block.checks for one in check.imports]):
            insert(blocks[0].first.import_line, imports)
        for block in sorted(blocks, key=_order):
            first, body = block.first, _body(block)
            name = first.test if first.kind == "assertion" else _unused(first.test, taken)
            if first.kind == "test":
                body = [f"{first.indentation}def {name}({'self' if first.indentation else ''}):", *body]
            gap = 0 if first.kind == "assertion" else 1 if first.indentation else 2
            insert(first.line, [""] * gap + body)
            needed = tuple(_merged([one for check in block.checks for one in check.imports]))
            code = textwrap.dedent("\n".join(body))
            suggestion = Suggestion(first.kind, file.path, first.line, name, code, needed, block.catches)
            self.placed.append(Placed(block, suggestion, range(len(new) - len(body) + 1, len(new) + 1)))
        mark = codecs.BOM_UTF8 if file.raw.startswith(codecs.BOM_UTF8) else b""
        self.files[file.path] = b"".join([mark, *new, *old[copied:]])

    def diff(self) -> bytes:
        """Write it for `git apply`, in the files' own bytes."""
        return b"".join(chain.from_iterable(map(self._diff, self.files)))

    def _diff(self, path: str) -> Iterator[bytes]:
        old, new = (re.findall(rb"[^\n]*\n|[^\n]+", text) for text in (self._read(path).raw, self.files[path]))
        name = path.encode(errors="surrogateescape") + (b"\t" if " " in path else b"")
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name, b"b/" + name):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _order(block: Block) -> tuple[int, bool, int]:
    """Where several blocks end on one line, the innermost gets its addition first."""
    first, line = block.first, _body(block)[0]
    return first.line, first.kind == "test", len(line.lstrip()) - len(line)


def _body(block: Block) -> list[str]:
    return "\n".join(filter(None, [block.first.opening, *(one.check for one in block.checks)])).split("\n")


def _unused(name: str, taken: set[str]) -> str:
    found = next(one for one in chain([name], (f"{name}_{number}" for number in count(2))) if one not in taken)
    taken.add(found)
    return found


def _merged(imports: Sequence[str]) -> list[str]:
    """Write one statement for each module."""
    plain, names = {one for one in imports if one.startswith("import ")}, defaultdict(set)
    for statement in set(imports) - plain:
        start, _, name = statement.rpartition(" ")
        names[start].add(name)
    return [*sorted(plain), *(f"{start} {', '.join(sorted(names[start]))}" for start in sorted(names))]
