"""Probes count each site's runs in a file that all processes of a survey map into memory.

They live in cached bytecode, so the source stays as it is, and any child process that imports a module gets them.
"""

import ast
import importlib.util
import marshal
import mmap
import os
import warnings
from collections import defaultdict
from itertools import compress
from pathlib import Path
from types import CodeType

from .sites import Sites, is_preamble

WIDTH = 8
BLOCK, PAGE = 256, 4096
EMPTY_BLOCK, EMPTY_PAGE = bytes(BLOCK), bytes(PAGE)

CONNECT = """
import builtins, mmap
with open({path!r}, "r+b") as file:
    counts = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
def hit(site):
    counts[site] += 1
builtins.{counts} = counts
builtins.{hit} = hit
"""


class Probes:
    def __init__(self, counters: Path) -> None:
        # The name is unique so that a project that itself runs mettle keeps the two sets of counts apart.
        tag = os.urandom(4).hex()
        self._counts, self._hit = f"__mettle_{tag}__", f"__mettle_hit_{tag}__"
        self._connect = CONNECT.format(path=str(counters), counts=self._counts, hit=self._hit)

    def compile(self, tree: ast.Module, first_site: int, filename: str) -> CodeType:
        """Changes `tree`."""
        probed: defaultdict[tuple[ast.AST, str], dict[ast.AST, int]] = defaultdict(dict)
        for number, site in enumerate(Sites(tree).all, first_site + 1):
            probed[site.holder, site.field][site.node] = number
        for (holder, field), numbers in probed.items():
            value = getattr(holder, field)
            if isinstance(value, list):
                setattr(holder, field, [new for old in value for new in self._probed(old, numbers.get(old))])
            else:
                setattr(holder, field, *self._probed(value, numbers[value]))
        builtins = "__import__('builtins')"
        opening = ast.parse(
            f"{builtins}.hasattr({builtins}, {self._counts!r}) or {builtins}.exec({self._connect!r}, {{}});"
            f"{self._counts}[{first_site}] += 1"
        )
        start = next((place for place, node in enumerate(tree.body) if not is_preamble(node)), len(tree.body))
        tree.body[start:start] = opening.body
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return compile(tree, filename, "exec", dont_inherit=True)

    def _probed(self, node: ast.stmt | ast.expr, number: int | None) -> list[ast.AST]:
        if number is None:
            return [node]
        probe: ast.AST
        if isinstance(node, ast.stmt):
            counter = ast.Subscript(ast.Name(self._counts, ast.Load()), ast.Constant(number), ast.Store())
            probe = ast.AugAssign(counter, ast.Add(), ast.Constant(1))
        else:
            probe = ast.Call(ast.Name(self._hit, ast.Load()), [ast.Constant(number)], [])
        for part in ast.walk(probe):
            ast.copy_location(part, node)
        if isinstance(node, ast.expr) and isinstance(probe, ast.expr):
            return [ast.copy_location(ast.BoolOp(ast.Or(), [probe, node]), node)]
        return [probe, node]


def plant(code: CodeType, source: Path) -> Path:
    """Save `code` where an import of `source` will take it for that file's cached bytecode."""
    stat = source.stat()
    stamp = b"".join((value & 0xFFFFFFFF).to_bytes(4, "little") for value in (0, int(stat.st_mtime), stat.st_size))
    cached = Path(importlib.util.cache_from_source(str(source)))
    cached.parent.mkdir(exist_ok=True)
    cached.write_bytes(importlib.util.MAGIC_NUMBER + stamp + marshal.dumps(code))
    return cached


class Counters:
    def __init__(self, path: Path) -> None:
        with path.open("r+b") as file:
            self._memory = mmap.mmap(file.fileno(), 0)

    @staticmethod
    def create(path: Path, sites: int) -> None:
        path.write_bytes(EMPTY_PAGE * (sites * WIDTH // PAGE + 1))

    def take(self) -> dict[int, int]:
        """The counts since the last call."""
        counts: dict[int, int] = {}
        for page in range(0, len(self._memory), PAGE):
            if self._memory[page : page + PAGE] != EMPTY_PAGE:
                for start in range(page, page + PAGE, BLOCK):
                    if (block := self._memory[start : start + BLOCK]) != EMPTY_BLOCK:
                        self._memory[start : start + BLOCK] = EMPTY_BLOCK
                        numbers = memoryview(block).cast("Q")
                        counts.update(compress(enumerate(numbers, start // WIDTH), numbers))
        return counts
