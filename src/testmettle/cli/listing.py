"""`mettle list`."""

from pathlib import Path
from typing import Any

import click

from testmettle.cli import options
from testmettle.cli.output import json_option, say, say_json, tell
from testmettle.model.subjects import Mutation
from testmettle.mutation.identity import short_id
from testmettle.report.mutation.runs import skipped_files
from testmettle.results.diffs import unified_diff
from testmettle.run.listing import list_mutations, list_operators, list_subjects, list_tests
from testmettle.run.project import Project, open_project


@click.group("list")
def command() -> None:
    """Show what a run would work on."""


def _open(targets: tuple[str, ...], flags: dict[str, Any]) -> Project:
    project = open_project(Path.cwd(), targets, **flags)
    for line in skipped_files(project.discovery.skipped):
        tell(line)
    return project


@command.command()
@options.targets_argument
@options.functions_only_option
@options.python_option
@json_option
def subjects(targets: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """The functions and statements that can be mutated."""
    found = list_subjects(_open(targets, flags), tell)
    if as_json:
        say_json([{"expression": one.expression, "path": one.path, "line": one.first_line} for one in found])
        return
    for subject in found:
        say(f"{subject.expression}  {subject.path}:{subject.first_line}")


@command.command()
@options.targets_argument
@options.operator_option
@options.functions_only_option
@options.python_option
@json_option
def mutations(targets: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """The edits that a run would try."""
    found = list_mutations(_open(targets, flags), tell)
    if as_json:
        say_json([_mutation_json(mutation) for mutation in found])
        return
    for mutation in found:
        place = f"{mutation.subject.path}:{mutation.line}"
        say(f"{place}  {mutation.operator}  {_short(mutation)}  {mutation.identification}")
        for line in (unified_diff(mutation.subject.source, mutation.source) or "").split("\n"):
            if line.startswith(("-", "+")):
                say(f"  {line}", "red" if line[0] == "-" else "green")


def _short(mutation: Mutation) -> str:
    return short_id(mutation.subject.expression, mutation.subject.path, mutation.code)


def _mutation_json(mutation: Mutation) -> dict[str, object]:
    return {
        "id": mutation.identification,
        "short_id": _short(mutation),
        "expression": mutation.subject.expression,
        "path": mutation.subject.path,
        "line": mutation.line,
        "operator": mutation.operator,
        "diff": unified_diff(mutation.subject.source, mutation.source),
    }


@command.command(cls=options.WithPytestArgs)
@options.targets_argument
@options.skip_failing_option
@options.python_option
@json_option
def tests(targets: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """The tests; with a selection, those that reach it. Runs the suite to find out."""
    with options.interruptible():
        found = list_tests(open_project(Path.cwd(), targets, **flags))
    if as_json:
        say_json([{"test_id": test} for test in found])
        return
    for test in found:
        say(test)


@command.command()
@options.python_option
@json_option
def operators(python: str | None, as_json: bool) -> None:
    """The kinds of edit, with examples."""
    found = list_operators(Path.cwd(), python)
    if as_json:
        say_json(found)
        return
    for operator in found:
        say(operator["name"] + ("" if operator["default"] else "  (not in the default set)"), "cyan")
        say(f"    {operator['summary']}")
        for before, mutants in [example for example in operator["examples"].items() if example[1]][:1]:
            say(f"    {' '.join(before.split())}  ->  {' '.join(mutants[0].split())}")
