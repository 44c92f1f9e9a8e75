"""A project's source files as this interpreter reads them: subjects, mutations and their sites."""

import ast
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import Any

from ..model.subjects import Mutation, Position, Subject
from ..mutation.compiling import Unit
from ..mutation.generate import mutations_in
from ..mutation.operators import add_operator, select_operators
from ..mutation.operators.foreign import foreign_operator
from ..mutation.source import decode, parse, with_subject
from ..mutation.subjects import subjects_in
from .changes import changes_shape
from .loops import uncounted_loops
from .messages import Edit
from .plugins import Plugins, installed_plugins
from .sites import FUNCTIONS, Sites

RESHAPING = (ast.Yield, ast.YieldFrom, ast.Await, ast.Import, ast.ImportFrom, ast.ClassDef, *FUNCTIONS)


class Module:
    def __init__(self, folder: Path, path: str, name: str, ignore_calls: Sequence[str], plugins: Plugins) -> None:
        self._ignore_calls, self._plugins = ignore_calls, plugins
        self.file = decode(path, name, (folder / path).read_bytes())
        self.tree = parse(self.file)
        # Some errors, such as a `return` outside a function, only show when compiling.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.code = compile(self.file.raw, path, "exec", dont_inherit=True)
        self.subjects = subjects_in(self.file, self.tree)
        self._originals: dict[Subject, tuple[Unit, CodeType]] = {}

    @cached_property
    def sites(self) -> Sites:
        return Sites(self.tree)

    @cached_property
    def _uncounted_loops(self) -> list[tuple[Position, Position]]:
        return uncounted_loops(self.tree)

    def original(self, subject: Subject) -> tuple[Unit, CodeType]:
        if subject not in self._originals:
            unit = Unit(self.file, self.tree, subject)
            self._originals[subject] = unit, unit.compile(subject.source, self.file.path)
        return self._originals[subject]

    def describe(self, places: Sequence[int], operators: Sequence[str], functions_only: bool) -> list[dict[str, Any]]:
        """The mutations of these subjects, each with the sites that must run for it to matter."""
        place_of = {self.subjects[place]: place for place in places}
        return [
            vars(mutation)
            | {"edit": [mutation.edit.offset, mutation.edit.removed, mutation.edit.inserted]}
            | {"subject": place_of[mutation.subject], "sites": self._sites_of(mutation)}
            | {"in_uncounted_loop": any(start <= mutation.start < end for start, end in self._uncounted_loops)}
            for mutation in mutations_in(
                self.file, self.tree, list(place_of), select_operators(operators), functions_only, self._ignore_calls
            )
            if not self._is_ignored(mutation)
        ]

    def _is_ignored(self, mutation: Mutation) -> bool:
        subject = mutation.subject
        where = {"path": subject.path, "subject": subject.expression, "line": mutation.line}
        what = {"operator": mutation.operator, "source": subject.source, "mutated": mutation.source}
        return any(self._plugins.call("mettle_ignore_mutation", **where, **what))

    def _sites_of(self, mutation: Mutation) -> list[int]:
        site, subject = self.sites.around(mutation.start, mutation.end), mutation.subject
        if site and subject.is_function and _may_reshape(self.sites[site].node, mutation):
            unit, original = self.original(subject)
            if changes_shape(original, unit.compile(mutation.source, subject.path), frozenset(self.code.co_names)):
                definition = self.sites.around((subject.first_line, 0), (subject.last_line, 0))
                return [site, definition, *self.sites.between(subject.first_line, subject.last_line)]
        return [site]

    def mutated(self, edit: Edit) -> bytes:
        return with_subject(self.file, self.subjects[edit.subject], edit.source)


def _may_reshape(site: ast.AST, mutation: Mutation) -> bool:
    """Only an edit of something that yields or binds a name can; the rest need no compiling."""
    return any(
        (isinstance(node, RESHAPING) or (isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)))
        and mutation.start <= (node.lineno, node.col_offset) < mutation.end
        for node in ast.walk(site)
    )


class Catalogue:
    def __init__(self, folder: Path, names: dict[str, str]) -> None:
        self._folder, self.names = folder, names
        self._modules: dict[str, Module] = {}
        self._ignore_calls: Sequence[str] = ()
        self._operators: list[dict[str, str]] = []
        self.plugins = Plugins((), folder)

    def extend(self, plugins: Sequence[str], ignore_calls: Sequence[str], operators: Sequence[str]) -> None:
        """Before any file is read. Only now can the names of the chosen operators be checked."""
        self._ignore_calls, self.plugins = ignore_calls, Plugins([*installed_plugins(), *plugins], self._folder)
        for answer in self.plugins.call("mettle_operators"):
            for operator in map(foreign_operator, answer if isinstance(answer, list | tuple) else [answer]):
                add_operator(operator)
                self._operators.append({"name": operator.name, "summary": operator.summary})
        select_operators(operators)

    def extensions(self) -> dict[str, Any]:
        return {"fingerprint": self.plugins.fingerprint, "operators": self._operators}

    def __getitem__(self, path: str) -> Module:
        if path not in self._modules:
            self._modules[path] = Module(self._folder, path, self.names[path], self._ignore_calls, self.plugins)
        return self._modules[path]

    def subjects(self, path: str) -> dict[str, Any]:
        try:
            module = self[path]
            sites = [module.sites.between(subject.first_line, subject.last_line) for subject in module.subjects]
            return {"subjects": [vars(subject) for subject in module.subjects], "sites": sites}
        except SyntaxError as error:
            return {"problem": error.msg, "line": error.lineno}
        except OSError as error:
            return {"problem": error.strerror, "line": None}
