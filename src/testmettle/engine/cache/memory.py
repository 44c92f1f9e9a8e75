"""Loads the cache, brings its survey up to date with as few tests as will do, and saves it."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Flag
from functools import cached_property
from pathlib import Path

import msgspec

from testmettle.engine.cache.changes import Change, Comparison, Everything, Version, changed_paths, naming
from testmettle.engine.cache.conditions import Conditions, maker
from testmettle.engine.cache.imports import Imports
from testmettle.engine.cache.listings import Listings
from testmettle.engine.cache.merging import Incomplete, renumbered, with_companions
from testmettle.engine.cache.resurveying import differing_tests, require_same_imports, resurvey, survey_from
from testmettle.engine.cache.snapshot import Digests, digest_of, our_outputs
from testmettle.engine.cache.state import Ages, State, load_state, save_state
from testmettle.engine.survey import Survey, Surveyed, file_of, notes, of_kind
from testmettle.engine.surveying import Surveyor
from testmettle.engine.workers import Worker, share_out
from testmettle.worker.outlines import Outline

REMEMBERED_OUTPUTS, REMEMBERED_VERSIONS = 20, 4
LOGS = (".log", ".out", ".coverage")


class Use(Flag):
    NONE = 0
    READ = 1
    WRITE = 2


class Outdated(Exception):
    """What was taken from the cache does not fit the workers' copy, so the command must start again without it."""


class Memory:
    def __init__(
        self,
        root: Path,
        conditions: Conditions,
        modules: dict[str, str],
        unwanted: Collection[Path],
        workers: Callable[[], Sequence[Worker]],
        use: Use,
    ) -> None:
        """`workers` starts them."""
        self._root, self._modules, self._unwanted, self._workers = root, modules, unwanted, workers
        self.conditions, self.state, self.use = conditions, load_state(root), use
        self._digests = Digests(self.state.stamps)
        made_by = maker(self._digests), conditions.digest()
        self.is_blank = Use.READ not in use or (self.state.maker, self.state.conditions) != made_by
        if self.is_blank:
            self.state = State(*made_by)
        self.files = self._scan(unwanted)
        self.outlines = {path: one for path, one in self.state.outlines.items() if self._is_unchanged(path)}
        self.listings = Listings(self.state, self.files, modules, self._frame)
        self.is_steady = True  # The copy has the files that were scanned.
        self.is_whole = False  # This run surveyed every test.
        self._has_news = False

    def note_plugins(self, fingerprint: str) -> None:
        """Raises `Outdated`."""
        if fingerprint != self.state.plugins and not self.is_blank:
            raise Outdated
        self.state.plugins = fingerprint

    def _scan(self, unwanted: Collection[Path]) -> dict[str, str]:
        files = self._digests.of_project(self._root, unwanted)
        outputs = our_outputs(self._root, files)
        self.state.outputs = list(dict.fromkeys([*outputs, *self.state.outputs]))[:REMEMBERED_OUTPUTS]
        return {name: digest for name, digest in files.items() if name not in outputs}

    def check_copy(self, scratch: Path) -> None:
        """A file that was saved between the scan and the copy would put verdicts under the wrong digest."""
        now = self._scan([*self._unwanted, scratch])
        self.is_steady = all(path.endswith(LOGS) for path in changed_paths(self.files, now))
        if not (self.is_steady or self.is_blank):
            raise Outdated

    def _is_unchanged(self, path: str) -> bool:
        return self.state.files.get(path) == self.files.get(path)

    def _frame(self, path: str) -> str:
        self.outline([path], [path])
        return self.outlines[path].frame if path in self.outlines else self.files.get(path, "")

    def outline(self, paths: Iterable[str], probed: Collection[str]) -> None:
        def ask(worker: Worker, path: str) -> Outline | None:
            return msgspec.convert(worker.ask("outline", path=path, is_probed=path in probed), Outline | None)

        due = [
            path
            for path in dict.fromkeys(paths)
            if path.endswith(".py") and path in self.files
            if path not in self.outlines or bool(self.outlines[path].site_count) != (path in probed)
        ]
        for path, outline in zip(due, share_out(self._workers(), due, ask) if due else [], strict=True):
            vars(self).pop("_imports", None)
            self.outlines.pop(path, None)
            self.outlines.update({path: outline} if outline else {})

    def survey(self, wanted: Sequence[str], jobs: int, surveyor: Callable[[Sequence[str], bool], Surveyor]) -> Survey:
        """`wanted` are the files that need probes. Those that had them keep them, so that one survey serves all."""
        state, old = self.state, self.state.surveyed
        changed = changed_paths(state.files, self.files)
        kept = [path for path in (old.probed if old else ()) if path in self._modules]
        self.outline([*kept, *wanted, *(changed if old else ())], {*kept, *wanted})
        probed = [path for path in dict.fromkeys([*kept, *wanted]) if path in self.outlines or path in wanted]
        before, change = None, None
        if old and self._surroundings_hold():
            self._move_in(old)
            before = survey_from(old, state.outlines)
            with suppress(Everything):
                change = self._change(old, before, probed, changed)

        surveyed = None
        is_known = bool(old) and all(path not in state.files for path in set(probed) - set(kept))
        if old and before and change and is_known and old.is_settled and old.jobs >= min(jobs, 2):
            if probed == old.probed and not (change.touched or change.collect or any(map(_is_code, changed))):
                self._commit(old, before, before, change)
                return before
            with suppress(Incomplete):
                surveyed = resurvey(
                    old,
                    before,
                    change,
                    probed,
                    state.outlines,
                    self.outlines,
                    self._imports,
                    lambda: surveyor(probed, False),
                )
        if not surveyed:
            surveyed, self.is_whole = surveyor(probed, True).everything(), True
        records = surveyed.forward.records
        self.outline([*notes(records, "imports"), *notes(records, "loose")], set(probed))
        survey = survey_from(surveyed, self.outlines)
        if old and before and change:
            earlier = renumbered(old.forward, probed, state.outlines, self.outlines) if self.is_whole else None
            try:
                change.exposed |= differing_tests(earlier, before, surveyed, survey, change, self.outlines)
                require_same_imports(before, state.outlines, survey, self.outlines)
            except Everything:
                change = None
        self._note_surroundings(surveyed)
        self._commit(surveyed, before, survey, change)
        return survey

    def _change(self, old: Surveyed, before: Survey, probed: Sequence[str], changed: Sequence[str]) -> Change:
        state = self.state
        if not changed:
            return Change()
        if old.is_blind or self.conditions.has_command:
            raise Everything
        if any(
            (path in old.probed) != (path in probed)
            for path in changed
            if path in state.outlines and path in self.files
        ):
            raise Everything
        versions = Version(state.files, state.outlines), Version(self.files, self.outlines)
        return Comparison(*versions, old.forward, before, self._modules).change(state.outputs)

    def _surroundings_hold(self) -> bool:
        state, conditions = self.state, self.conditions
        return conditions.environment(state.variables) == state.environment and all(
            self._digests.of(conditions.real(name)) == digest for name, digest in state.outside.items()
        )

    def _note_surroundings(self, surveyed: Surveyed) -> None:
        state, conditions = self.state, self.conditions
        records = [*surveyed.forward.records, *surveyed.backward.records]
        written = {*notes(records, "claim"), *notes(records, "made")}
        variables = {*notes(records, "variable"), *(name for one in self.outlines.values() for name in one.environment)}
        if surveyed.is_blind or any(True for kind in ("program", "foreign") for _ in notes(records, kind)):
            variables.add("")
        read = {path for path in notes(records, "outside") if written.isdisjoint((path, os.path.dirname(path)))}
        read -= set(map(os.path.dirname, written))
        outside = {conditions.portable(path): self._digests.of(path) for path in read}
        state.outside = outside if self.is_whole else state.outside | outside
        state.variables = sorted(variables if self.is_whole else variables.union(state.variables))
        state.environment = conditions.environment(state.variables)
        for run in (surveyed.forward, surveyed.backward):
            for record in run.records:  # Their paths are this machine's.
                record.notes[:] = [note for note in record.notes if note[0] not in ("outside", "variable", "twin")]

    def _move_in(self, old: Surveyed) -> None:
        """A parameter's id may hold the path of the checkout that the cache came from."""
        if self.state.root != str(self._root):
            for place, record in enumerate(old.forward.records):
                if self.state.root in record.id:
                    moved = record.id.replace(self.state.root, str(self._root))
                    old.forward.records[place] = replace(record, id=moved)

    def _commit(self, surveyed: Surveyed, before: Survey | None, survey: Survey, change: Change | None) -> None:
        state, now = self.state, self.state.ages.now + 1
        is_new = surveyed is not state.surveyed or state.files != self.files
        if not (before and change):
            state.ages = Ages(now, now)
            state.verdicts, state.suspects, state.unvetted = {}, {}, []
        elif is_new:
            ages, known = state.ages, {test.key for test in before.tests}
            stale = {before.tests[place].key for place in change.touched | change.exposed}
            keys = (test.key for test in survey.tests)
            ages.tests = {key: now if key in stale or key not in known else ages.tests.get(key, 0) for key in keys}
            ages.collection = now if change.alters_collection else ages.collection
            ages.imports = now if change.alters_imports else ages.imports
            ages.functions |= dict.fromkeys(change.functions, now)
            state.suspects = {key: reason for key, reason in state.suspects.items() if ages.tests.get(key, now) < now}
            ages.now = now
        state.root, state.files, state.outlines, state.surveyed = str(self._root), self.files, self.outlines, surveyed
        for kept in (state.listings, state.verdicts, state.catchers):
            for path in kept.keys() - self.files.keys():
                del kept[path]
        self._has_news |= is_new

    @cached_property
    def _imports(self) -> Imports:
        return Imports(self.outlines.items(), self.files)

    def companions(self, files: Collection[str]) -> set[str]:
        assert self.state.surveyed
        return with_companions(set(map(file_of, files)), self.state.surveyed.forward, self.outlines, self._imports)

    def importers(self, path: str) -> set[str]:
        return self._imports.importers([path])

    def readers_at_import(self, path: str) -> set[str]:
        """The files that may be the ones to read this one while tests are collected."""
        assert self.state.surveyed
        if path not in notes(of_kind(self.state.surveyed.forward, "outside"), "data"):
            return set()
        return self._imports.importers(naming(self.outlines, os.path.basename(path)) or self.outlines)

    @property
    def knows_needs(self) -> bool:
        return bool(self.state.surveyed and self.state.surveyed.needs is not None)

    def keep_needs(self, survey: Survey) -> None:
        assert self.state.surveyed
        keys = [test.key for test in survey.tests]
        needs = {keys[test]: [keys[other] for other in survey.needs.get(test, ())] for test in survey.fail_reversed}
        self.state.surveyed.needs, self._has_news = {key: others for key, others in needs.items() if others}, True

    @property
    def fingerprint(self) -> str:
        """Of what an unfinished run rests on. It may be carried on in another shell, so only named variables count."""
        state, environment = self.state, self.conditions.environment(set(self.state.variables) - {""})
        code = sorted(item for item in self.files.items() if not item[0].endswith(LOGS))
        return digest_of(
            [state.maker, state.conditions, state.plugins, environment, sorted(state.outside.values()), code]
        )

    def keep_catchers(self, version: str, catchers: dict[str, msgspec.Raw]) -> None:
        kept = [item for item in self.state.catchers_by_version.items() if item[0] != version]
        self.state.catchers_by_version = dict([*kept, (version, dict(catchers))][-REMEMBERED_VERSIONS:])
        self._has_news = True

    def save(self, has_news: bool = False) -> None:
        if Use.WRITE not in self.use:
            return
        has_news = self.listings.store() or has_news or self._has_news or self.state.stamps != self._digests.stamps
        if has_news and self.is_steady and self.state.surveyed and self.state.files is self.files:
            self.state.stamps, self._has_news = dict(self._digests.stamps), False
            save_state(self._root, self.state)


def _is_code(path: str) -> bool:
    return path.endswith(".py")
