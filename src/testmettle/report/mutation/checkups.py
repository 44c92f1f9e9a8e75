"""What `mettle test` found, and why the engine's run differs from plain pytest's where it does."""

from collections.abc import Iterator

from testmettle.model.trials import TestId
from testmettle.model.wording import counted, some
from testmettle.protocol import PlainRun
from testmettle.report.mutation.sessions import Line
from testmettle.run.checkup import Checkup


def _fails(run: PlainRun, test: TestId) -> bool:
    return any(_is_about(line, test) for line in run.failures)


def _passes(run: PlainRun, test: TestId) -> bool:
    return run.status in (0, 1) and not _fails(run, test)  # With any other status, pytest stopped early.


def _is_about(line: str, test: TestId) -> bool:
    return line == test or line.startswith(f"{test} - ")


def differences(checkup: Checkup) -> Iterator[str]:
    if checkup.is_command:
        return
    if checkup.command:
        yield from _differences_from_command(checkup)
        return
    in_copy, at_home = checkup.in_copy, checkup.in_users_folder
    ours = [test for test in checkup.failing if not _fails(in_copy, test)]
    if ours or (checkup.stopped and not in_copy.status):
        yield (
            f"{some(ours) or 'The suite'} passes in plain pytest, in the same copy. The engine differs in running "
            "without coverage and without xdist, in setting METTLE_WORKER, and in fixing the "
            "seeds of pytest-randomly and Hypothesis. A test that passes only at times shows this way too."
        )
    moved = [test for test in checkup.failing if at_home and _fails(in_copy, test) and _passes(at_home, test)]
    if moved or (at_home and checkup.stopped and not at_home.status):
        yield (
            f"{some(moved) or 'The suite'} passes in plain pytest in the project's own folder, but not in a copy. "
            + _about_copies(checkup)
        )
    theirs = [line for line in in_copy.failures if not any(_is_about(line, test) for test in checkup.failing)]
    if theirs and not checkup.stopped:
        yield (
            f"Only plain pytest fails {some([line.partition(' - ')[0] for line in theirs])}. It keeps coverage and "
            "xdist on, and shuffles with a new seed if pytest-randomly is installed. Or the test passes only at times."
        )
    elif in_copy.status and not (checkup.failing or checkup.stopped):
        yield (
            f"Plain pytest exits with status {in_copy.status} though no test fails. The engine turns coverage and its "
            f"threshold off, since they would count as catching every mutant. Its last lines:\n{in_copy.ending}"
        )


def _differences_from_command(checkup: Checkup) -> Iterator[str]:
    """Of a unittest or Django command, only the exit status is compared."""
    in_copy, at_home, has_failed = checkup.in_copy, checkup.in_users_folder, bool(checkup.failing or checkup.stopped)
    if has_failed and not in_copy.status:
        yield (
            f"`{checkup.command}` passes in the same copy. The engine differs in running one test at a time, in one "
            "process, and in setting METTLE_WORKER. A test that passes only at times shows this way too."
        )
    elif at_home and not at_home.status:
        yield f"`{checkup.command}` passes in the project's own folder, but not in a copy. {_about_copies(checkup)}"
    elif in_copy.status and not has_failed:
        yield f"`{checkup.command}` exits with status {in_copy.status}. Its last lines:\n{in_copy.ending}"


def _about_copies(checkup: Checkup) -> str:
    text = "A copy lies at another path, has its own temporary folder and interpreter path, and fixes PYTHONHASHSEED."
    return text + (f" It leaves out {some(checkup.left_out, 8)}." if checkup.left_out else "")


def checkup_lines(checkup: Checkup) -> Iterator[Line]:
    for test, message in checkup.failing.items():
        yield f"FAILED {test}", "red"
        yield from ((f"    {line}", None) for line in message.splitlines()[-12:])
    if checkup.stopped:
        yield checkup.stopped, "red"
    for route, reason in checkup.routes.items():
        yield f"The {route} route {f'cannot be used: {reason}' if reason else 'works'}.", "yellow" if reason else None
    if tests := checkup.order_dependent:
        yield f"Failing in reversed order, so run after what they need: {some(tests, 10)}.", "yellow"
    if tests := checkup.opaque:
        yield f"Run for every survivor, as they fail with probes: {some(tests, 10)}.", "yellow"
    if tests := checkup.exclusive:
        using = f", as they use {some(checkup.shared)}" if checkup.shared else ""
        yield f"Run by one worker at a time{using}: {some(tests, 10)}.", "yellow"
    found = list(differences(checkup))
    yield from ((f"Difference: {text}", "yellow") for text in found)
    totals = f"{counted(checkup.passed, 'test')} passed or skipped, {len(checkup.failing):,} failed."
    totals += "" if found else f" `{checkup.command}` agrees." if checkup.command else " Plain pytest agrees."
    if checkup.is_command:
        totals = f"The `test-command` {'passes' if checkup.is_fine else 'fails'} in a copy of the project."
    yield totals, "green" if checkup.is_fine else "red"
