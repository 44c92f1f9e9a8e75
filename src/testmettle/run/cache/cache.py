"""Loads the cache, has its baseline brought up to date, and saves it."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from enum import Flag
from pathlib import Path

import msgspec

from testmettle.project.layout import read_code
from testmettle.run.baseline import Recorder
from testmettle.run.cache.changes import Change, Comparison, Everything, acts_of, changed_paths, renumbered
from testmettle.run.cache.conditions import Conditions, maker
from testmettle.run.cache.listings import Listings
from testmettle.run.cache.snapshot import Digests, digest_of, our_outputs
from testmettle.run.cache.state import Ages, State, load_state, save_state
from testmettle.run.cache.updating import Update
from testmettle.run.inventory import Numbering
from testmettle.run.recording import Recording

# Enough for the logs of a day's runs, and for the bases of the branches that one person works on.
REMEMBERED_OUTPUTS, REMEMBERED_VERSIONS = 20, 4
LOGS = (".log", ".out", ".coverage")


class Use(Flag):
    NONE = 0
    READ = 1
    WRITE = 2


class Outdated(Exception):
    """What was taken from the cache does not fit the workers' copy, so the command must start again without it."""


class Cache:
    def __init__(
        self, root: Path, conditions: Conditions, modules: Mapping[str, str], unwanted: Collection[Path], use: Use
    ) -> None:
        self._root, self._unwanted = root, unwanted
        self.conditions, self.state, self.use = conditions, load_state(root), use
        self._digests = Digests(self.state.stamps)
        made_by = maker(self._digests), conditions.digest()
        self.why_not_used = ""  # In words that follow "because".
        if Use.READ in use and self.state.recording and (self.state.maker, self.state.conditions) != made_by:
            what = "mettle" if self.state.maker != made_by[0] else "Python, an installed package or a setting"
            self.why_not_used = f"{what} has changed"
        self.is_blank = Use.READ not in use or (self.state.maker, self.state.conditions) != made_by
        if self.is_blank:
            self.state = State(*made_by)
        self.files = self._scan(unwanted)
        self.listings = Listings(self.state.listings, self.files, modules)
        self._is_steady = True  # The copy has the files that were scanned.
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
        self._is_steady = all(path.endswith(LOGS) for path in changed_paths(self.files, now))
        if not (self._is_steady or self.is_blank):
            raise Outdated

    def recording(self, numbering: Numbering, recorder: Callable[[bool], Recorder]) -> Recording:
        """Give a recording of the project as it is. `recorder` is told whether all tests are to run."""
        old, change = self.state.recording, None
        try:
            comparison = self._compare(old, numbering) if old else None
        except Everything as everything:
            comparison, self.why_not_used = None, str(everything)
        if not (old and comparison):
            recording = recorder(True).record()
        else:
            change = comparison.change
            recording = renumbered(self._moved_in(old), Numbering(self.state.first_sites, self.state.units), numbering)
            if change.touched or change.must_collect or old.left_out:
                update = Update(recording, comparison, recorder(False))
                recording = update.recording()
                change, self.why_not_used = None if update.reason else change, update.reason
        self._commit(recording, numbering, change)
        return recording

    def _compare(self, old: Recording, numbering: Numbering) -> Comparison:
        """Raises `Everything`."""
        state, conditions = self.state, self.conditions
        if changed := changed_paths(state.variables, self._variables(state.variables, state.reads_all_variables)):
            raise Everything(f"the variable {changed[0]} has changed, and the tests may read it")
        for name, digest in state.outside.items():
            if self._digests.of(conditions.real(name)) != digest:
                raise Everything(f"{conditions.real(name)} has changed, and the tests read it")
        if (old.is_blind or conditions.has_command) and (changed := changed_paths(state.files, self.files)):
            raise Everything(f"{changed[0]} has changed, and it is not known which tests use it")
        before = Numbering(state.first_sites, state.units)
        comparison = Comparison(old, before, numbering, lambda path: read_code(self._root / path))
        comparison.compare_files(state.files, self.files, state.acts, state.outputs)
        return comparison

    def _variables(self, named: Collection[str], reads_all: bool) -> dict[str, str]:
        return self.conditions.variables(named, reads_all)

    def _moved_in(self, old: Recording) -> Recording:
        """A parameter's id may hold the path of the checkout that the cache came from."""
        if self.state.root == str(self._root):
            return old
        return replace(
            old, cases=[replace(one, id=one.id.replace(self.state.root, str(self._root))) for one in old.cases]
        )

    def _commit(self, recording: Recording, numbering: Numbering, change: Change | None) -> None:
        """Begin a generation, in which the touched tests are young. Without a change, all are."""
        state = self.state
        if recording is state.recording and state.files == self.files:
            state.files = self.files
            return
        ages, now = state.ages, state.ages.now + 1
        if change is None:
            state.ages = Ages(now, now, tests=dict.fromkeys(recording.tests, 0))
            state.verdicts, state.flaky, state.unvetted = {}, [], []
        else:
            ages.tests_gone = now if ages.tests.keys() - recording.tests.keys() else ages.tests_gone
            ages.tests = {key: now if key in change.touched else ages.tests.get(key, 0) for key in recording.tests}
            ages.code = now if change.alters_code else ages.code
            ages.imports = now if change.alters_imports else ages.imports
            ages.now = now
            state.flaky = [key for key in state.flaky if ages.tests.get(key, now) < now]
        if change is None or recording.startup is not (state.recording and state.recording.startup):
            self._note_surroundings(recording)
        changed = set(changed_paths(state.files, self.files))
        state.acts = {
            path: state.acts[path]
            if path in state.acts and path not in changed
            else acts_of(read_code(self._root / path))
            for path in recording.startup.noted("collects", "skips")
            if path.endswith(".py")
        }
        state.root, state.files, state.recording = str(self._root), self.files, recording
        state.first_sites, state.units = numbering.first_sites, numbering.units
        for kept in (state.listings, state.verdicts, state.catchers):
            for path in kept.keys() - self.files.keys():
                del kept[path]
        self._has_news = True

    def _note_surroundings(self, recording: Recording) -> None:
        state, conditions = self.state, self.conditions
        written = recording.noted("claim", "made")
        named = recording.noted("variable")
        # Nothing shows which variables another program reads.
        state.reads_all_variables = recording.is_blind or bool(recording.noted("program")) or "" in named
        state.variables = self._variables(named - {""}, state.reads_all_variables)
        read = {path for path in recording.noted("outside") if written.isdisjoint((path, os.path.dirname(path)))}
        read -= set(map(os.path.dirname, written))
        state.outside = {conditions.portable(path): self._digests.of(path) for path in read}

    @property
    def fingerprint(self) -> str:
        """Of what an unfinished run rests on. It may be carried on in another shell, so only named variables count."""
        state = self.state
        variables = self._variables(state.recording.noted("variable") - {""} if state.recording else (), False)
        code = sorted(item for item in self.files.items() if not item[0].endswith(LOGS))
        return digest_of(
            [state.maker, state.conditions, state.plugins, variables, sorted(state.outside.values()), code]
        )

    def keep_catchers(self, version: str, catchers: dict[str, msgspec.Raw]) -> None:
        kept = [item for item in self.state.catchers_by_version.items() if item[0] != version]
        self.state.catchers_by_version = dict([*kept, (version, dict(catchers))][-REMEMBERED_VERSIONS:])
        self._has_news = True

    def save(self, has_news: bool = False) -> None:
        if Use.WRITE not in self.use:
            return
        has_news = self.listings.store() or has_news or self._has_news or self.state.stamps != self._digests.stamps
        if has_news and self._is_steady and self.state.recording and self.state.files is self.files:
            self.state.stamps, self._has_news = dict(self._digests.stamps), False
            save_state(self._root, self.state)
