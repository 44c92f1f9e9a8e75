"""Probes count each site's runs. They live in bytecode, so the source stays as it is."""

import ast
import mmap
import warnings
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from inspect import CO_NEWLOCALS
from itertools import compress
from types import CodeType
from typing import Any

from .sites import FUNCTIONS, Sites, is_preamble

TAG = "mettle:"
COUNTER_SIZE = 8
# Most counters are 0 after a test, so they are searched a page at a time, and then a block at a time.
PAGE, BLOCK = 4096, 256
EMPTY_PAGE, EMPTY_BLOCK = bytes(PAGE), bytes(BLOCK)
# Reading this many takes a tenth of a quick test's time.
MOST_IN_A_LIST = 8192
MUTANT_SITE = 0
"""The counter of the calls of mutated code. The project's sites are numbered from 1."""


def compile_with_probes(tree: ast.Module, path: str, first_site: int, name: str) -> CodeType:
    """Compile a module with a probe at each site, and a tag in each function. This changes `tree`.

    `name` is the builtin that holds the counters.
    """
    add_probes(tree, first_site, name)
    return compile_with_tags(tree, path)


def add_probes(tree: ast.Module, first_site: int, name: str, only_entries: bool = False) -> None:
    """With `only_entries`, each function gets just the probe of its first site."""
    probed: defaultdict[tuple[ast.AST, str], dict[ast.AST, int]] = defaultdict(dict)
    for number, site in enumerate(Sites(tree).all, first_site + 1):
        is_entry = isinstance(site.holder, (*FUNCTIONS, ast.Lambda)) and (site.holder, site.field) not in probed
        if is_entry or not only_entries:
            probed[site.holder, site.field][site.node] = number
    for (holder, field), numbers in probed.items():
        value = getattr(holder, field)
        if isinstance(value, list):
            setattr(holder, field, [new for old in value for new in _probed(old, numbers.get(old), name)])
        else:
            setattr(holder, field, *_probed(value, numbers[value], name))
    _probe_entry(tree, first_site, name)


def compile_with_tags(tree: ast.Module, path: str) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _tagged(compile(tree, path, "exec", dont_inherit=True), f"{TAG}{path}", Counter())


def probe_entries(tree: ast.Module, name: str) -> None:
    """Make each function of a mutated subject count its calls."""
    for node in _definitions(tree):
        if isinstance(node, ast.Lambda):
            [node.body] = _probed(node.body, MUTANT_SITE, name)
        else:
            _probe_entry(node, MUTANT_SITE, name)


def _definitions(tree: ast.Module) -> Iterator[Any]:
    return (node for node in list(ast.walk(tree)) if isinstance(node, (*FUNCTIONS, ast.Lambda)))


def _probe_entry(holder: Any, site: int, name: str) -> None:
    start = next((place for place, node in enumerate(holder.body) if not is_preamble(node)), len(holder.body))
    neighbour = holder.body[min(start, len(holder.body) - 1)] if holder.body else ast.parse("pass").body[0]
    holder.body.insert(start, _probed(neighbour, site, name)[0])


def _probed(node: Any, site: int | None, name: str) -> list[Any]:
    """Give what stands in place of a statement or an expression once it has a probe."""
    if site is None:
        return [node]
    at = {attribute: getattr(node, attribute) for attribute in ("lineno", "col_offset", "end_lineno", "end_col_offset")}
    number = ast.Constant(site, **at)
    if isinstance(node, ast.stmt):
        counter = ast.Subscript(ast.Name(name, ast.Load(), **at), number, ast.Store(), **at)
        return [ast.AugAssign(counter, ast.Add(), ast.Constant(1, **at), **at), node]
    call = ast.Call(ast.Name(f"{name}hit__", ast.Load(), **at), [number], [], **at)
    return [ast.BoolOp(ast.Or(), [call, node], **at)]


def _tagged(code: CodeType, tag: str, seen: Counter[str]) -> CodeType:
    constants = []
    for constant in code.co_consts:
        if type(constant) is CodeType:
            seen[inner := f"{tag}:{constant.co_name}"] += 1
            constant = _tagged(constant, f"{inner}#{seen[inner]}", seen)
        constants.append(constant)
    return code.replace(co_consts=(*constants, tag) if code.co_flags & CO_NEWLOCALS else tuple(constants))


def with_tag(code: CodeType, tag: str) -> CodeType:
    return code.replace(co_consts=(*code.co_consts, tag)) if tag else code


def tag_of(code: CodeType) -> str:
    """Give the name by which a function of the source is known, whatever is mutated or moved. Others have none."""
    last = code.co_consts[-1] if code.co_consts else None
    return last if type(last) is str and last.startswith(TAG) and "#" in last else ""


def empty_counters(sites: int) -> bytes:
    return EMPTY_PAGE * (sites * COUNTER_SIZE // PAGE + 1)


def private_counters(shared: Any) -> Any:
    """Give counters that no other process sees. A list is quicker to count in, and slower to read."""
    if type(shared) is list:
        return shared
    sites = len(shared) // COUNTER_SIZE
    return [0] * sites if sites <= MOST_IN_A_LIST else mmap.mmap(-1, len(shared), access=mmap.ACCESS_COPY)


def take_counts(memory: Any) -> dict[int, int]:
    """Read the counters that are not 0, and clear them."""
    if type(memory) is list:
        counts = {site: memory[site] for site in compress(range(len(memory)), memory)}
        for site in counts:
            memory[site] = 0
        return counts
    counts = {}
    for page in range(0, len(memory), PAGE):
        if memory[page : page + PAGE] != EMPTY_PAGE:
            for start in range(page, page + PAGE, BLOCK):
                if (block := memory[start : start + BLOCK]) != EMPTY_BLOCK:
                    numbers = array("Q", block)
                    counts.update(compress(enumerate(numbers, start // COUNTER_SIZE), numbers))
            memory[page : page + PAGE] = EMPTY_PAGE
    return counts
