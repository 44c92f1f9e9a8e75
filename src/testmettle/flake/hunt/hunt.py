"""`mettle flake hunt`: the engine hunts, and the history keeps what it finds."""

import hashlib
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from testmettle.flake.hunt.changed import changed_tests
from testmettle.flake.hunt.findings import conditions_of, finding_of, runs_to_see_it
from testmettle.flake.hunt.provoking import Hunt
from testmettle.flake.hunt.runs import Runner
from testmettle.flake.hunt.suite import HASH_SEED, TIMEZONE
from testmettle.model.errors import CannotJudge, UserError
from testmettle.model.findings import Finding, Hunted
from testmettle.pool.interpreter import choose_python
from testmettle.pool.pool import Pool, hash_seed, open_pool, usable_cores
from testmettle.pool.workers import Closed
from testmettle.project.arguments import from_root
from testmettle.project.base import Base, find_base
from testmettle.project.root import find_root
from testmettle.project.settings import Settings, load_settings
from testmettle.results.files import results_path

if TYPE_CHECKING:
    from testmettle.flake.workspace import Workspace

_CODE = ("*.py", "*.ini", "*.cfg", "pyproject.toml")


@dataclass(frozen=True)
class Wanted:
    """What to hunt, and how hard. Without names or a revision, it is the whole suite."""

    names: Sequence[str] = ()
    since: str | None = None
    rounds: int | None = None
    budget: float | None = None  # Seconds.


def hunt(
    cwd: Path,
    wanted: Wanted,
    db: str | None,
    tell: Callable[[str], None],
    pytest_args: Sequence[str] = (),
    **flags: Any,
) -> Hunted:
    root = find_root(cwd)
    settings = load_settings(root)
    arguments = (*settings.pytest_args, *from_root(pytest_args, cwd.resolve(), root))
    given = {name: value for name, value in flags.items() if value is not None}
    settings = msgspec.structs.replace(settings, **given, pytest_args=arguments, test_command=())
    base = None if wanted.since is None else find_base(root, wanted.since)
    python = choose_python(root, settings.python, needs_pytest=True).path
    with (
        open_pool(root, python, settings.jobs or usable_cores()) as pool,
        _stopping(pool, wanted.budget),
        ThreadPoolExecutor(1) as opener,
    ):
        original = pool.copy_project(settings, [results_path(root, settings)])
        pool.open(original.project, {}, settings)
        # While the workers collect: the database's libraries take as long to load.
        opening = opener.submit(_open_history, root, settings, db)
        runner = Runner(pool.workers, settings.isolation != "process", settings.timeout)
        workspace, earlier = opening.result()
        watched = changed_tests(base, runner.suite) if base else None
        if wanted.names:
            watched = runner.suite.named(from_root(wanted.names, cwd.resolve(), root), partial(_ids_of, workspace))
        case = _Case(runner, watched, base, settings, tell)
        code = _Code(original.project, pool)
        cleared, is_complete, is_out_of_time = list[Finding](), True, False
        try:
            cleared = case.replay(earlier, knows_all_tests=watched is None and not pytest_args)
            case.provoke(wanted.rounds)
        except KeyboardInterrupt:
            is_complete = False
        except Closed:
            is_out_of_time = True
        hunted = case.result(_short_name(python, root), is_complete, is_out_of_time)
        doubted = {*hunted.failing, *hunted.unexplained}
        lapsed = [one for one in cleared if is_complete and one.test not in doubted and one.code != code.of(one.test)]
        found = [replace(one, found_at=time.time(), code=code.of(one.test)) for one in hunted.findings]
        mask = workspace.secrets.mask
        found = [replace(one, message=mask(one.message), command=mask(one.command)) for one in found]
        _store(workspace, found, lapsed)
    renewed = {(one.test, one.cause) for one in found}
    return replace(
        hunted,
        findings=found,
        failing={test: mask(message) for test, message in hunted.failing.items()},
        lapsed=[one for one in lapsed if (one.test, one.cause) not in renewed],
        kept=[one for one in cleared if one not in lapsed and (one.test, one.cause) not in renewed],
    )


@contextmanager
def _stopping(pool: Pool, budget: float | None) -> Iterator[None]:
    """Close the workers when the budget ends. Whoever waits for one then gets `Closed`."""
    timer = threading.Timer(budget or 0, pool.stop)
    if budget:
        timer.start()
    try:
        yield
    except Closed as closed:
        raise CannotJudge(
            "The budget ran out before the tests were collected.", "Give `--budget` more time."
        ) from closed
    finally:
        timer.cancel()


class _Case:
    def __init__(
        self,
        runner: Runner,
        watched: list[int] | None,
        base: Base | None,
        settings: Settings,
        tell: Callable[[str], None],
    ) -> None:
        self._runner, self._base, self._tell = runner, base, tell
        self._watched = list(range(len(runner.suite.tests))) if watched is None else watched
        self._is_whole = watched is None
        self._usual = {HASH_SEED: hash_seed()} | {name: settings.env[name] for name in settings.env.keys() & {TIMEZONE}}
        self.hunt = Hunt(runner, self._watched, hash_seed(), settings.env.keys(), tell)

    def replay(self, earlier: Sequence[Finding], knows_all_tests: bool) -> list[Finding]:
        """The earlier findings that no longer show, or whose test is gone."""
        suite, cleared = self._runner.suite, []
        places = {suite.tests[place].id: place for place in self._watched}
        for finding in earlier:
            if finding.test in places:
                self._tell(f"Trying an earlier finding again: {finding.test}")
                conditions, times = (
                    conditions_of(finding, suite, self._usual),
                    runs_to_see_it(finding.failures, finding.runs),
                )
                if self.hunt.replay(places[finding.test], conditions, max(times, 2)):
                    cleared.append(finding)
            elif knows_all_tests and not finding.test.startswith(tuple(suite.uncollectable)):
                cleared.append(finding)
        return cleared

    def provoke(self, rounds: int | None) -> None:
        if self._is_whole:
            self.hunt.whole_suite(rounds)
        elif not self._base:
            self.hunt.named_tests(rounds)
        elif self._watched:
            self.hunt.new_tests(rounds)

    def result(self, python: str, is_complete: bool, is_out_of_time: bool) -> Hunted:
        hunt, runner, tests = self.hunt, self._runner, self._runner.suite.tests
        diagnoses = sorted(hunt.diagnoses, key=lambda diagnosis: diagnosis.test)
        failing = {tests[test].id: runner.messages.get(test, "") for test in hunt.unsolved(passed=False, failed=True)}
        changed = self._base.blobs if self._base else ()
        unread = {file: why for file, why in runner.suite.uncollectable.items() if self._is_whole or file in changed}
        undecided = hunt.unsolved(passed=False, failed=False)
        not_run = sum(not hunt.has_run(test) for test in undecided) if is_out_of_time else 0
        return Hunted(
            findings=[finding_of(one, runner, python, self._usual) for one in diagnoses],
            failing=unread | failing,
            unexplained=[tests[test].id for test in hunt.unsolved(passed=True, failed=True)],
            tests=len(self._watched),
            skipped=len(undecided) - not_run,
            rounds=hunt.rounds if self._is_whole else None,
            runs=runner.runs,
            not_alone=hunt.not_alone,
            went_serial=hunt.went_serial,
            is_complete=is_complete,
            is_out_of_time=is_out_of_time,
            not_run=not_run,
        )


class _Code:
    """A repair may be in the test, in a culprit, in a fixture or in the code under test, so all of them count."""

    def __init__(self, folder: Path, pool: Pool) -> None:
        self._folder, self._shared = (
            folder,
            hashlib.sha256(ascii([pool.interpreter.version, pool.interpreter.packages]).encode()),
        )
        for path in sorted(path for pattern in _CODE for path in folder.rglob(pattern)):
            self._shared.update(os.fsencode(path.relative_to(folder)) + _content(path))

    def of(self, test: str) -> str:
        digest = self._shared.copy()
        digest.update(_content(self._folder / test.partition("::")[0]))
        return digest.hexdigest()[:32]


def _content(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest() if path.is_file() else b""


def _short_name(python: str, root: Path) -> str:
    """What starts this interpreter in a shell in the project's root."""
    for name in ("python", "python3"):
        if (found := shutil.which(name)) and Path(found).parent == Path(python).parent and Path(found).samefile(python):
            return name
    return Path(python).relative_to(root).as_posix() if Path(python).is_relative_to(root) else python


def _open_history(root: Path, settings: Settings, db: str | None) -> tuple["Workspace", list[Finding]]:
    """For writing, so that a history that cannot take the findings is known before the hunt and not after it."""
    from testmettle.flake.store.findings import read_findings
    from testmettle.flake.workspace import Workspace

    workspace = Workspace.of(root, settings.flake, db)
    with workspace.writing() as connection:
        return workspace, read_findings(connection)


def _ids_of(workspace: "Workspace", name: str) -> list[str]:
    from testmettle.flake.queries import stored_tests

    tests = stored_tests(workspace).values()
    return [test.test_id for test in tests if name in (test.test_id, test.name) or test.test_id.endswith(f"::{name}")]


def _store(workspace: "Workspace", found: Sequence[Finding], lapsed: Sequence[Finding]) -> None:
    from testmettle.flake.store.findings import update_findings

    try:
        with workspace.writing() as connection:
            update_findings(connection, found, lapsed)
    except UserError as error:
        commands = "\n".join(f"{one.test} ({one.cause}): {one.command}" for one in found)
        raise UserError(f"{error.problem} The hunt's findings were not stored.", error.remedy, commands) from None
