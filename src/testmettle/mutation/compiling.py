"""Compiles one subject without the rest of its module, and tells when two pieces of code do the same."""

import __future__

import ast
import dis
import re
import sys
from collections.abc import Hashable
from functools import lru_cache
from types import CodeType

from ..model.subjects import Subject
from .nodes import in_scope
from .source import SourceFile, compile_quietly
from .subjects import Block, Region, outline
from .text import Text

# What must stand before a subject that starts in the middle of a compound statement.
_EARLIER_CLAUSE = {"elif": "if _: pass", "else": "if _: pass", "except": "try: pass", "finally": "try: pass"}


class Unit:
    """A subject in a skeleton of its module: just enough for its functions to compile as they do in the real one.

    The result is for taking code objects from. It is not meant to be run.
    """

    def __init__(self, file: SourceFile, tree: ast.Module, subject: Subject) -> None:
        text, region = file.layout, outline(file, tree).regions[subject.first_line]
        self.flags, imported = _imports(tree)
        words = re.findall(r"\w+", subject.source)
        indentation = text.indentation(subject.first_line)

        above = dict(_opening(block, text) for block in region.blocks)
        if words and words[0] in _EARLIER_CLAUSE and subject.source.lstrip().startswith(words[0]):
            above[subject.first_line - 1] = indentation + _EARLIER_CLAUSE[words[0]]
        self._before = ""
        line = 1
        for wanted, opening in [*above.items(), (subject.first_line, "")]:
            self._before += "\n" * (wanted - line) + opening
            line = wanted

        self._after = _closing(region, indentation)
        # A call on a name that the module imports gets other bytecode than a method call does.
        if used := imported.intersection(words):
            self._after += f"if 0: import {', '.join(sorted(used))}\n"

    def text(self, source: str) -> str:
        """Give the skeleton with the subject's lines, original or mutated, in it."""
        return self._before + source + self._after

    def compile(self, source: str, filename: str) -> CodeType:
        """Compile the subject's lines, original or mutated, at their true line numbers and columns."""
        return compile_quietly(self.text(source), filename, self.flags)


def signature(code: CodeType) -> Hashable:
    """Make a value that is equal for code objects that do the same, wherever in whichever file they stand."""
    return (
        code.co_name,
        code.co_code,
        tuple(map(_constant, _live_constants(code))),
        (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars),
        (code.co_flags, code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount),
        getattr(code, "co_exceptiontable", b""),
    )


def _live_constants(code: CodeType) -> tuple[object, ...]:
    """List the constants in use. Python 3.14 keeps a function's first number, even if it was folded into another."""
    constants = code.co_consts
    if sys.version_info >= (3, 14) and constants and type(constants[0]) in (int, float, complex):
        instructions = zip(code.co_code[::2], code.co_code[1::2], strict=True)
        if (dis.opmap["LOAD_CONST"], 0) not in instructions:
            return None, *constants[1:]
    return constants


def _constant(value: object) -> Hashable:
    """Make a key that tells constants apart. Python holds `1`, `1.0` and `True` equal, and `0.0` and `-0.0`."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, CodeType):
        return signature(value)
    if isinstance(value, tuple | frozenset):
        return type(value), type(value)(map(_constant, value))
    return type(value), repr(value) if isinstance(value, float | complex | slice) else value


def _opening(block: Block, text: Text) -> tuple[int, str]:
    """Write a line that opens a block like this one, and say where to put it."""
    owner, line = block.owner, text.first_line(block.owner)
    if isinstance(owner, ast.ClassDef):
        parameters = ", ".join(map(ast.unparse, getattr(owner, "type_params", ())))
        header = f"class {owner.name}[{parameters}]:" if parameters else f"class {owner.name}:"
    elif isinstance(owner, ast.For | ast.While) and block.field == "body":
        header = "while _:"
    else:
        header = "if _:"
    return line, text.indentation(line) + header


def _closing(region: Region, indentation: str) -> str:
    if not region.statements:
        return f"\n{indentation} pass\n"
    if re.match(r"\s*try\b", region.subject.source) and not hasattr(region.statements[0], "handlers"):
        return f"\n{indentation}finally: pass\n"
    return "\n"


@lru_cache(maxsize=16)
def _imports(tree: ast.Module) -> tuple[int, frozenset[str]]:
    """Find the compiler flags of a module's future imports, and the names that its imports bind."""
    imports = [node for node in in_scope(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    names = frozenset(alias.asname or alias.name.partition(".")[0] for node in imports for alias in node.names)
    features = {alias.name for node in imports if getattr(node, "module", "") == "__future__" for alias in node.names}
    # The other features are always on, and a module that imports one gets no flag for it.
    return __future__.annotations.compiler_flag if "annotations" in features else 0, names
