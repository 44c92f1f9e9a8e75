"""What an edit of the project's files means for each test. Pure."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from testmettle.engine.cache.imports import Imports
from testmettle.engine.cache.snapshot import FOLDER
from testmettle.engine.strays import mark_of
from testmettle.engine.survey import Survey, file_of, name_of, notes, of_kind
from testmettle.worker.messages import Pass
from testmettle.worker.outlines import Function, Outline, module_word, numbered

# Prose, reports and other tools' files. They only matter if a test is seen to use them, or code names them.
BYSTANDERS = re.compile(
    r"(.*/)?(.*\.(md|rst|adoc|log|out|swp|orig|bak|sarif|cff|pyi|png|svg|jpg|gif)|.*~|\.DS_Store|\.coverage.*"
    r"|(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE|CONTRIBUT|CODEOWNERS|NEWS|Dockerfile|MANIFEST\.in)[^/]*"
    r"|\.git[^/]*|\.editorconfig|\.pre-commit-config\.yaml|(coverage|junit|report|mettle|mutation)[^/]*\.(xml|html|json))"
    r"|mettle-[^/]*\.toml|(.*\.egg-info|docs?|htmlcov|changelog\.d|\.(github|gitlab|circleci|ci|idea|vscode))(/.*)?"
    r"|\.hypothesis(/(?!examples/).*)?"
)
TEST_SUFFIXES = (".py", ".txt", ".rst", ".md")


class Everything(Exception):
    """Any test may be affected."""


@dataclass
class Change:
    """Tests are known by their place in the old survey."""

    touched: set[int] = field(default_factory=set)  # They run or read something that changed.
    exposed: set[int] = field(default_factory=set)  # They might, with a mutant.
    functions: set[int] = field(default_factory=set)  # The marks of those that may act in another way now.
    collect: set[str] = field(default_factory=set)  # Files whose tests may be other ones now.
    reload: set[str] = field(default_factory=set)  # Source whose import-time code is new to the survey.
    alters_collection: bool = False
    alters_imports: bool = False


@dataclass(frozen=True)
class Version:
    files: Mapping[str, str]
    outlines: Mapping[str, Outline]


class Comparison:
    def __init__(self, old: Version, new: Version, forward: Pass, survey: Survey, modules: Collection[str]) -> None:
        """`modules` are all the Python files that are no part of the suite."""
        self._old, self._new, self._survey, self._modules = old, new, survey, modules
        self._outside = of_kind(forward, "outside")
        self._loose = set(notes(forward.records, "loose"))
        self._loaded = {*notes(forward.records, "imports"), *self._loose}
        self._collected = set(notes(self._outside, "collects"))
        self._tests: defaultdict[str, list[int]] = defaultdict(list)
        for place, test in enumerate(survey.tests):
            self._tests[file_of(test.file)].append(place)
        self._change = Change()

    @cached_property
    def _imports(self) -> Imports:
        outlines = [*self._old.outlines.items(), *self._new.outlines.items()]
        return Imports(outlines, self._old.files.keys() | self._new.files.keys())

    def change(self, outputs: Collection[str]) -> Change:
        """Raises `Everything`."""
        for path in changed_paths(self._old.files, self._new.files):
            is_read = self._compare_uses(path)
            if path.endswith(".py"):
                self._compare_code(path)
            elif not (is_read or path in self._collected or path in outputs or self._is_bystander(path)):
                raise Everything  # Such as settings, a compiled module, or data that C code reads.
            if path in self._collected or (path not in self._old.files and self._may_hold_tests(path)):
                self._change.collect.add(path)
                if not path.endswith(".py") or path in self._survey.first_sites:
                    self._change.touched.update(self._tests.get(path, ()))
        self._add_dependents()
        return self._change

    def _may_hold_tests(self, path: str) -> bool:
        kinds = {*TEST_SUFFIXES, *(posixpath.splitext(other)[1] for other in self._collected)}
        return self._new.files[path] != FOLDER and posixpath.splitext(path)[1] in kinds

    def _compare_uses(self, path: str) -> bool:
        """Whether a test reads the file, and that is all there is to it."""
        survey, comes_or_goes = self._survey, path not in self._old.files or path not in self._new.files
        uses = [("data", path), ("read", path)] if path in survey.first_sites or path not in self._loaded else []
        uses = [("data", path), *uses, *([("lists", posixpath.dirname(path))] if comes_or_goes else [])]
        for kind, text in uses:
            if text in notes(self._outside, kind) and not (kind == "data" and path in self._collected):
                raise Everything
        if not path.endswith(".py") and any(True for _ in notes(self._outside, "program")):
            raise Everything
        users = {place for use in uses for place in survey.users.get(use, ())}
        self._change.touched |= users | survey.opaque | survey.users.get(("program", ""), set())
        if users and not path.endswith(".py"):  # A mutant may make another test read it, by the same code.
            self._expose_functions_of(users)
        return bool(users) and not comes_or_goes

    def _expose_functions_of(self, tests: set[int]) -> None:
        for path, first in self._survey.first_sites.items():
            for function in self._old.outlines[path].functions:
                if not tests.isdisjoint(reaching := self._survey.reaching(first + site for site in function.sites)):
                    self._change.exposed |= reaching
                    self._change.functions.add(mark_of(path, function))

    def _is_bystander(self, path: str) -> bool:
        is_folder = FOLDER in (self._old.files.get(path), self._new.files.get(path))
        holds_files = is_folder and any(name.startswith(f"{path}/") for name in (*self._old.files, *self._new.files))
        return holds_files or (
            bool(BYSTANDERS.fullmatch(path)) and not naming(self._old.outlines, posixpath.basename(path))
        )

    def _compare_code(self, path: str) -> None:
        is_new, is_gone = path not in self._old.files, path not in self._new.files
        if not is_new and path not in self._old.outlines:  # The suite never loaded it.
            if len(self._imports.importers([path])) > 1:
                raise Everything
            if path not in self._modules:
                self._change.collect.add(path)
            return
        if (not is_gone and path not in self._new.outlines) or posixpath.basename(path) == "conftest.py":
            raise Everything
        old, new = self._old.outlines.get(path, Outline()), self._new.outlines.get(path, Outline())
        before, after = numbered(old), numbered(new)
        changed = [one for key, one in before.items() if key not in after or after[key].digest != one.digest]
        if old.site_count or new.site_count:
            if old.frame != new.frame:
                self._change_namespace(path)
            for function in changed:
                self._change_function(path, function)
        elif path in self._collected or (is_new and path not in self._modules):
            if old.effects != new.effects:
                raise Everything
            self._change_tests(path, None if old.frame != new.frame else changed, before.keys() != after.keys())
        elif old.frame != new.frame or changed or before.keys() != after.keys():
            raise Everything  # Without probes, nothing shows who runs it.
        if old.imports != new.imports:
            self._require_same_effects()

    def _change_function(self, path: str, function: Function) -> None:
        survey = self._survey
        sites = [survey.first_sites[path] + site for site in function.sites]
        if not survey.at_import.isdisjoint(sites) or not survey.migrating.isdisjoint(sites):
            raise Everything
        self._change.touched |= (reaching := survey.reaching(sites))
        self._change.functions.add(mark_of(path, function))
        later = range(min(reaching, default=len(survey.tests)), len(survey.tests))
        if not survey.stateful.isdisjoint(sites):  # Later tests may use its result without running it.
            self._change.touched.update(later)
        elif function.is_cached:
            self._change.exposed.update(later)

    def _change_namespace(self, path: str) -> None:
        """Only who imports a module sees its names, unless import-time code passes something on."""
        survey, change = self._survey, self._change
        importers = self._imports.importers({path, *naming(self._old.outlines, module_word(path))})
        outlines = [version.outlines.get(other) for other in importers for version in (self._old, self._new)]
        may_be_loaded = path in self._loaded or path not in self._old.files
        is_for_a_library = may_be_loaded and not any(self._holds_tests(other) for other in importers)
        if is_for_a_library or importers & self._loose or any(outline and outline.effects for outline in outlines):
            raise Everything
        for other in importers:
            change.touched.update(self._tests.get(other, ()))
            change.collect.update([other] if other in self._collected else [])
            if other in survey.first_sites:
                for function in self._old.outlines[other].functions:
                    self._change_function(other, function)
        if path in survey.first_sites:
            change.touched |= survey.reaching([survey.first_sites[path]])
            change.reload.update([path] if survey.first_sites[path] in survey.at_import else [])
        change.alters_collection = change.alters_imports = True

    def _holds_tests(self, path: str) -> bool:
        outline = self._new.outlines.get(path)
        return path in self._tests or bool(outline and any(function.is_test for function in outline.functions))

    def _change_tests(self, path: str, functions: list[Function] | None, are_others: bool) -> None:
        """None is a change of what all the file's tests share."""
        importers = self._imports.importers([path])
        if importers & self._loose or any(other in self._survey.first_sites for other in importers):
            raise Everything
        is_shared = functions is None or len(importers) > 1 or not all(function.is_test for function in functions)
        names = {function.name for function in functions or ()}
        for place in (place for other in importers for place in self._tests.get(other, ())):
            name = name_of(self._survey.tests[place].key)
            # A test with no function of its name, such as a doctest, could be anything in the file.
            is_made_up = all(name != function.name for function in self._old.outlines.get(path, Outline()).functions)
            if is_shared or name in names or is_made_up:
                self._change.touched.add(place)
        self._change.collect |= importers
        self._change.alters_collection |= is_shared or are_others or bool(names)

    def _require_same_effects(self) -> None:
        """A module that acts when it is imported must not join the suite's imports, or leave them."""
        acting = []
        for version in (self._old, self._new):
            roots = [path for path, outline in version.outlines.items() if not outline.site_count]
            imported = Imports(version.outlines.items(), version.files).imported(roots)
            acting.append({path for path in imported if path not in version.outlines or version.outlines[path].effects})
        if acting[0] != acting[1]:
            raise Everything

    def _add_dependents(self) -> None:
        """A test is touched too if one that it builds on is."""
        survey, touched = self._survey, self._change.touched
        count = -1
        while count != len(touched):
            count = len(touched)
            touched.update([test for test, needs in survey.needs.items() if not needs.isdisjoint(touched)])
            for name, writers in survey.writers.items():
                if (first := min(touched.intersection(writers), default=None)) is not None:
                    touched.update(test for test in survey.reaching(survey.mentions.get(name, ())) if test > first)


def naming(outlines: Mapping[str, Outline], name: str) -> set[str]:
    return {
        path
        for path, outline in outlines.items()
        if name in outline.names or any(name in function.names for function in outline.functions)
    }


def changed_paths(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted({path for path, _ in old.items() ^ new.items()})
