"""`--since`: the mutations on changed lines, and those that a changed or deleted test used to catch."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from testmettle.model.baseline import function_name
from testmettle.model.errors import UserError
from testmettle.model.subjects import Mutation
from testmettle.model.wording import counted
from testmettle.mutation.text import differing_lines
from testmettle.project.base import Base, changed_lines
from testmettle.project.edited_tests import EditedTests, doctests_differ, edited_names
from testmettle.project.layout import read_code
from testmettle.run.cache.catchers import Catchers, edited_lines
from testmettle.run.cache.changes import BYSTANDERS
from testmettle.run.cache.snapshot import content_digest, digest_of
from testmettle.run.engine import Engine

IN_TEST_FOLDER = re.compile(r"(^|/)test[^/]*/")


@dataclass
class Since:
    engine: Engine
    base: Base
    is_shard: bool
    remarks: list[str] = field(default_factory=list)
    _changed: int = 0
    _guarded: int = 0

    def choose(self) -> dict[str, Any]:
        """Leaves only these mutations in the inventory. Returns facts about the choice."""
        engine, base, inventory = self.engine, self.base, self.engine.inventory
        files = engine.cache.files
        old = base.contents([path for path in base.blobs if path.endswith(".py")])
        lines = {
            path: changed_lines(old.get(base.renamed.get(path, path)) or b"", self._now(path))
            for path in inventory.paths
            if path in base.blobs and path in files
        }
        edited = self._edited_tests(old)
        catchers = self._catchers(old, edited) if edited else Catchers({}, inventory)
        guarded = catchers.subjects_guarded(edited.includes) if edited else set()
        engine.add_mutations(
            [
                one
                for one in inventory.subjects
                if one in guarded or not lines.get(one.path, set()).isdisjoint(range(one.first_line, one.last_line + 1))
            ]
        )
        changed = {one for one in inventory.mutations if not lines.get(one.subject.path, set()).isdisjoint(_lines(one))}
        inventory.mutations = [
            one for one in inventory.mutations if one in changed or ((key := catchers.of(one)) and edited.includes(key))
        ]
        self._changed, self._guarded = len(changed), len(inventory.mutations) - len(changed)
        return {"base": base.commit, "changed": self._changed, "guarded": self._guarded}

    def summary(self, revision: str) -> str:
        start = f"Since {revision} ({self.base.commit[:10]})"
        if not (self._changed or self._guarded):
            return f"{start} no line with a mutation has changed, nor a test that caught one. There is nothing to do."
        others = f", and {self._guarded:,} that a changed or deleted test used to catch" if self._guarded else ""
        return f"{start}: {counted(self._changed, 'mutation')} on changed lines{others}."

    def _now(self, path: str) -> bytes:
        with suppress(OSError):
            return (self.engine.source_folder / path).read_bytes()
        return b""

    def _edited_tests(self, old: dict[str, bytes | None]) -> EditedTests:
        base, modules, edited = self.base, self.engine.project.modules, EditedTests()
        moved = {before: after for after, before in base.renamed.items()}
        for path, blob in base.blobs.items():
            before, now = old.get(path) or b"", moved.get(path, path)
            if not path.endswith(".py"):
                if blob and self._may_be_tested(path):
                    self._add_users(edited, path)
            elif now in modules:
                if doctests_differ(before, self._now(now)) and self._runs_doctests():
                    edited.add(path, None)
            elif posixpath.basename(path) == "conftest.py":
                if path not in base.renamed and edited_names(before, self._now(now)) != frozenset():
                    edited.folders.add(path.removesuffix("conftest.py"))
            elif blob and (names := edited_names(before, self._now(now))) != frozenset():
                importers = self._naming(posixpath.basename(now).removesuffix(".py")) | ({now} & self._test_files())
                for file in importers | ({path} if b"test" in before.lower() else set()):
                    edited.add(base.renamed.get(file, file), names)
        if edited and self.engine.project.settings.test_command:  # It is all one test.
            edited.folders.add("")
        return edited

    def _test_files(self) -> set[str]:
        return {test.case.file for test in self.engine.baseline.tests}

    def _runs_doctests(self) -> bool:
        return not self._test_files().isdisjoint(self.engine.project.modules)

    def _may_be_tested(self, path: str) -> bool:
        return not BYSTANDERS.fullmatch(path) or bool(IN_TEST_FOLDER.search(path)) or self._had_examples(path)

    def _had_examples(self, path: str) -> bool:
        return path.endswith((".rst", ".txt", ".md")) and b">>> " in (self.base.contents([path])[path] or b"")

    def _add_users(self, edited: EditedTests, path: str) -> None:
        """Of a file that is no Python: it may hold doctests, or data that tests read."""
        baseline, test_files = self.engine.baseline, self._test_files()
        for test in baseline.tests:
            records = test.record, *(baseline.fixtures[key] for key in test.record.fixtures)
            if any(("data", path) in record.notes for record in records):
                edited.add(test.case.file, frozenset([function_name(test.case.key)]))
        if path in test_files or (path not in self.engine.cache.files and self._had_examples(path)):
            edited.add(path, None)
        if ("data", path) in baseline.startup.notes and path not in test_files:
            for file in self._naming(posixpath.basename(path)) or test_files:
                edited.add(file, None)

    def _naming(self, word: str) -> set[str]:
        """Find the test files that name a module or a file, themselves or through helpers that do."""
        recording, folder = self.engine.recording, self.engine.source_folder
        paths = {path for path in recording.noted("imports", "collects") if path.endswith(".py")}
        texts = {path: read_code(folder / path) for path in paths - self.engine.project.modules.keys()}
        found, words = set[str](), [word]
        while words:
            mention = re.compile(rb"\b%b\b" % re.escape(words.pop().encode()))
            new = {path for path, text in texts.items() if path not in found and mention.search(text)}
            found |= new
            words += [posixpath.basename(path).removesuffix(".py") for path in new]
        folders = tuple(path.removesuffix("conftest.py") for path in found if path.endswith("conftest.py"))
        return {file for file in self._test_files() if file in found or file.startswith(folders)}

    def _catchers(self, old: dict[str, bytes | None], edited: EditedTests) -> Catchers:
        """From a run of the base's very code, if the cache has one. Shards must agree, whatever their caches hold."""
        engine, cache = self.engine, self.engine.cache
        files = cache.files | {
            path: content_digest(content) if content is not None else "" for path, content in old.items()
        }
        whole = engine.code_version(files)
        tests = sorted((path, sorted(names or "*")) for path, names in edited.files.items())
        part = digest_of([whole, tests, sorted(edited.folders)])
        versions = [part] if self.is_shard else [whole, part]
        version = next((one for one in versions if one in cache.state.catchers_by_version), part)
        if (stored := cache.state.catchers_by_version.get(version)) is None:
            from testmettle.run.base_run import catchers_at_base

            try:
                stored = catchers_at_base(engine, self.base, edited)
            except UserError as error:
                self.remarks.append(f"What the changed tests used to catch is unknown. At the base: {error.problem}")
                return Catchers({}, engine.inventory)
        cache.keep_catchers(version, stored)
        moved = {after: stored[before] for after, before in self.base.renamed.items() if before in stored}
        return Catchers(stored | moved, engine.inventory)


def _lines(mutation: Mutation) -> range:
    """Give the lines that the edit changes."""
    old, new = edited_lines(mutation)
    same, differing, _ = differing_lines("\n".join(old), "\n".join(new))
    first = mutation.subject.first_line + mutation.subject.source.count("\n", 0, mutation.edit.offset) + same
    return range(first, first + max(len(differing), 1))
