"""Which of the project's files import which, read from their outlines. In doubt, they do. Pure."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from testmettle.worker.outlines import Outline


class Imports:
    def __init__(self, outlines: Iterable[tuple[str, Outline]], files: Collection[str]) -> None:
        by_name = defaultdict(list)
        for path in (path for path in files if path.endswith(".py")):
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
            for start in range(len(parts)):  # Any folder above it may be on `sys.path`.
                by_name[".".join(parts[start:])].append(path)
        self._imported: defaultdict[str, set[str]] = defaultdict(set)
        self._importers: defaultdict[str, set[str]] = defaultdict(set)
        for path, outline in outlines:
            names = {name.rsplit(".", cut)[0] for name in outline.imports for cut in range(name.count(".") + 1)}
            found = [other for name in names for other in by_name.get(name, ())]
            # Whoever is not source is under the conftests above it.
            implied = ("__init__.py",) if outline.site_count else ("__init__.py", "conftest.py")
            folder = path
            while folder:
                folder = posixpath.dirname(folder)
                found += [other for name in implied if (other := posixpath.join(folder, name)) in files]
            for other in set(found) - {path}:
                self._imported[path].add(other)
                self._importers[other].add(path)

    def importers(self, paths: Iterable[str]) -> set[str]:
        """These files, and all that import them, directly or not."""
        return _closure(paths, self._importers)

    def imported(self, paths: Iterable[str]) -> set[str]:
        return _closure(paths, self._imported)


def _closure(start: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        new = edges.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
