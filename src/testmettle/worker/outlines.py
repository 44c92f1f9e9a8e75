"""What a cache must know of a Python file: digests that ignore layout and comments, and the names in use. Pure."""

import ast
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .sites import FUNCTIONS, Sites, is_preamble

ANY = "*"  # Stands for a name that is worked out at run time.
LOOKUPS = frozenset({"globals", "vars", "eval", "exec", "methodcaller", "attrgetter", "getmembers", "__dict__"})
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
    is_automatic: bool = False  # Pytest runs it unasked.


@dataclass(frozen=True)
class Outline:
    frame: str = ""  # The digest of all but the functions' digests.
    effects: str = ""  # A digest too. Empty if importing the file does no more than fill its own namespace.
    functions: list[Function] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)  # Dotted names that may be modules.
    names: list[str] = field(default_factory=list)  # Used outside functions.
    conditional: list[str] = field(default_factory=list)  # Those in statements that branch.
    variables: dict[str, list[str]] = field(default_factory=dict)  # With the names that their values are made from.
    aliases: dict[str, list[str]] = field(default_factory=dict)
    bases: dict[str, list[str]] = field(default_factory=dict)  # Of each class.
    handovers: list[tuple[list[str], list[str]]] = field(default_factory=list)  # What is given, and to what.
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
        handovers = list(self._handovers(statements))
        if self._sites:
            effects = frame if handovers or self._acts(outside) else ""
        else:  # What tests define and decorate is for pytest alone.
            acts = any(not _only_binds(node) for node in statements)
            effects = _Reading(statements).digest if acts else ""
        aliases = [alias for reading in readings for alias in reading.of(ast.alias) if alias.asname]
        branching = (reading for reading in outside if reading.of(ast.If, ast.IfExp, ast.BoolOp, ast.Try, ast.While))
        return Outline(
            frame=frame,
            effects=effects,
            functions=functions,
            imports=sorted({*self._imports(readings), *(word for word in words if "." in word)}),
            names=sorted({name for reading in outside for name in (*reading.names(), *_spelled(reading))}),
            conditional=sorted({name for reading in branching for name in reading.names()}),
            variables=_grouped(
                (target, reading.names())
                for reading in statements.values()
                for target in (node.id for node in reading.of(ast.Name) if type(node.ctx) is ast.Store)
            ),
            aliases=_grouped((alias.asname, [alias.name]) for alias in aliases),
            bases=_grouped((node.name, reading.names()) for node, reading in headers.items()),
            handovers=handovers,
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
        if names & LOOKUPS or any(map(_looks_up, body.of(ast.Call))):
            names |= {ANY, ANY + module_word(self._path), *(ANY + name for name in names)}
        if self._sites:
            first, last = node.body[0], node.body[-1]
            near = self._sites.between(node.lineno, last.end_lineno)
            start = min([(first.lineno, first.col_offset), *((one.lineno, 0) for one in _decorators(first))])
            sites = [site for site in near if self._sites[site].start >= start]
            return Function(node.name, owner, body.digest, sorted(names | head.names()), sites)
        marks = head.names() | {keyword.arg for keyword in head.of(ast.keyword)}
        names |= head.names() | _spelled(head) | {argument.arg for argument in head.of(ast.arg)}
        if node.name.startswith("test") and node.name not in used and "fixture" not in marks:
            return Function(node.name, owner, _Reading([node]).digest, sorted(names), is_test=True)
        is_automatic = bool(marks & {"autouse", "name"}) or node.name.lower().startswith(("pytest_", "setup", "tear"))
        return Function(node.name, owner, body.digest, sorted(names), is_automatic=is_automatic)

    def _handovers(self, statements: dict[ast.AST, _Reading]) -> Iterator[tuple[list[str], list[str]]]:
        """Such as `@register`, `register(f)` and `TABLE[key] = f`."""
        for node in (*(function for function, _ in self._functions), *self._classes) if self._sites else ():
            for decorator in node.decorator_list:
                if _last_name(decorator) not in HARMLESS:
                    yield [node.name], sorted(_Reading([decorator]).names())
        for node, reading in statements.items() if self._sites else ():
            if not _only_binds(node):
                yield sorted(reading.names()), sorted(reading.names())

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


def _looks_up(call: ast.Call) -> bool:
    is_fixed = len(call.args) > 1 and isinstance(call.args[1], ast.Constant)
    return getattr(call.func, "id", "") == "getattr" and not is_fixed


def _grouped(pairs: Iterable[tuple[str, Iterable[str]]]) -> dict[str, list[str]]:
    groups: defaultdict[str, set[str]] = defaultdict(set)
    for key, names in pairs:
        groups[key].update(names)
    return {key: sorted(names) for key, names in groups.items()}
