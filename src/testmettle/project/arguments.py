"""The arguments that a user gives for the test framework."""

import os
from collections.abc import Sequence
from pathlib import Path

# Their values are expressions, even when a file has the same name.
EXPRESSION_FLAGS = ("-k", "-m", "-p", "-o", "-W")


def from_root(arguments: Sequence[str], cwd: Path, root: Path) -> list[str]:
    """Make the paths among these start at the project's root, since the tests run in the root of a copy."""
    rebased = []
    for before, argument in zip(("", *arguments), arguments, strict=False):
        flag, equals, value = argument.partition("=") if argument.startswith("-") else ("", "", argument)
        path, separator, test = value.partition("::")
        if path and before not in EXPRESSION_FLAGS and os.path.exists(cwd / path):
            target = Path(os.path.normpath(cwd / path))
            path = str(target.relative_to(root) if target.is_relative_to(root) else target)
        rebased.append(flag + equals + path + separator + test)
    return rebased
