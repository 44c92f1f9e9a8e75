"""Strays: the functions that a mutant leads a test into, though the survey shows that it does not run them. Pure."""

import zlib
from collections.abc import Iterable

from testmettle.engine.survey import Survey
from testmettle.worker.outlines import Function


def expected_functions(survey: Survey) -> tuple[list[list[int]], list[int]]:
    """Those that each test runs unmutated, and those that run at import. They are numbered through the project."""
    by_test, at_import = [list[int]() for _ in survey.tests], []
    for number, (path, function) in enumerate(_numbered(survey)):
        entry = survey.first_sites[path] + function.sites[0] if function.sites else -1
        at_import += [number] if entry in survey.at_import else []
        for test in survey.reach.get(entry, ()):
            by_test[test].append(number)
    return by_test, at_import


def mark_of(path: str, function: Function) -> int:
    """Outlasts edits. Two that are alike only cost some trials."""
    return zlib.crc32(ascii([path, function.owner, function.name]).encode())


class Marks:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._functions = survey, _numbered(survey)
        self._keeping = survey.stateful.union(*(survey.mentions.get(name, ()) for name in survey.writers))
        self._known: dict[int, int | None] = {}

    def of(self, strays: Iterable[int]) -> set[int] | None:
        """None if one of them keeps state between tests: it may hand out what any other function computed."""
        marks = set()
        for number in strays:
            if number not in self._known:
                path, function = self._functions[number]
                sites = {self._survey.first_sites[path] + site for site in function.sites}
                self._known[number] = mark_of(path, function) if self._keeping.isdisjoint(sites) else None
            if (mark := self._known[number]) is None:
                return None
            marks.add(mark)
        return marks


def _numbered(survey: Survey) -> list[tuple[str, Function]]:
    return [(path, function) for path, functions in survey.functions.items() for function in functions]
