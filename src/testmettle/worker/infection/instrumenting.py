"""Compiles a module with an infection probe for each of its mutations, beside the usual probes. Pure."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from inspect import CO_NEWLOCALS
from types import CodeType
from typing import Any

from ...model.subjects import Mutation
from ...mutation.source import SourceFile, parse
from ..codes import KIND, nested
from ..probes import add_probes, compile_with_tags
from ..sites import Sites
from .edits import Replacement, replacement_of
from .guarding import GUARD, guarded, guarded_function
from .probing import builtin_name

# Code that is nested too deeply, or has a number too long to write, gets no infection probe.
TOO_MUCH = (RecursionError, MemoryError, SyntaxError, ValueError)


def compile_with_infection_probes(
    file: SourceFile, mutations: Mapping[int, Mutation], first_site: int, probe_name: str
) -> tuple[CodeType, set[int]]:
    """`mutations` are by the numbers of their probes. Also gives the numbers of those that have got one."""
    tree, functions, name = parse(file), _functions_by_line(file, first_site), builtin_name(probe_name)
    sites, probed = Sites(tree), set()
    probes: defaultdict[ast.AST, list[ast.expr]] = defaultdict(list)
    for number, mutation in mutations.items():
        with suppress(*TOO_MUCH):
            statement = _statement_around(sites, mutation)
            if statement and (replacement := replacement_of(statement, mutation, file.layout)):
                lines = range(mutation.subject.first_line, mutation.subject.last_line + 1)
                own = tuple(site for (_, line), (_, site) in functions.items() if line in lines)
                probes[replacement.place].append(_probe(replacement, f"{name}.all[{number}]", own))
                probed.add(number)
    add_probes(tree, first_site, probe_name)
    tree.body += ast.parse(f"{name}.imported.add({file.path!r})").body
    code = compile_with_tags(_Inserter(probes).visit(tree), file.path)
    return _with_guarded_functions(code, functions), probed


def _statement_around(sites: Sites, mutation: Mutation) -> ast.AST | None:
    number = sites.around(mutation.start, mutation.end) if mutation.subject.is_function else 0
    while number and not isinstance(sites[number].node, ast.stmt):
        number = sites[number].parent
    return sites[number].node if number else None


def _probe(replacement: Replacement, probe: str, own: tuple[int, ...]) -> ast.expr:
    """Give an expression that is always false."""
    old, new = (f"lambda {GUARD}: {guarded(side)}" for side in (replacement.old, replacement.new))
    comparison = f"{probe}.compare({replacement.use!r}, {old}, {new}, {own})"
    return ast.parse(f"{probe}.is_open and {comparison}", mode="eval").body


class _Inserter(ast.NodeTransformer):
    def __init__(self, probes: Mapping[ast.AST, list[ast.expr]]) -> None:
        self._probes = probes

    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        if not (probes := self._probes.get(node)):
            return node
        if isinstance(node, ast.stmt):
            return [*(ast.copy_location(ast.Expr(probe), node) for probe in probes), node]
        return ast.copy_location(ast.BoolOp(ast.Or(), [*probes, node]), node)


Functions = Mapping[tuple[str, int], tuple[ast.FunctionDef, int]]
"""Each function with the number of its last site, by its name and its first line."""


def _functions_by_line(file: SourceFile, first_site: int) -> Functions:
    found = {}
    for number, site in enumerate(Sites(parse(file)).all, first_site + 1):
        if isinstance(function := site.holder, ast.FunctionDef) and site.field == "body":
            line = function.decorator_list[0].lineno if function.decorator_list else function.lineno
            found[function.name, line] = function, number
    return found


def _with_guarded_functions(code: CodeType, functions: Functions) -> CodeType:
    """Have each outermost function carry its guarded version, so that a probe can call it."""
    constants = code.co_consts
    if not code.co_flags & CO_NEWLOCALS:
        inner = (_with_guarded_functions(one, functions) if type(one) is CodeType else one for one in constants)
        return code.replace(co_consts=tuple(inner))
    if not code.co_flags & KIND and (found := functions.get((code.co_name, code.co_firstlineno))):
        with suppress(*TOO_MUCH), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            [carried] = nested(compile(guarded_function(found[0], code, found[1]), code.co_filename, "exec"))
            return code.replace(co_consts=(*constants[:-1], carried, constants[-1]))
    return code
