"""Finds a test's file among a repository's, from what its report said. Pure."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from testmettle.flake.model import Test
from testmettle.model.test_ids import SUITE_SEPARATOR

_SEPARATORS = re.compile(r"[./\\$+]|::")
_ARGUMENTS = re.compile(r" ?[\[(].*")


class Files:
    def __init__(self, paths: Iterable[str]) -> None:
        """`paths` start at the top of the repository."""
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._by_last_word: defaultdict[str, list[str]] = defaultdict(list)
        self._go_packages: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            folder, name = posixpath.split(path)
            self._by_name[name].append(path)
            self._by_last_word[_words(path)[-1]].append(path)
            if name.endswith("_test.go"):
                self._go_packages[folder].append(path)

    def of(self, test: Test) -> list[str]:
        """List the files that may be a test's. There is one, unless the report leaves it open."""
        return next(filter(None, self._guesses(test)), [])

    def _guesses(self, test: Test) -> Iterator[list[str]]:
        suite, module = test.suite or "", test.module or ""
        if test.file:
            yield self._at(test.file)
        yield from map(self._at, [*suite.split(SUITE_SEPARATOR), *module.split(SUITE_SEPARATOR)])
        if suite == module and (folders := [one for one in self._go_packages if f"/{module}".endswith(f"/{one}")]):
            yield self._go_packages[max(folders, key=len)]
        yield self._of_class(module)

    def _at(self, path: str) -> list[str]:
        """Match a path that may start below the top of the repository, or above it on another machine."""
        path = posixpath.normpath(f"/{path}".replace("\\", "/"))
        namesakes = self._by_name.get(posixpath.basename(path), [])
        if inside := [one for one in namesakes if path.endswith(f"/{one}")]:
            return [max(inside, key=len)]
        return [one for one in namesakes if one.endswith(path)]

    def _of_class(self, classname: str) -> list[str]:
        """Match a name such as `tests.test_cart.TestTotal` or `com.shop.CartTest` with the ends of paths."""
        words = _SEPARATORS.split(_ARGUMENTS.sub("", classname))
        while words:
            namesakes = self._by_last_word.get(words[-1], [])
            if found := [one for one in namesakes if _words(one)[-len(words) :] == words]:
                return [one for one in found if _words(one) == words] or found
            if not words.pop()[:1].isupper():  # Only a class can lie inside the file that is sought.
                break
        return []


def _words(path: str) -> list[str]:
    return _SEPARATORS.split(posixpath.splitext(path)[0])
