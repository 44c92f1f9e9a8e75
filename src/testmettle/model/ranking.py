"""Guesses which tests will kill a mutant, from their names, their costs and the kills so far."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from .baseline import Baseline
from .subjects import Mutation, Subject

WORDS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
# What running any test costs, in seconds. It keeps the quickest tests from winning by their noise alone.
OVERHEAD = 0.002
# Beyond this many, tests run in the suite's order, in which they share their wide fixtures.
MOST_RANKED = 40


class Ranking:
    def __init__(self, baseline: Baseline) -> None:
        self._tests = baseline.tests
        self._words = cache(_words)
        self._by_line: defaultdict[tuple[str, int], Counter[int]] = defaultdict(Counter)
        self._by_subject: defaultdict[Subject, Counter[int]] = defaultdict(Counter)
        self._by_file: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._subject: Subject | None = None
        self._guesses: dict[tuple[int, ...], list[int]] = {}

    def learn(self, mutation: Mutation, killer: int) -> None:
        self._by_line[mutation.subject.path, mutation.line][killer] += 1
        self._by_subject[mutation.subject][killer] += 1
        self._by_file[mutation.subject.path][killer] += 1

    def favourite(self, mutation: Mutation) -> int | None:
        """Give a test that has killed mutations much like this one. A table's other rows say little about a row."""
        subject = mutation.subject
        kills = self._by_line[subject.path, mutation.line] or (subject.is_function and self._by_subject[subject])
        return kills.most_common(1)[0][0] if kills else None

    def likeliest(self, mutation: Mutation, tests: tuple[int, ...], hint: int | None) -> list[int]:
        """Put tests in the order to try them. `hint` killed the mutation in an earlier run."""
        subject = mutation.subject
        if subject != self._subject:
            self._subject, self._guesses = subject, {}
        if tests not in self._guesses:
            self._guesses[tests] = self._guess(subject, tests)
        on_line, in_subject = self._by_line[subject.path, mutation.line], self._by_subject[subject]
        proven = sorted(in_subject.keys() & tests, key=lambda test: (-on_line[test], -in_subject[test]))
        proven[:0] = [hint] if hint is not None and hint in tests else []
        return list(dict.fromkeys([*proven, *self._guesses[tests]]))

    def likeliest_readers(self, mutation: Mutation, tests: tuple[int, ...], hint: int | None) -> list[int]:
        """Order tests that do not run the mutation. One that is named after the edited line, as after a row, leads."""
        ranked = self.likeliest(mutation, tests, hint)
        lines = mutation.subject.source.split("\n")[mutation.line - mutation.subject.first_line :]
        words = _words(lines[0] if lines else "") - _words(mutation.subject.module)
        keys = {test: self._tests[test].case.key for test in ranked}
        names = {test: self._words(key.rpartition("#")[0].rpartition("::")[2]) for test, key in keys.items()}
        return sorted(ranked, key=lambda test: -len(words & names[test]) / (len(names[test]) or 1))

    def _guess(self, subject: Subject, tests: Sequence[int]) -> list[int]:
        """Prefer a test that is named after the subject, reaches little else, and is quick."""
        name, place = _words(subject.name.rpartition(".")[2]), _words(f"{subject.module} {subject.name}")
        kills = self._by_file[subject.path]
        functions = {test: self._tests[test].case.key.rpartition("#")[0] for test in tests}

        def promise(test: int) -> float:
            words = self._words(functions[test])
            likeness = 1 + 3 * len(name & words) + len(place & words) + min(kills[test], 2)
            breadth = len(self._tests[test].record.sites) / 4
            return float(likeness / (OVERHEAD + self._tests[test].wall) / (10 + breadth) ** 0.5)

        # One case of each parametrised test comes before the second of any.
        promises, seen = {test: promise(test) for test in tests}, Counter[str]()
        for test in sorted(tests, key=promises.__getitem__, reverse=True):
            seen[functions[test]] += 1
            promises[test] /= seen[functions[test]]
        ranked = sorted(tests, key=promises.__getitem__, reverse=True)
        return [*ranked[:MOST_RANKED], *sorted(ranked[MOST_RANKED:])]


def _words(text: str) -> frozenset[str]:
    return frozenset(word.lower() for word in WORDS.findall(text)) - {"test", "tests", "py"}
