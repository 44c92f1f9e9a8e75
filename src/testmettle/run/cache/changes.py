"""What an edit of the project's files means for each test. Pure."""

import builtins
import posixpath
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from testmettle.model.baseline import Record, function_name, function_of
from testmettle.run.cache.conditions import ALWAYS
from testmettle.run.cache.outlines import Outline, outline_of
from testmettle.run.cache.snapshot import FOLDER
from testmettle.run.inventory import Numbering
from testmettle.run.recording import Recording

# Prose, reports and other tools' files. They only matter if a test is seen to use them.
BYSTANDERS = re.compile(
    r"(.*/)?(.*\.(md|rst|adoc|log|out|swp|orig|bak|sarif|cff|pyi|png|svg|jpg|gif)|.*~|\.DS_Store|\.coverage.*"
    r"|(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE|CONTRIBUT|CODEOWNERS|NEWS|Dockerfile|MANIFEST\.in)[^/]*"
    r"|\.git[^/]*|\.editorconfig|\.pre-commit-config\.yaml|(coverage|junit|report|mettle|mutation)[^/]*\.(xml|html|json))"
    r"|mettle-[^/]*\.toml|(.*\.egg-info|docs?|htmlcov|changelog\.d|\.(github|gitlab|circleci|ci|idea|vscode))(/.*)?"
    r"|\.hypothesis(/(?!examples/).*)?"
)
TEST_SUFFIXES = (".py", ".txt", ".rst", ".md")
# A name in a digest of state: a file, and the path to something in it.
STATE_NAME = re.compile(r"(?P<file>[^:]*):=?(?P<path>[\w.=]*)")
# Nothing shows which variables a test looks at in its copy of them all, or which ones another program reads.
TAKES_ENVIRONMENT = frozenset({("environment", ""), ("program", "")})


class Everything(Exception):
    """Any test may be affected. The message says why, in words that follow "because"."""


@dataclass
class Change:
    """Tests are known by their keys."""

    touched: set[str] = field(default_factory=set)  # They run or read something that has changed.
    must_collect: bool = False
    must_run_all: bool = False  # Only running a test can show whether it is affected.
    alters_code: bool = False
    alters_imports: bool = False  # Source that ran at import is gone, or runs more or less often.
    alters_collection: bool = False  # Or something else is evaluated then, in the source or in a test file.


def changed_paths(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted({path for path, _ in old.items() ^ new.items()})


class Comparison:
    """Compares the project with the one that a recording was made of."""

    def __init__(self, old: Recording, before: Numbering, now: Numbering, text_of: Callable[[str], bytes]) -> None:
        self._old, self._before, self._now, self._text_of = old, before, now, text_of
        self._keys = [case.key for case in old.cases if case.key in old.tests]
        self._by_file: defaultdict[str, list[str]] = defaultdict(list)
        for case in old.cases:
            self._by_file[case.file].append(case.key)
        self._collected = {*old.startup.noted("collects", "skips"), *self._by_file}
        self._imported = old.noted("imports", "load")
        self.change = Change()

    def compare_files(
        self, old: Mapping[str, str], new: Mapping[str, str], outlines: Mapping[str, Outline], outputs: Collection[str]
    ) -> None:
        """Work out what can be told without running anything. Raises `Everything`."""
        if unknown := self._now.first_sites.keys() & old.keys() - self._before.first_sites.keys():
            raise Everything(f"{min(unknown)} was not among the selected source")
        self._compare_functions()
        for path in changed_paths(old, new):
            comes_or_goes = path not in old or path not in new
            is_read = self._compare_readers(path, comes_or_goes)
            if path.endswith(".py"):
                self._compare_code(path, outlines.get(path, Outline()), path in new, {*old, *new})
            elif path in self._collected:
                self.change.touched.update(self._by_file[path])
                self.change.must_collect = True
            elif not (is_read or path in outputs or self._is_bystander(path, old, new)):
                raise Everything(f"{path} has changed, and C code or a setting may use it")
            if path not in old and new[path] != FOLDER and self._may_hold_tests(path):
                self.change.must_collect = True

    def compare_variables(self, changed: Collection[str]) -> None:
        """Take in that these environment variables have changed. Raises `Everything`."""
        old = self._old
        if not changed:
            return
        named = old.noted("variable")
        if read := [name for name in changed if name in named or ALWAYS.fullmatch(name)]:
            raise Everything(f"the variable {read[0]} has changed, and the tests read it")
        if old.is_blind or "" in named or TAKES_ENVIRONMENT & (old.startup.notes | old.ending.notes):
            raise Everything(f"the variable {min(changed)} has changed, and code outside the tests may read it")
        self.change.touched.update(self._users(lambda record: not TAKES_ENVIRONMENT.isdisjoint(record.notes)))

    def _may_hold_tests(self, path: str) -> bool:
        suffix = posixpath.splitext(path)[1]
        return suffix in TEST_SUFFIXES or any(other.endswith(suffix) for other in self._collected if suffix)

    def _is_bystander(self, path: str, old: Mapping[str, str], new: Mapping[str, str]) -> bool:
        is_folder = FOLDER in (old.get(path), new.get(path))
        return (is_folder and any(name.startswith(f"{path}/") for name in (*old, *new))) or bool(
            BYSTANDERS.fullmatch(path)
        )

    def _compare_functions(self) -> None:
        units, before = set(self._now.units), self._before
        for path, first_site in before.first_sites.items():
            if before.units[first_site] not in units and path in self._imported | self._old.noted("read"):
                raise Everything(f"the top level of {path} has changed")
        gone = {site for site, unit in enumerate(before.units) if unit not in units}
        self.change.alters_code = bool(gone) or len(units) != len(set(before.units))
        self.change.alters_collection = before.headings != self._now.headings
        if gone and not gone.isdisjoint(self._old.ending.site_numbers):
            raise Everything("a function that runs after the last test has changed")
        self.change.alters_imports = not gone.isdisjoint(self._old.startup.site_numbers)
        self.change.touched.update(self._users(lambda record: not gone.isdisjoint(record.site_numbers)) if gone else ())

    def _compare_readers(self, path: str, comes_or_goes: bool) -> bool:
        """Say whether a test reads the file, and that is all there is to it."""
        notes = {("data", path), ("read", path), ("reads-anything", "")}
        notes |= {("lists", posixpath.dirname(path))} if comes_or_goes else set()
        at_import = notes & self._old.startup.notes - (
            {("data", path)} if path in self._collected | self._imported else set()
        )
        if at_import:
            raise Everything(f"{path} has changed, and is read while the tests are imported")
        if readers := self._users(lambda record: not notes.isdisjoint(record.notes)):
            is_code = path.endswith(".py")
            # What the first reader made of a data file may be kept, unseen, for any later test.
            first = min(map(self._keys.index, readers))
            self.change.touched.update(readers if is_code and path in self._before.first_sites else self._keys[first:])
        return bool(readers) and not comes_or_goes

    def _compare_code(self, path: str, before: Outline, exists: bool, paths: Iterable[str]) -> None:
        self.change.must_collect = True
        if path in self._before.first_sites or path in self._now.first_sites:
            self.change.touched.update(self._by_file[path])  # Its doctests.
            return
        now = outline_of(self._text_of(path)) if exists else Outline()
        if self._is_for_any_test(path):
            raise Everything(f"{path} has changed, and any test may use it")
        if before.acts != now.acts:
            raise Everything(f"a top-level statement of {path} has changed")
        importers = self._importers(path, paths) if path in self._collected else set()
        if helpers := [other for other in importers if self._is_for_any_test(other) or not self._by_file[other]]:
            raise Everything(f"{path} has changed, and {min(helpers)} may import it")
        self._compare_tests(before, now, path, importers)

    def _is_for_any_test(self, path: str) -> bool:
        is_loaded_unasked = posixpath.basename(path) in ("conftest.py", "__init__.py")
        return is_loaded_unasked or path in self._now.first_sites or path in self._imported - self._collected

    def _compare_tests(self, before: Outline, now: Outline, path: str, importers: Collection[str]) -> None:
        """A test function that is only added concerns just its namesakes, since it may override one."""
        names = {test.name for test in before.tests ^ now.tests}
        has_other_frame = before.frame != now.frame  # `LIMIT = 18` is `LIMIT = shop.LIMIT`, but not under a mutant.
        for file in (path, *importers):
            is_all = has_other_frame or (file != path and not before.tests <= now.tests)
            keys = self._by_file[file]
            self.change.touched.update(key for key in keys if is_all or function_name(key) in names)
        headings = [{(test.name, test.heading) for test in one.tests if test.heading} for one in (before, now)]
        self.change.alters_collection |= has_other_frame or headings[0] != headings[1]

    def _importers(self, path: str, paths: Iterable[str]) -> set[str]:
        """Find the files that may import this one, themselves or through each other."""
        others = {other for other in (self._imported | self._collected).intersection(paths) if other.endswith(".py")}
        texts, found = {other: self._text_of(other) for other in others - {path}}, [path]
        for file in found:  # The list grows meanwhile.
            stem = re.escape(posixpath.basename(file).removesuffix(".py"))
            mention = re.compile(rf"(import|from)\s[^\n]*\b{stem}\b|['\"][\w.]*\b{stem}['\"]".encode())
            found += [other for other, text in texts.items() if other not in found and mention.search(text)]
        return set(found[1:])

    def _users(self, uses: Callable[[Record], bool]) -> set[str]:
        fixtures = {key for key, record in self._old.fixtures.items() if uses(record)}
        return {
            key for key, record in self._old.tests.items() if uses(record) or not fixtures.isdisjoint(record.fixtures)
        }

    def compare_imports(self, state: Mapping[str, str], keys: Sequence[str]) -> None:
        """Take in what a new collection has shown: the state that it leaves, and its tests. Raises `Everything`."""
        old, known = self._old.state, set(self._keys)
        functions = {function_of(key) for key in (*keys, *known)}
        for name in changed_paths(old, state):
            found = STATE_NAME.match(name)
            file, path = (found["file"], found["path"].replace("=", ".").split(".")) if found else ("", [""])
            scopes = {"::".join([file, *path[:depth]]) for depth in (1, 2, 3)}
            if tested := scopes & functions:
                self.change.touched.update(key for key in known if function_of(key) in tested)
            elif file in self._now.first_sites:
                self._compare_source_name(name, path[0], is_new=f"{file}:={path[0]}" not in old)
            elif file in self._collected:
                self.change.touched.update(self._by_file[file])
            elif file in self._imported or not file.endswith(".py"):
                raise Everything(f"importing the tests leaves another {name.replace('=', '')}")
        kept = set(keys)
        if [key for key in keys if key in known] != [key for key in self._keys if key in kept]:
            self.change.must_run_all = True

    def compare_startup(self, before: Record, now: Record) -> None:
        """Take in which source a new collection has run. Both records have today's site numbers."""
        self.change.alters_imports |= not before.hits.items() <= now.hits.items()
        self.change.alters_collection |= before.hits != now.hits

    def _compare_source_name(self, name: str, variable: str, is_new: bool) -> None:
        if not is_new or variable.startswith("__") or hasattr(builtins, variable):
            raise Everything(f"importing the source leaves another {name.replace('=', '')}")
        self.change.must_run_all = True  # Only a test that goes through a module's names can notice a new one.


def renumbered(recording: Recording, before: Numbering, now: Numbering) -> Recording:
    """Give a recording with the sites as they are numbered now, and without those of code that has changed."""
    if before == now:
        return recording
    sites: defaultdict[str, list[int]] = defaultdict(list)
    for site, unit in reversed(list(enumerate(now.units))):
        sites[unit].append(site)
    numbers = [sites[unit].pop() if sites[unit] else None for unit in before.units]
    first_moved = next((site for site, number in enumerate(numbers) if site != number), len(numbers))

    def update(record: Record) -> Record:
        if max(record.site_numbers, default=0) < first_moved:
            return record
        hits = sorted((number, count) for site, count in record.hits.items() if (number := numbers[site]) is not None)
        moved, counts = array("I", (site for site, _ in hits)), array("Q", (count for _, count in hits))
        return replace(record, sites=moved.tobytes(), counts=counts.tobytes())

    tests = {key: update(record) for key, record in recording.tests.items()}
    fixtures = {key: update(record) for key, record in recording.fixtures.items()}
    return replace(
        recording, tests=tests, fixtures=fixtures, startup=update(recording.startup), ending=update(recording.ending)
    )
