"""The tests that a mutant could lead into a function, though they never reach it unmutated. Pure.

A survey cannot show that, so it is read from names: code may run a function if it names it, names what holds it, or
looks names up at run time. Python and libraries call some methods unnamed, wherever an instance of their class is.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from testmettle.engine.cache.imports import Imports
from testmettle.engine.survey import Survey
from testmettle.worker.outlines import ANY, Function, Outline, module_word

PLAIN_BASES = frozenset({"object", "Generic", "Protocol", "ABC", "abc", "typing", "dataclass", "dataclasses"})


@dataclass
class Exposed:
    tests: set[int] = field(default_factory=set)
    imports: bool = False  # Code that runs at import, too.


class Callers:
    def __init__(self, outlines: Mapping[str, Outline], survey: Survey, imports: Imports) -> None:
        self._outlines, self._survey, self._imports = outlines, survey, imports
        self._users: defaultdict[str, list[tuple[str, Function]]] = defaultdict(list)
        self._methods: defaultdict[str, list[tuple[str, Function]]] = defaultdict(list)
        self._holders: defaultdict[str, set[str]] = defaultdict(set)  # The names through which another is reached.
        self._test_files: defaultdict[str, set[str]] = defaultdict(set)  # By the names used outside their functions.
        self._bases: defaultdict[str, set[str]] = defaultdict(set)
        self._variables: set[str] = set()
        self._conditional: set[str] = set()
        self._by_file: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for place, test in enumerate(survey.tests):
            self._by_file[file_of(test.file)][name_of(test.key)].append(place)
        for path, outline in outlines.items():
            self._add(path, outline)
        self._unseen = self._follow_handovers()
        owners = {(function.name, owner) for owner, methods in self._methods.items() for _, function in methods}
        self._definitions = Counter(name for name, _ in owners)

    def _add(self, path: str, outline: Outline) -> None:
        for function in outline.functions:
            for name in function.names:
                self._users[name].append((path, function))
            if function.owner and outline.site_count:
                self._methods[function.owner].append((path, function))
        made = [outline.aliases, outline.variables, outline.bases] if outline.site_count else [outline.aliases]
        for holder, names in (pair for bindings in made for pair in bindings.items()):
            for name in names:
                self._holders[name].add(holder)
        self._conditional.update(outline.conditional)
        if outline.site_count:
            self._variables.update(outline.variables)
            for name, bases in outline.bases.items():
                self._bases[name].update(bases)
        else:
            for name in outline.names:
                self._test_files[name].add(path)

    def _follow_handovers(self) -> set[str]:
        """What a function is given ends up in the variables that it uses. Returns what is given to a library."""
        keeping: defaultdict[str, set[str]] = defaultdict(set)
        for function in (one for outline in self._outlines.values() if outline.site_count for one in outline.functions):
            for name in (function.name, *([function.owner] if function.name == "__init__" else [])):
                keeping[name].update(self._variables.intersection(function.names))
        unseen: set[str] = set()
        for given, takers in (pair for outline in self._outlines.values() for pair in outline.handovers):
            holders = self._variables.intersection(takers).union(*(keeping.get(taker, ()) for taker in takers))
            for name in given:
                self._holders[name] |= holders
            if not holders and not any(taker in keeping or taker in self._bases for taker in set(takers) - set(given)):
                unseen.update(given)
        return unseen

    def exposed(self, path: str, function: Function) -> Exposed:
        calling = self._spread([(path, function)], [])
        if not function.owner:
            return calling
        holding = self._spread([], [function.owner])
        return Exposed(calling.tests & holding.tests, calling.imports and holding.imports)

    def exposed_to_any(self, functions: Iterable[tuple[str, Function]]) -> Exposed:
        return self._spread(list(functions), [])

    def _spread(self, functions: list[tuple[str, Function]], names: list[str]) -> Exposed:
        seen = {id(function) for _, function in functions}
        running, known = list(functions), set(names)
        while functions or names:
            if functions:
                new = self._triggers(*functions.pop())
            else:
                name = names.pop()
                # A table that none of our code looks into, such as one of URLs, is there for a library.
                if name in self._unseen or (name in self._variables and self._is_unused(name)):
                    return Exposed(set(range(len(self._survey.tests))), True)
                users = [user for user in self._users.get(name, ()) if id(user[1]) not in seen]
                seen.update(id(function) for _, function in users)
                functions += users
                running += users
                running += self._methods.get(name, ())  # Whoever runs one has an instance.
                new = self._holders.get(name, set())
            names += new - known
            known |= new
        return self._tests(running, known)

    def _is_unused(self, name: str) -> bool:
        return not (name in self._users or name in self._test_files or self._holders.get(name))

    def _triggers(self, path: str, function: Function) -> set[str]:
        name, owner = function.name, function.owner
        if function.is_test or (owner and not self._outlines[path].site_count):
            return set()
        if not owner:
            return {name, ANY + module_word(path), *([module_word(path)] if name.startswith("__") else [])}
        if name.startswith("__") and name.endswith("__"):
            return {owner}
        return {name, ANY, *([owner] if self._definitions[name] > 1 or self._extends_a_library(owner) else [])}

    def _extends_a_library(self, owner: str) -> bool:
        family, pending = {owner}, [owner]
        while pending:
            new = self._bases.get(pending.pop(), set()) - family
            family |= new
            pending += new
        return bool(family - self._bases.keys() - self._variables - PLAIN_BASES)

    def _tests(self, running: list[tuple[str, Function]], names: set[str]) -> Exposed:
        survey, sites = self._survey, set[int]()
        files = {path for name in names for path in self._test_files.get(name, ())}
        named = defaultdict(set)
        for path, function in running:
            if path in survey.first_sites:
                sites.update(survey.first_sites[path] + site for site in function.sites)
            elif function.is_test:
                named[path].add(function.name)
            elif function.owner or function.is_automatic:
                files.add(path)
        tests = survey.reaching(sites)
        for path, test_names in named.items():  # A class in another file may inherit them.
            groups = (self._by_file[other] for other in self._imports.importers([path]) if other in self._by_file)
            tests.update(place for group in groups for name in test_names for place in group.get(name, ()))
        for path in self._imports.importers(files) & self._by_file.keys():
            tests.update(*self._by_file[path].values())
        return Exposed(tests, not (survey.at_import.isdisjoint(sites) and self._conditional.isdisjoint(names)))


def file_of(test_file: str) -> str:
    return test_file.replace("\\", "/")


def name_of(key: str) -> str:
    """The function's, from a test's key."""
    return key.rpartition("#")[0].rpartition("::")[2]
