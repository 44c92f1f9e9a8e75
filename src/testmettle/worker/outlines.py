"""What a cache must know of a Python file: digests that ignore layout and comments, and the names in use. Pure."""

import ast
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .sites import FUNCTIONS, Sites, is_preamble

# As a decorator, a base or a call at import, these hand nothing to anybody else.
HARMLESS = frozenset(
    {
        *("property", "setter", "getter", "deleter", "staticmethod", "classmethod", "abstractmethod", "overload"),
        *("cache", "lru_cache", "cached_property", "wraps", "total_ordering", "contextmanager", "asynccontextmanager"),
        *("dataclass", "field", "final", "override", "runtime_checkable", "unique", "auto", "namedtuple", "partial"),
        *("object", "ABC", "Protocol", "Generic", "NamedTuple", "TypedDict", "Enum", "IntEnum", "StrEnum", "Flag"),
        *("Exception", "ValueError", "TypeError", "KeyError", "RuntimeError", "TypeVar", "ParamSpec", "NewType"),
        *("compile", "getLogger", "Decimal", "Fraction", "Path", "timedelta", "date", "datetime", "range", "len"),
        *("dict", "list", "set", "frozenset", "tuple", "str", "int", "float", "bytes", "sorted", "join", "split"),
    }
)
CACHING = re.compile(r"cache|memo", re.IGNORECASE)
WORDS = re.compile(r"[\w.-]+")
VARIABLE = re.compile(r"[A-Z][A-Z0-9_]+")
LONGEST_NAME = 120


@dataclass(frozen=True)
class Function:
    """One that is nested in no other."""

    name: str
    owner: str  # Its class, if it has one.
    digest: str  # Of its body; for a test, of all of it.
    names: list[str]
    sites: list[int] = field(default_factory=list)
    is_test: bool = False  # Named like one, and nothing in its file uses it.
    is_cached: bool = False  # By a decorator, so that a call may not run it.


@dataclass(frozen=True)
class Outline:
    frame: str = ""  # The digest of all but the functions' digests.
    effects: str = ""  # A digest too. Empty if importing the file does no more than fill its own namespace.
    functions: list[Function] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)  # Dotted names that may be modules.
    names: list[str] = field(default_factory=list)  # Used outside functions.
    bound: list[str] = field(default_factory=list)  # Its variables and classes.
    environment: list[str] = field(default_factory=list)  # Variables that it may read.
    site_count: int = 0
    mentions: dict[str, list[int]] = field(default_factory=dict)  # The sites that use each name.


def outline_of(tree: ast.Module, path: str, sites: Sites | None) -> Outline:
    """`sites` are given for source that gets probes. Any other file is outlined as part of the suite."""
    return _Outliner(path, sites).outline(tree)


class _Reading:
    """One walk over some nodes."""

    def __init__(self, roots: Iterable[ast.AST], without: frozenset[ast.AST] = frozenset()) -> None:
        self.nodes: list[Any] = []
        tokens: list[object] = []
        stack: list[Any] = [*roots]
        while stack:
            node = stack.pop()
            if type(node) is list:
                kept = [item for item in node if item not in without]
                tokens.append(len(kept))
                stack += kept
            elif isinstance(node, ast.AST):
                tokens.append(type(node).__name__)
                self.nodes.append(node)
                stack += [getattr(node, name, None) for name in node._fields]
            else:
                tokens.append((hex(node), 0) if type(node) is int else (node,))  # A long number has no `repr`.
        self.digest = hashlib.sha256(ascii(tokens).encode()).hexdigest()[:16]

    def of(self, *kinds: type) -> list[Any]:
        return [node for node in self.nodes if type(node) in kinds]

    def words(self) -> set[str]:
        """Short strings may name an attribute, a fixture, a module or a file."""
        texts = (node.value for node in self.of(ast.Constant) if type(node.value) is str)
        return {word for text in texts if len(text) < LONGEST_NAME and " " not in text for word in WORDS.findall(text)}

    def names(self) -> set[str]:
        loaded = {node.id for node in self.of(ast.Name) if type(node.ctx) is ast.Load}
        return loaded | {node.attr for node in self.of(ast.Attribute)}


class _Outliner:
    def __init__(self, path: str, sites: Sites | None) -> None:
        self._path, self._sites = path, sites
        self._functions: list[tuple[Any, str]] = []
        self._statements: list[ast.AST] = []
        self._classes: list[ast.ClassDef] = []

    def outline(self, tree: ast.Module) -> Outline:
        self._divide(tree, "")
        bodies = {node: _Reading(self._body(node)) for node, _ in self._functions}
        heads = {node: _Reading([*node.decorator_list, node.args]) for node in bodies}
        statements = {node: _Reading([node]) for node in self._statements}
        headers = {node: _Reading([*node.decorator_list, *node.bases, *node.keywords]) for node in self._classes}
        readings = [*bodies.values(), *heads.values(), *statements.values(), *headers.values()]
        used = {name for reading in readings for name in reading.names()}
        words = {word for reading in readings for word in reading.words()}
        functions = [self._function(node, owner, bodies[node], heads[node], used) for node, owner in self._functions]
        tests = {node for node, function in zip(bodies, functions, strict=True) if function.is_test}
        hidden = frozenset([*tests, *(statement for node in bodies for statement in self._body(node))])
        # A call that reaches no site, as of a generator or of an empty function, is not seen in a survey.
        kinds = [
            (bool(reading.of(ast.Yield, ast.YieldFrom)), bool(reading.nodes))
            for node, reading in bodies.items()
            if node not in tests
        ]
        frame = hashlib.sha256(f"{_Reading([tree], hidden).digest}{kinds}".encode()).hexdigest()[:16]
        outside = [*statements.values(), *headers.values(), *(heads[node] for node in heads if node not in tests)]
        if self._sites:
            effects = frame if self._hands_over() or self._acts(outside) else ""
        else:  # What tests define and decorate is for pytest alone.
            acts = any(not _only_binds(node) for node in statements)
            effects = _Reading(statements).digest if acts else ""
        variables = {node.id for one in statements.values() for node in one.of(ast.Name) if type(node.ctx) is ast.Store}
        return Outline(
            frame=frame,
            effects=effects,
            functions=functions,
            imports=sorted({*self._imports(readings), *(word for word in words if "." in word)}),
            names=sorted({name for reading in outside for name in (*reading.names(), *_spelled(reading))}),
            bound=sorted(variables.union(node.name for node in self._classes)),
            environment=sorted(filter(VARIABLE.fullmatch, words)) if used & {"environ", "getenv"} else [],
            site_count=len(self._sites or ()),
            mentions=self._mentions(readings),
        )

    def _divide(self, holder: ast.AST, owner: str) -> None:
        for node in ast.iter_child_nodes(holder):
            if isinstance(node, FUNCTIONS):
                self._functions.append((node, owner))
            elif isinstance(node, ast.ClassDef):
                self._classes.append(node)
                self._divide(ast.Module(node.body, []), node.name)
            elif any(isinstance(inner, (*FUNCTIONS, ast.ClassDef)) for inner in _blocks(node)):
                self._divide(node, owner)
            elif not (isinstance(node, ast.stmt) and is_preamble(node)):
                self._statements.append(node)

    @staticmethod
    def _body(node: Any) -> list[ast.stmt]:
        """A docstring belongs to the frame: it can be read without a call."""
        body: list[ast.stmt] = node.body
        return body[is_preamble(body[0]) :]

    def _function(self, node: Any, owner: str, body: _Reading, head: _Reading, used: set[str]) -> Function:
        names = body.names() | _spelled(body)
        if self._sites:
            first, last = node.body[0], node.body[-1]
            near = self._sites.between(node.lineno, last.end_lineno)
            start = min([(first.lineno, first.col_offset), *((one.lineno, 0) for one in _decorators(first))])
            sites = [site for site in near if self._sites[site].start >= start]
            is_cached = any(CACHING.search(_last_name(decorator)) for decorator in node.decorator_list)
            return Function(node.name, owner, body.digest, sorted(names | head.names()), sites, is_cached=is_cached)
        names |= head.names() | _spelled(head) | {argument.arg for argument in head.of(ast.arg)}
        if node.name.startswith("test") and node.name not in used and "fixture" not in head.names():
            return Function(node.name, owner, _Reading([node]).digest, sorted(names), is_test=True)
        return Function(node.name, owner, body.digest, sorted(names))

    def _hands_over(self) -> bool:
        """As `@register`, `register(f)` and `TABLE[key] = f` do."""
        defined = (*(function for function, _ in self._functions), *self._classes)
        decorators = {_last_name(decorator) for node in defined for decorator in node.decorator_list}
        return not (HARMLESS.issuperset(decorators) and all(map(_only_binds, self._statements)))

    def _acts(self, outside: list[_Reading]) -> bool:
        called = [call for reading in outside for call in reading.of(ast.Call)]
        bases = [base for node in self._classes for base in (*node.bases, *(word.value for word in node.keywords))]
        return not HARMLESS.issuperset(map(_last_name, [*called, *bases]))

    def _imports(self, readings: list[_Reading]) -> Iterator[str]:
        folders = self._path.split("/")[:-1]
        for node in (node for reading in readings for node in reading.of(ast.Import, ast.ImportFrom)):
            level = getattr(node, "level", 0)
            above = folders[: max(0, len(folders) + 1 - level)] if level else []
            above += [node.module] if getattr(node, "module", None) else []
            yield from (".".join([*above, alias.name]) for alias in node.names)

    def _mentions(self, readings: list[_Reading]) -> dict[str, list[int]]:
        found = defaultdict(set)
        for reading in readings:
            for node in reading.of(ast.Name, ast.Attribute) if self._sites else ():
                start = node.lineno, node.col_offset
                found[getattr(node, "id", None) or node.attr].add(self._sites.around(start, start))  # type: ignore[union-attr]
        return {name: sorted(sites) for name, sites in found.items()}


def module_word(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def numbered(outline: Outline) -> dict[tuple[str, str, int], Function]:
    """A name may be defined more than once, as a property's is."""
    seen: Counter[tuple[str, str]] = Counter()
    found = {}
    for function in outline.functions:
        seen[function.owner, function.name] += 1
        found[function.owner, function.name, seen[function.owner, function.name]] = function
    return found


def _spelled(reading: _Reading) -> set[str]:
    return {part for word in reading.words() for part in (word, word.rpartition(".")[2])}


def _blocks(node: ast.AST) -> Iterator[ast.AST]:
    for name in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in block if isinstance(block := getattr(node, name, None), list) else ():
            yield inner
            yield from _blocks(inner)


def _only_binds(node: ast.AST) -> bool:
    if isinstance(node, ast.If) and "__name__" in _Reading([node.test]).names() and not node.orelse:
        return True
    for part in (node, *_blocks(node)):
        targets = getattr(part, "targets", None) or ([part.target] if isinstance(part, ast.AnnAssign) else [])
        if _Reading(targets).of(ast.Attribute, ast.Subscript) or isinstance(part, ast.AugAssign):
            return False
        if isinstance(part, ast.Expr) and not isinstance(part.value, ast.Constant):
            return False
    return True


def _decorators(node: ast.AST) -> list[ast.expr]:
    return getattr(node, "decorator_list", [])


def _last_name(node: Any) -> str:
    while isinstance(node, (ast.Call, ast.Subscript)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", None) or getattr(node, "attr", "")
