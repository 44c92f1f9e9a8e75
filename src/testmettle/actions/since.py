"""`--since`: the mutations on changed lines, and those that a changed or deleted test used to catch."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from testmettle.actions.preparing import Copied
from testmettle.engine.cache.catchers import Catchers
from testmettle.engine.cache.changes import BYSTANDERS
from testmettle.engine.cache.snapshot import content_digest, digest_of
from testmettle.engine.survey import file_of, name_of
from testmettle.model.errors import UserError
from testmettle.model.subjects import Mutation
from testmettle.mutation.text import differing_lines
from testmettle.project.base import Base, changed_lines
from testmettle.project.edited_tests import EditedTests, doctests_differ, edited_names

IN_TEST_FOLDER = re.compile(r"(^|/)test[^/]*/")


@dataclass
class Since:
    copies: Copied
    base: Base
    is_shard: bool
    remarks: list[str] = field(default_factory=list)

    def choose(self) -> dict[str, Any]:
        """Leaves only these mutations in the inventory. Returns facts about the choice."""
        copies, base, inventory = self.copies, self.base, self.copies.inventory
        files = copies.memory.files
        old = base.contents([path for path in base.blobs if path.endswith(".py")])
        lines = {
            path: changed_lines(old.get(base.renamed.get(path, path)) or b"", self._now(path))
            for path in inventory.paths
            if path in base.blobs and path in files
        }
        edited = self._edited_tests(old)
        catchers = self._catchers(old, edited) if edited else Catchers({}, inventory)
        guarded = catchers.subjects_guarded(edited.includes) if edited else set()
        copies.add_mutations(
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
        return {"base": base.commit, "changed": len(changed), "guarded": len(inventory.mutations) - len(changed)}

    def _now(self, path: str) -> bytes:
        with suppress(OSError):
            return (self.copies.source_folder / path).read_bytes()
        return b""

    def _edited_tests(self, old: dict[str, bytes | None]) -> EditedTests:
        base, modules, edited = self.base, self.copies.project.modules, EditedTests()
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
                self.copies.survey()
                importers = self.copies.memory.importers(now) & self._test_files()
                for file in importers | ({path} if b"test" in before.lower() else set()):
                    edited.add(base.renamed.get(file, file), names)
        if edited and self.copies.project.settings.test_command:  # It is all one test.
            edited.folders.add("")
        return edited

    def _test_files(self) -> set[str]:
        return {file_of(test.file) for test in self.copies.survey().tests}

    def _runs_doctests(self) -> bool:
        return not self._test_files().isdisjoint(self.copies.project.modules)

    def _may_be_tested(self, path: str) -> bool:
        return not BYSTANDERS.fullmatch(path) or bool(IN_TEST_FOLDER.search(path)) or self._had_examples(path)

    def _had_examples(self, path: str) -> bool:
        return path.endswith((".rst", ".txt", ".md")) and b">>> " in (self.base.contents([path])[path] or b"")

    def _add_users(self, edited: EditedTests, path: str) -> None:
        """Of a file that is no Python: it may hold doctests, or data that tests read."""
        survey, test_files = self.copies.survey(), self._test_files()
        for test in (survey.tests[place] for place in survey.users.get(("data", path), ())):
            edited.add(file_of(test.file), frozenset([name_of(test.key)]))
        if path in test_files or (path not in self.copies.memory.files and self._had_examples(path)):
            edited.add(path, None)
        for file in test_files & self.copies.memory.readers_at_import(path):
            edited.add(file, None)

    def _catchers(self, old: dict[str, bytes | None], edited: EditedTests) -> Catchers:
        """From a run of the base's very code, if the cache has one. Shards must agree, whatever their caches hold."""
        copies, memory = self.copies, self.copies.memory
        files = memory.files | {
            path: content_digest(content) if content is not None else "" for path, content in old.items()
        }
        whole = copies.code_version(files)
        tests = sorted((path, sorted(names or "*")) for path, names in edited.files.items())
        part = digest_of([whole, tests, sorted(edited.folders)])
        versions = [part] if self.is_shard else [whole, part]
        version = next((one for one in versions if one in memory.state.catchers_by_version), part)
        if (stored := memory.state.catchers_by_version.get(version)) is None:
            from testmettle.actions.base_run import catchers_at_base

            try:
                stored = catchers_at_base(copies, self.base, edited)
            except UserError as error:
                self.remarks.append(f"What the changed tests used to catch is unknown. At the base: {error.problem}")
                return Catchers({}, copies.inventory)
        memory.keep_catchers(version, stored)
        moved = {after: stored[before] for after, before in self.base.renamed.items() if before in stored}
        return Catchers(stored | moved, copies.inventory)


def _lines(mutation: Mutation) -> range:
    """Those that the edit changes."""
    same, old, _ = differing_lines(mutation.subject.source, mutation.source)
    first = mutation.subject.first_line + same
    return range(first, first + max(len(old), 1))
