"""A tripwire at the start of each function shows where a mutant leads a test. Its verdict rests on that code too.

They are compiled in as modules load, in a trial and in its children, and mark a file that all map into memory. Like
`startup`, this loads nothing that `site` has not until it must.
"""

from __future__ import annotations

import _imp
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import CodeType
    from typing import Any

BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
TRIPPED, TRIPPED_FILE = b"\1", "mettle-tripped"


class Tripwires:
    """The file has two bytes for each function: it ran in this test, and it ran where the survey did not expect it."""

    def __init__(self, name: str, folder: str, first: dict[str, int], count: int) -> None:
        """`first` has the number of each source file's first function. `name` is a builtin that they will use."""
        self.name, self.folder, self.first, self._count = name, folder, first, count
        self.path = os.path.join(folder, TRIPPED_FILE)
        self._marks: Any = None

    def connect(self) -> None:
        if self._marks is None:
            import _io
            import mmap

            with _io.FileIO(self.path, "r+") as file:
                self._marks = vars(sys.modules["builtins"])[self.name] = mmap.mmap(file.fileno(), 0)

    def clear(self) -> None:
        self._marks[:] = bytes(len(self._marks))

    def settle(self, expected: Iterable[int]) -> None:
        """After a test, which runs these functions unmutated."""
        marks, count = self._marks, self._count
        for function in expected:
            marks[function] = 0
        while (function := marks.find(TRIPPED, 0, count)) >= 0:
            marks[function], marks[count + function] = 0, 1

    def strays(self) -> list[int]:
        found, place = [], self._count - 1
        while (place := self._marks.find(TRIPPED, place + 1)) >= 0:
            found.append(place - self._count)
        return found

    def compile(self, source: bytes, path: str, filename: str) -> CodeType:
        import _ast

        tree: Any = compile(source, filename, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        for number, function in enumerate(outermost_functions(tree), self.first[path]):
            first = function.body[0]
            start = int(type(first) is _ast.Expr and type(getattr(first.value, "value", None)) is str)
            if start < len(function.body):
                at = {name: getattr(function.body[start], name) for name in _ast.stmt._attributes}
                marks, place = _ast.Name(self.name, _ast.Load(), **at), _ast.Constant(number, **at)
                wire = _ast.Assign([_ast.Subscript(marks, place, _ast.Store(), **at)], _ast.Constant(1, **at), **at)
                function.body.insert(start, wire)
        code: CodeType = compile(tree, filename, "exec", dont_inherit=True)
        return code

    def kept_at(self, source: bytes, path: str) -> str:
        """By its content, so no mutant's bytecode can be taken for another's."""
        return f"{self.folder}{os.sep}{self.first[path]}-{_imp.source_hash(0, source).hex()}.pyc"

    def install(self, project: str, resolved: Any) -> None:
        """`resolved` follows links, such as those of a strict editable install."""
        machinery: Any = sys.modules["_frozen_importlib_external"]
        kind, paths = machinery.SourceFileLoader, {os.path.join(project, *one.split("/")): one for one in self.first}
        usual, to_code, copy = kind.get_code, kind.source_to_code, os.path.dirname(os.path.dirname(self.folder))

        def get_code(loader: Any, name: str) -> Any:
            file = loader.get_filename(name)
            is_ours = not os.path.isabs(file) or file.startswith(copy)
            path = is_ours and (paths.get(file) or paths.get(resolved(file)))
            if not path or sys.flags.optimize or type(loader).source_to_code is not to_code:
                return usual(loader, name)
            self.connect()
            kept = self.kept_at(source := loader.get_data(file), path)
            try:
                code = marshal.loads(loader.get_data(kept))
            except OSError:
                try:
                    code = self.compile(source, path, file)
                except RecursionError:  # The survey had no probes here either, and credited the whole file.
                    return usual(loader, name)
                loader.set_data(kept, marshal.dumps(code))
            _imp._fix_co_filename(code, file)  # type: ignore[attr-defined]
            return code

        kind.get_code = get_code


def outermost_functions(holder: Any) -> Iterator[Any]:
    """In the order of an outline's."""
    for node in (node for block in BLOCKS for node in getattr(holder, block, ())):
        if type(node).__name__.endswith("FunctionDef"):
            yield node
        else:
            yield from outermost_functions(node)
