"""`hunt --since`: the tests that a branch has added or changed."""

import posixpath
from contextlib import suppress

from testmettle.flake.hunt.suite import Suite, Test
from testmettle.project.base import Base
from testmettle.project.edited_tests import Names, added_names, edited_names


def changed_tests(base: Base, suite: Suite) -> list[int]:
    """A change of a file's helpers counts for all its tests, and one of a conftest.py for all below it."""
    files = {_file_of(test) for test in suite.tests}
    paths = [path for path in base.blobs if path in files or posixpath.basename(path) == "conftest.py"]
    old = base.contents({base.renamed.get(path, path) for path in paths})
    names: dict[str, Names] = {}
    folders = []
    for path in paths:
        before, now = old[base.renamed.get(path, path)], b""
        with suppress(OSError):
            now = (base.root / path).read_bytes()
        edited = edited_names(before or b"", now) if path.endswith(".py") else None
        if path not in files:
            folders += [path.removesuffix("conftest.py")] if edited != frozenset() else []
        else:  # Doctests are not named after what a file binds.
            is_whole = edited is None or before is None or b">>>" in now
            names[path] = None if is_whole else (edited or frozenset()) | added_names(before or b"", now)

    def is_changed(test: Test) -> bool:
        file = _file_of(test)
        wanted = names.get(file, frozenset())
        scopes = test.id.partition("[")[0].split("::")[1:]
        return file.startswith(tuple(folders)) or wanted is None or not wanted.isdisjoint(scopes)

    return [place for place, test in enumerate(suite.tests) if is_changed(test)]


def _file_of(test: Test) -> str:
    return test.file.replace("\\", "/")
