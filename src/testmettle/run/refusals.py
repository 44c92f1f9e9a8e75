"""The ways in which an unmutated suite can be unable to judge. Pure."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence

from testmettle import protocol
from testmettle.model.baseline import Record
from testmettle.model.errors import CannotJudge, UserError
from testmettle.model.trials import COMMAND_TEST, NO_TESTS, USAGE_ERROR, TestId
from testmettle.model.wording import shell_line
from testmettle.run.recording import Recording

# As much as fits on a screen.
NAMED_FAILURES, LINES_SHOWN = 10, 25


class SuiteFails(CannotJudge):
    """Unmutated."""


def test_fails(failure: Record, others: Sequence[TestId], command: str) -> SuiteFails:
    """`failure` has the test's id for its key. `command` is that of a unittest or Django suite, and else empty."""
    lines = failure.message.splitlines()[-LINES_SHOWN:]
    if failure.key == COMMAND_TEST:
        return SuiteFails(
            "The `test-command` fails before any mutation, so it cannot judge one.",
            "Run it in the project's root, and make it pass. `mettle config` shows which Python it gets.",
            "\n".join(lines),
        )
    lines += [f"Also failing: {test}" for test in others[:NAMED_FAILURES]]
    lines += [f"and {len(others) - NAMED_FAILURES} more"] if len(others) > NAMED_FAILURES else []
    how = "cannot be collected" if failure.kind == "collector" else "fails"
    is_unimportable = "ModuleNotFoundError" in failure.message
    return SuiteFails(
        f"{failure.key or 'The suite'} {how} before any mutation, so the tests cannot judge one.",
        ("Install the project (`pip install -e .`) and what its tests need. " if is_unimportable else "")
        + f"Run `{command or shell_line('pytest', failure.key)}` and fix it, or leave failing tests out with "
        "`--skip-failing`. If it passes there, `mettle test` explains the difference.",
        "\n".join(lines),
    )


def stopped_suite(ending: protocol.Ending, command: str) -> UserError:
    log = "\n".join(ending.log.encode("latin-1", "replace").decode(errors="replace").splitlines()[-LINES_SHOWN:])
    if ending.status == NO_TESTS:
        return no_tests(command)
    if ending.status == USAGE_ERROR and "conftest" not in log and not command:
        return UserError(
            "pytest refused its arguments or settings.",
            "Correct what follows `--`, or install the plugin that pytest's settings ask for.",
            log,
        )
    where = f"in {ending.stuck_in}" if ending.stuck_in else "outside any test"
    return SuiteFails(
        f"The unmutated suite stopped {where}, with exit status {ending.status}.",
        f"Make `{command or 'pytest'}` pass first. If it does, `mettle test` explains the difference.",
        log,
    )


def no_tests(command: str) -> CannotJudge:
    if command:
        return CannotJudge(
            f"`{command}` found no tests to run, so nothing can judge a mutation.",
            "Name the tests after `--`, as that command takes them, or set `framework` and `test-command`.",
        )
    return CannotJudge(
        "pytest found no tests to run, so nothing can judge a mutation.",
        "Write tests in files named `test_*.py`, or give their path after `--`, as in `mettle run -- checks/`.",
    )


def require_own_source(
    recording: Recording, modules: Mapping[str, str], command: str, text_of: Callable[[str], bytes]
) -> None:
    """Refuse a suite that could never see a mutation. `modules` gives the import name of each source file."""
    used_packages = {modules[path].partition(".")[0] for path in recording.noted("load") if path in modules}
    for twin in sorted(recording.noted("twin")):
        module, _, elsewhere = twin.partition(" ")
        package = module.partition(".")[0]
        ours = [path for path, name in modules.items() if name == module and _is_importable_as(path, name)]
        # Inside the project a namesake may be the tests' own helper, so there only the very same text is a copy.
        is_copy = ours and (os.path.isabs(elsewhere) or text_of(elsewhere) == text_of(ours[0]))
        if is_copy and package not in used_packages and package not in sys.stdlib_module_names:
            raise CannotJudge(
                f"The tests import `{module}` from {elsewhere}, an installed copy, and not from {ours[0]}. "
                "They would never see a mutation.",
                "Install this checkout in editable mode, with a plain `pip install -e .`.",
            )
    if all(record.outcome == "skipped" for record in recording.tests.values()):
        raise no_tests(command)
    if not (recording.noted("load", "read") or recording.is_blind or recording.opaque):
        raise CannotJudge(
            "The tests reach none of the project's source, so a score would mean nothing.",
            "Check with `mettle list subjects` that this is the code they test, and that it is installed in editable "
            "mode (`pip install -e .`). The `source` setting names other folders.",
        )


def _is_importable_as(path: str, module: str) -> bool:
    """A loose script may share its name with a library by chance."""
    return "." in module or path.endswith("/__init__.py") or path in (f"{module}.py", f"src/{module}.py")
