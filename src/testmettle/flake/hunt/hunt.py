"""`mettle flake hunt`: the engine hunts, and the history keeps what it finds."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from testmettle.flake.hunt.findings import conditions_of, finding_of, runs_to_see_it
from testmettle.flake.hunt.provoking import Hunt
from testmettle.flake.hunt.runs import Runner
from testmettle.flake.hunt.suite import HASH_SEED, TIMEZONE
from testmettle.model.errors import UserError
from testmettle.model.findings import Finding, Hunted
from testmettle.pool.interpreter import choose_python
from testmettle.pool.pool import Pool, hash_seed, open_pool, usable_cores
from testmettle.project.arguments import from_root
from testmettle.project.root import find_root
from testmettle.project.settings import Settings, load_settings
from testmettle.results.files import results_path

if TYPE_CHECKING:
    from testmettle.flake.workspace import Workspace

_CODE = ("*.py", "*.ini", "*.cfg", "pyproject.toml")


def hunt(
    cwd: Path,
    names: Sequence[str],
    rounds: int | None,
    db: str | None,
    tell: Callable[[str], None],
    pytest_args: Sequence[str] = (),
    **flags: Any,
) -> Hunted:
    root = find_root(cwd)
    settings = load_settings(root)
    arguments = (*settings.pytest_args, *from_root(pytest_args, cwd.resolve(), root))
    given = {name: value for name, value in flags.items() if value is not None}
    settings = msgspec.structs.replace(settings, **given, pytest_args=arguments, test_command=(), framework="pytest")
    python = choose_python(root, settings.python, needs_pytest=True).path
    with open_pool(root, python, settings.jobs or usable_cores()) as pool, ThreadPoolExecutor(1) as opener:
        original = pool.copy_project(settings, [results_path(root, settings)])
        pool.open(original.project, {}, settings)
        # While the workers collect: the database's libraries take as long to load.
        opening = opener.submit(_open_history, root, settings, db)
        runner = Runner(pool.workers, settings.isolation != "process", settings.timeout)
        watched = runner.suite.named(from_root(names, cwd.resolve(), root)) if names else None
        workspace, earlier = opening.result()
        case = _Case(runner, watched, settings, tell)
        code = _Code(original.project, pool)
        cleared, is_complete = list[Finding](), True
        try:
            cleared = case.replay(earlier, knows_all_tests=watched is None and not pytest_args)
            if watched is None:
                case.hunt.whole_suite(rounds)
            else:
                case.hunt.named_tests(rounds)
        except KeyboardInterrupt:
            is_complete = False
        hunted = case.result(_short_name(python, root), is_complete)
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


class _Case:
    def __init__(self, runner: Runner, watched: list[int] | None, settings: Settings, tell: Callable[[str], None]):
        self._runner, self._tell = runner, tell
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

    def result(self, python: str, is_complete: bool) -> Hunted:
        hunt, runner, tests = self.hunt, self._runner, self._runner.suite.tests
        diagnoses = sorted(hunt.diagnoses, key=lambda diagnosis: diagnosis.test)
        failing = {tests[test].id: runner.messages.get(test, "") for test in hunt.unsolved(passed=False, failed=True)}
        return Hunted(
            findings=[finding_of(one, runner, python, self._usual) for one in diagnoses],
            failing=(runner.suite.uncollectable if self._is_whole else {}) | failing,
            unexplained=[tests[test].id for test in hunt.unsolved(passed=True, failed=True)],
            tests=len(self._watched),
            skipped=len(hunt.unsolved(passed=False, failed=False)),
            rounds=hunt.rounds if self._is_whole else None,
            runs=runner.runs,
            not_alone=hunt.not_alone,
            went_serial=hunt.went_serial,
            is_complete=is_complete,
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


def _store(workspace: "Workspace", found: Sequence[Finding], lapsed: Sequence[Finding]) -> None:
    from testmettle.flake.store.findings import update_findings

    try:
        with workspace.writing() as connection:
            update_findings(connection, found, lapsed)
    except UserError as error:
        commands = "\n".join(f"{one.test} ({one.cause}): {one.command}" for one in found)
        raise UserError(f"{error.problem} The hunt's findings were not stored.", error.remedy, commands) from None
