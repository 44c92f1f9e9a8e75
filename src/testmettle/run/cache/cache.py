"""Loads the cache, has its baseline brought up to date, and saves it."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from enum import Flag
from pathlib import Path

import msgspec

from testmettle.model.wording import counted
from testmettle.project.layout import read_code
from testmettle.run.baseline import Recorder, SuiteRun
from testmettle.run.cache.changes import Change, Comparison, Everything, changed_paths, renumbered
from testmettle.run.cache.conditions import Conditions, maker
from testmettle.run.cache.listings import Listings
from testmettle.run.cache.outlines import outline_of
from testmettle.run.cache.snapshot import Digests, digest_of, our_outputs
from testmettle.run.cache.state import Ages, State, load_state, save_state, state_path
from testmettle.run.cache.updating import Update
from testmettle.run.inventory import Numbering
from testmettle.run.recording import Recording, cut_short

# Enough for the logs of a day's runs, and for the bases of the branches that one person works on.
REMEMBERED_OUTPUTS, REMEMBERED_VERSIONS = 20, 4
LOGS = (".log", ".out", ".coverage")
UNREADABLE = "it is damaged, or another version of mettle wrote it"


class Use(Flag):
    NONE = 0
    READ = 1
    WRITE = 2


class Outdated(Exception):
    """The cache does not fit the workers' copy, so the command must start again without it. The message says why."""


class Unsteady(Outdated):
    """A file was saved at the wrong moment, so the cache may well fit at a second try."""


class Cache:
    def __init__(
        self, root: Path, conditions: Conditions, modules: Mapping[str, str], unwanted: Collection[Path], use: Use
    ) -> None:
        self._root, self._unwanted = root, unwanted
        self.conditions, self.state, self.use = conditions, load_state(root), use
        self._digests = Digests(self.state.stamps)
        now = {"the version of mettle": maker(self._digests), **conditions.digests()}
        differing = [name for name in now if now[name] != self.state.conditions.get(name)]
        self.why_not_used = ""  # In words that follow "because".
        if Use.READ in use and differing and os.path.exists(state_path(root)):
            is_readable = bool(self.state.conditions)
            self.why_not_used = f"{differing[0]} has changed" if is_readable else UNREADABLE
        self.is_blank = Use.READ not in use or bool(differing)
        if self.is_blank:
            self.state = State(now)
        self.files = self._scan(unwanted)
        self.listings = Listings(self.state.listings, self.files, modules)
        self._is_steady = True  # The copy has the files that were scanned.
        self._has_news = False
        self.recorder: Recorder | None = None  # Once unmutated tests have had to run.
        self.is_recorded = False
        self._as_far_as: Callable[[SuiteRun], Recording] | None = None  # If a part of that run is worth keeping.

    def note_plugins(self, fingerprint: str) -> None:
        """Raises `Outdated`."""
        if fingerprint != self.state.plugins and not self.is_blank:
            raise Outdated("a plugin of mettle has changed")
        self.state.plugins = fingerprint

    def _scan(self, unwanted: Collection[Path]) -> dict[str, str]:
        files = self._digests.of_project(self._root, unwanted)
        outputs = our_outputs(self._root, files)
        self.state.outputs = list(dict.fromkeys([*outputs, *self.state.outputs]))[:REMEMBERED_OUTPUTS]
        return {name: digest for name, digest in files.items() if name not in outputs}

    def check_copy(self, scratch: Path) -> None:
        """A file that was saved between the scan and the copy would put verdicts under the wrong digest."""
        now = self._scan([*self._unwanted, scratch])
        saved = [path for path in changed_paths(self.files, now) if not path.endswith(LOGS)]
        self._is_steady = not saved
        if saved and not self.is_blank:
            raise Unsteady(f"{saved[0]} was saved while the run began")

    def recording(self, numbering: Numbering, recorder: Callable[[bool], Recorder]) -> Recording:
        """Give a recording of the project as it is. `recorder` is told whether all tests are to run."""
        old, change = self.state.recording, None
        try:
            comparison = self._compare(old, numbering) if old else None
        except Everything as everything:
            comparison, self.why_not_used = None, str(everything)
        if not (old and comparison):
            self.recorder, self._as_far_as = recorder(True), SuiteRun.recording
            recording = self.recorder.record()
        else:
            change = comparison.change
            recording = renumbered(self._moved_in(old), Numbering(self.state.first_sites, self.state.units), numbering)
            if change.touched or change.must_collect or old.left_out or old.unfinished:
                self.recorder = recorder(bool(old.unfinished))
                if old.unfinished:
                    self.recorder.progress.announce(
                        f"Carrying on after the {counted(len(old.tests), 'test')} that have run."
                    )
                update = Update(recording, comparison, self.recorder)
                self._as_far_as = update.as_far_as if old.unfinished else None
                recording = update.recording()
                change = None if update.reason or old.unfinished else change
        self._commit(recording, numbering, change)
        self.is_recorded = True
        return recording

    def keep_unfinished(self, run: SuiteRun, numbering: Numbering) -> bool:
        """Save a baseline as far as it has got, for the next run to finish. Says whether there will be such a one."""
        assert self.recorder
        # Such a suite is run twice over to compare, and one that fails is run until the cause is known.
        if not (self._as_far_as and run.tests) or run.failures or self.recorder.reads_xdist_variables:
            return False
        self._commit(cut_short(self._as_far_as(run)), numbering, None)
        self.save()
        return Use.WRITE in self.use and self._is_steady

    def _compare(self, old: Recording, numbering: Numbering) -> Comparison:
        """Raises `Everything`."""
        state, conditions = self.state, self.conditions
        for name, digest in state.outside.items():
            if self._digests.of(conditions.real(name)) != digest:
                raise Everything(f"{conditions.real(name)} has changed, and the tests read it")
        if (old.is_blind or conditions.has_command) and (changed := changed_paths(state.files, self.files)):
            raise Everything(f"{changed[0]} has changed, and it is not known which tests use it")
        before = Numbering(state.first_sites, state.units, state.headings)
        comparison = Comparison(old, before, numbering, lambda path: read_code(self._root / path))
        named = old.noted("variable") - {""}
        comparison.compare_variables(
            changed_paths(state.variables, conditions.variables(named, state.reads_all_variables))
        )
        comparison.compare_files(state.files, self.files, state.outlines, state.outputs)
        if old.unfinished and comparison.change != Change():
            raise Everything("something has changed since the budget cut the last run short")
        return comparison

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
            ages.collection = now if change.alters_imports or change.alters_collection else ages.collection
            ages.now = now
            state.flaky = [key for key in state.flaky if ages.tests.get(key, now) < now]
        if change is None or recording.startup is not (state.recording and state.recording.startup):
            self._note_surroundings(recording)
        changed = set(changed_paths(state.files, self.files))
        state.outlines = {
            path: state.outlines[path]
            if path in state.outlines and path not in changed
            else outline_of(read_code(self._root / path))
            for path in recording.startup.noted("collects", "skips")
            if path.endswith(".py")
        }
        state.root, state.files, state.recording = str(self._root), self.files, recording
        state.first_sites, state.units, state.headings = numbering.first_sites, numbering.units, numbering.headings
        for kept in (state.listings, state.verdicts, state.catchers):
            for path in kept.keys() - self.files.keys():
                del kept[path]
        self._has_news = True

    def _note_surroundings(self, recording: Recording) -> None:
        state, conditions = self.state, self.conditions
        written = recording.noted("claim", "made")
        named = recording.noted("variable")
        state.reads_all_variables = recording.is_blind or "" in named or bool(recording.noted("program", "environment"))
        state.variables = conditions.variables(named - {""}, state.reads_all_variables)
        read = {path for path in recording.noted("outside") if written.isdisjoint((path, os.path.dirname(path)))}
        read -= set(map(os.path.dirname, written))
        state.outside = {conditions.portable(path): self._digests.of(path) for path in read}

    @property
    def fingerprint(self) -> str:
        """Of what an unfinished run rests on. It may be carried on in another shell, so only named variables count."""
        state = self.state
        named = state.recording.noted("variable") - {""} if state.recording else ()
        variables = self.conditions.variables(named, reads_all=False)
        code = sorted(item for item in self.files.items() if not item[0].endswith(LOGS))
        return digest_of([state.conditions, state.plugins, variables, sorted(state.outside.values()), code])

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
