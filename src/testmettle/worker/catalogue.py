"""A project's source files as this interpreter reads them: subjects, mutations and their sites."""

import ast
import hashlib
import marshal
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import CodeType

from .. import protocol
from ..model.plan import LIBRARY_STATE, Reach
from ..model.subjects import Mutation, Subject
from ..mutation.compiling import Unit
from ..mutation.generate import mutations_in
from ..mutation.operators import add_operator, select_operators
from ..mutation.operators.foreign import foreign_operator
from ..mutation.source import decode, parse
from ..mutation.subjects import subjects_in
from .codes import walk
from .defaults import edited_default
from .inserting import Mutant
from .library_state import lines_changing_libraries
from .plugins import Plugins, installed_plugins
from .probes import compile_with_probes
from .sandbox.loading import bytecode_name
from .shapes import changes_shape
from .sites import FUNCTIONS, Sites

RESHAPING = (ast.Yield, ast.YieldFrom, ast.Await, ast.Import, ast.ImportFrom, ast.ClassDef, *FUNCTIONS)
LITERAL = re.compile(r"""[\d'"]""")


class Module:
    def __init__(self, folder: Path, path: str, name: str) -> None:
        self.file = decode(path, name, (folder / path).read_bytes())
        self._package = name.partition(".")[0]
        self._originals: dict[Subject, tuple[Unit, CodeType]] = {}
        self._last_names: tuple[Subject | None, frozenset[str]] = None, frozenset()

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.file)

    @cached_property
    def subjects(self) -> list[Subject]:
        return subjects_in(self.file, self.tree)

    @cached_property
    def sites(self) -> Sites:
        return Sites(self.tree)

    @cached_property
    def _global_names(self) -> frozenset[str]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return frozenset(compile(self.tree, self.file.path, "exec", dont_inherit=True).co_names)

    @cached_property
    def _lines_changing_libraries(self) -> set[int]:
        return lines_changing_libraries(self.tree, self._package)

    def original(self, subject: Subject) -> tuple[Unit, CodeType]:
        if subject not in self._originals:
            unit = Unit(self.file, self.tree, subject)
            self._originals[subject] = unit, unit.compile(subject.source, self.file.path)
        return self._originals[subject]

    def listing(self) -> protocol.Listing:
        sites = [self.sites.between(subject.first_line, subject.last_line) for subject in self.subjects]
        functions = {subject: its for subject, its in zip(self.subjects, sites, strict=True) if subject.is_function}
        units = [self._frame(functions)] * len(self.sites)
        seen: Counter[tuple[str, str]] = Counter()
        bodies, headings = dict(_bodies(self.tree)), list[str]()
        for subject, its_sites in functions.items():
            seen[subject.name, subject.source] += 1
            unit = _digest(self.file.path, subject.name, subject.source, seen[subject.name, subject.source])
            # Its `def` runs at import, and does the same there whatever is done to its body.
            body = bodies.get(subject.last_line, subject.last_line + 1)
            heading = subject.source.split("\n")[: body - subject.first_line]
            seen["", "\n".join(heading)] += 1
            headings.append(_digest(self.file.path, heading, seen["", "\n".join(heading)]))
            for site in its_sites:
                is_heading = self.sites[site].start[0] < body <= subject.last_line
                units[site] = headings[-1] if is_heading else unit
        return protocol.Listing(self.subjects, sites, units, _digest(*headings))

    def _frame(self, functions: Mapping[Subject, object]) -> str:
        """Give a digest of all that lies outside these functions, whatever its comments and its lines."""
        lines = {line for subject in functions for line in range(subject.first_line, subject.last_line + 1)}

        def words(node: object) -> Iterator[object]:
            if isinstance(node, list):
                for item in node:
                    yield from words(item)
                yield "]"
            elif not isinstance(node, ast.AST):
                yield hex(node) if type(node) is int else node  # A long number has no decimal form.
            elif not (isinstance(node, FUNCTIONS) and node.lineno in lines):
                yield type(node).__name__
                for _, value in ast.iter_fields(node):
                    yield from words(value)

        try:
            return _digest(self.file.path, *words(self.tree))
        except RecursionError:
            return _digest(self.file.path, self.file.text)

    def reach_of(self, mutation: Mutation) -> Reach:
        """Give what must run for a mutation to matter. Its sites are numbered within the file."""
        site, subject, edit = self.sites.around(mutation.start, mutation.end), mutation.subject, mutation.edit
        unit, original = self.original(subject)
        sites = [site]
        is_doubted = site and subject.is_function and _may_reshape(self.sites[site].node, mutation)
        if is_doubted and changes_shape(original, unit.compile(mutation.source, subject.path), self._global_names):
            definition = self.sites.around((subject.first_line, 0), (subject.last_line, 0))
            sites += [definition, *self.sites.between(subject.first_line, subject.last_line)]
        around = subject.source[max(edit.offset - 1, 0) : edit.offset + edit.removed + 1]
        reach = Reach(subject.path, tuple(sites), self._names_in(subject), bool(LITERAL.search(around + edit.inserted)))
        is_in_heading = not site or self.sites[site].start[0] <= subject.first_line
        entry = self._entry_of(subject) if is_in_heading else None
        if entry and edited_default(unit, subject.source, mutation.source):
            return replace(reach, sites=(entry,), definition=site)
        return reach

    def _entry_of(self, subject: Subject) -> int | None:
        """Give the site that each call of a function runs first."""
        sites = self.sites.between(subject.first_line, subject.last_line) if subject.is_function else ()
        in_body = (site for site in sites if self.sites[site].field == "body")
        return next((site for site in in_body if isinstance(self.sites[site].holder, FUNCTIONS)), None)

    def _names_in(self, subject: Subject) -> frozenset[str]:
        if self._last_names[0] is not subject:
            codes = walk(self.original(subject)[1])
            names = {name for code in codes for name in (*code.co_names, *code.co_freevars)}
            if any(subject.first_line <= line <= subject.last_line for line in self._lines_changing_libraries):
                names.add(LIBRARY_STATE)
            self._last_names = subject, frozenset(names)
        return self._last_names[1]


def _bodies(node: ast.AST) -> Iterator[tuple[int, int]]:
    """Give the last line of each outermost function, and the first of its body if that has a line of its own."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, FUNCTIONS):
            first = child.body[0]
            start = min(one.lineno for one in (first, *getattr(first, "decorator_list", ())))
            signature = (
                getattr(one, "end_lineno", 0)
                for part in (child.args, child.returns or child.args)
                for one in ast.walk(part)
            )
            if start > max(child.lineno, *signature):
                yield child.end_lineno or 0, start
        elif not isinstance(child, ast.expr):
            yield from _bodies(child)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


def _may_reshape(site: ast.AST, mutation: Mutation) -> bool:
    """Only an edit of something that yields or binds a name can. The rest need no compiling."""
    return any(
        (isinstance(node, RESHAPING) or (isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)))
        and mutation.start <= (node.lineno, node.col_offset) < mutation.end
        for node in ast.walk(site)
    )


class Catalogue:
    def __init__(self, request: protocol.Open) -> None:
        """Load the plugins too. Only then can the names of the chosen operators be checked."""
        self.folder, self.names = Path(request.folder), request.modules
        self._ignore_calls = request.ignore_calls
        self._modules: dict[str, Module] = {}
        self._probed: dict[str, CodeType | None] = {}
        self._bytecode, self._first_sites = Path(), dict[str, int]()
        self.plugins = Plugins([*installed_plugins(), *request.plugins], self.folder)
        added = {}
        for answer in self.plugins.call("mettle_operators"):
            for operator in map(foreign_operator, answer if isinstance(answer, list | tuple) else [answer]):
                add_operator(operator)
                added[operator.name] = operator.summary
        select_operators(request.operators)
        self.extensions = protocol.Extensions(self.plugins.fingerprint, added)

    def __getitem__(self, path: str) -> Module:
        if path not in self._modules:
            self._modules[path] = Module(self.folder, path, self.names[path])
        return self._modules[path]

    def listing(self, path: str) -> protocol.Listing | protocol.Unreadable:
        try:
            return self[path].listing()
        except SyntaxError as error:
            return protocol.Unreadable(error.msg, error.lineno)
        except OSError as error:
            return protocol.Unreadable(str(error.strerror), None)

    def mutations(self, request: protocol.ListMutations) -> list[tuple[Mutation, Reach]]:
        module = self[request.path]
        subjects, operators = (
            [module.subjects[place] for place in request.subjects],
            select_operators(request.operators),
        )
        found = mutations_in(module.file, module.tree, subjects, operators, request.functions_only, self._ignore_calls)
        return [(mutation, module.reach_of(mutation)) for mutation in found if not self._is_ignored(mutation)]

    def _is_ignored(self, mutation: Mutation) -> bool:
        if not self.plugins.names:
            return False
        subject = mutation.subject
        where = {"path": subject.path, "subject": subject.expression, "line": mutation.line}
        what = {"operator": mutation.operator, "source": subject.source, "mutated": mutation.source}
        return any(self.plugins.call("mettle_ignore_mutation", **where, **what))

    def compile_probes(self, path: str, first_site: int, folder: Path, probe_name: str) -> None:
        # Without probes, an import reads the source, and the baseline credits the whole file.
        with suppress(RecursionError):
            code = compile_with_probes(parse(self[path].file), path, first_site, probe_name)
            (folder / self.bytecode_name(path, first_site)).write_bytes(marshal.dumps(code))

    def bytecode_name(self, path: str, first_site: int) -> str:
        return bytecode_name(first_site, os.stat(self.folder / path))

    def use_probes(self, folder: Path, first_sites: Mapping[str, int]) -> None:
        self._bytecode, self._first_sites, self._probed = folder, dict(first_sites), {}

    def probed(self, path: str) -> CodeType | None:
        """Give a module as test processes import it, if it has probes."""
        if path not in self._probed:
            self._probed[path] = None
            with suppress(KeyError, OSError):
                name = self.bytecode_name(path, self._first_sites[path])
                self._probed[path] = marshal.loads((self._bytecode / name).read_bytes())
        return self._probed[path]

    def mutant(self, mutation: Mutation) -> Mutant:
        subject = mutation.subject
        module = self[subject.path]
        return Mutant(module.file, *module.original(subject), self.probed(subject.path), subject, mutation.source)
