"""The ways in which an unmutated suite can be unable to judge. Pure."""

import shlex
import sys
from collections.abc import Mapping

from testmettle.engine.survey import failures, notes, of_kind
from testmettle.model.errors import CannotJudge, UserError
from testmettle.model.trials import COMMAND_TEST, NO_TESTS, USAGE_ERROR
from testmettle.worker.messages import Pass

NAMED_FAILURES = 10


class SuiteFails(CannotJudge):
    """Unmutated."""


def is_sound(run: Pass) -> bool:
    return run.finished and run.status == 0 and not failures(run)


def ran_to_the_end(run: Pass) -> bool:
    """Whether failing tests are all that is wrong."""
    return run.finished and run.status == (1 if failures(run) else 0)


def why_unsound(run: Pass) -> UserError:
    log = "\n".join(run.log.encode("latin-1").decode(errors="replace").splitlines()[-25:])
    if failed := failures(run):
        first = failed[0]
        if first.id == COMMAND_TEST:
            return SuiteFails(
                "The `test-command` fails before any mutation, so it cannot judge one.",
                "Run it in the project's root, and make it pass. `mettle config` shows which Python it gets.",
                "\n".join(first.message.splitlines()[-25:]),
            )
        others = [f"Also failing: {record.id}" for record in failed[1:NAMED_FAILURES]]
        others += [f"and {len(failed) - NAMED_FAILURES} more"] if len(failed) > NAMED_FAILURES else []
        how = "cannot be collected" if first.kind == "collector" else "fails"
        is_unimportable = "ModuleNotFoundError" in first.message
        return SuiteFails(
            f"{first.id or 'The suite'} {how} before any mutation, so the tests cannot judge one.",
            ("Install the project (`pip install -e .`) and what its tests need. " if is_unimportable else "")
            + f"Run `pytest {shlex.quote(first.id)}` and fix it, or leave failing tests out with `--skip-failing`. "
            "If it passes there, `mettle test` explains the difference.",
            "\n".join([*first.message.splitlines()[-25:], *others]),
        )
    if run.status == NO_TESTS:
        return no_tests()
    if run.status == USAGE_ERROR and "conftest" not in log:
        return UserError(
            "pytest refused its arguments or settings.",
            "Correct what follows `--`, or install the plugin that pytest's settings ask for.",
            log,
        )
    where = f"in {run.stuck_in}" if run.stuck_in else "outside any test"
    return SuiteFails(
        f"The unmutated suite stopped {where}, with exit status {run.status}.",
        "Make `pytest` pass first. If it does, `mettle test` explains the difference.",
        log,
    )


def no_tests() -> CannotJudge:
    return CannotJudge(
        "pytest found no tests to run, so nothing can judge a mutation.",
        "Write tests in files named `test_*.py`, or give their path after `--`, as in `mettle run -- checks/`.",
    )


def require_own_source(run: Pass, modules: Mapping[str, str]) -> None:
    """`modules` gives the import name of each source file."""
    used = {*notes(run.records, "load"), *notes(run.records, "read")}
    used_packages = {modules[path].partition(".")[0] for path in notes(run.records, "load")}
    for twin in sorted(notes(run.records, "twin")):
        module, _, elsewhere = twin.partition(" ")
        package = module.partition(".")[0]
        ours = [path for path, name in modules.items() if name == module and _is_importable_as(path, name)]
        if ours and package not in used_packages and package not in sys.stdlib_module_names:
            raise CannotJudge(
                f"The tests import `{module}` from {elsewhere}, an installed copy, and not from {ours[0]}. "
                "They would never see a mutation.",
                "Install this checkout in editable mode, with `pip install -e .`.",
            )
    if not any(record.outcome != "skipped" for record in of_kind(run, "test")):
        raise no_tests()
    if not (used or any(notes(run.records, "foreign")) or any(record.sites for record in run.records)):
        raise CannotJudge(
            "The tests reach none of the project's source, so a score would mean nothing.",
            "Check with `mettle list subjects` that this is the code they test, and that it is installed in editable "
            "mode (`pip install -e .`). The `source` setting names other folders.",
        )


def _is_importable_as(path: str, module: str) -> bool:
    """A loose script may share its name with a library by chance."""
    return "." in module or path.endswith("/__init__.py") or path in (f"{module}.py", f"src/{module}.py")
