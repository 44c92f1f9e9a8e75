"""Picks the few tests to watch, and the file that a new test belongs in. Pure."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import PurePosixPath

from ...model.subjects import Subject
from .messages import Survivor, Test
from .nearby import interleaved

TESTS_FOR_EACH, TESTS_IN_ALL = 4, 14  # Each survivor gets so many, and more until their subject has so many.


def nearest_first(tests: Sequence[Test], subject: Subject) -> list[Test]:
    """Sort by how much a test's name has of the subject's, and take one case of each function before a second."""
    words = {*_words(subject.name), *_words(PurePosixPath(subject.path).stem)}
    functions = defaultdict(list)
    for test in sorted(tests, key=lambda test: (not test.function, -len(words & _words(test.id.partition("[")[0])))):
        functions[test.function or test.id, test.line].append(test)
    return list(interleaved(functions.values()))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def covering(survivor: Survivor, tests: Mapping[str, Test]) -> list[Test]:
    """Code that runs only at import may matter to any test."""
    known = [tests[name] for name in survivor.tests if name in tests] if survivor.tests else list(tests.values())
    return nearest_first(known, survivor.subject)


def to_watch(lists: Sequence[Sequence[Test]], tests: Mapping[str, Test]) -> list[str]:
    """Give their ids in the suite's order."""
    chosen = {test.id for its_tests in lists for test in its_tests[:TESTS_FOR_EACH]}
    others = dict.fromkeys(test.id for test in interleaved(lists) if test.id not in chosen)
    chosen.update(islice(others, max(TESTS_IN_ALL - len(chosen), 0)))
    return [name for name in tests if name in chosen]
