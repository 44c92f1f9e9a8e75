"""Guesses which tests will kill a mutant, from their words, their costs and the kills so far."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, cached_property

from .baseline import Baseline, Case, function_of
from .subjects import Mutation, Subject

WORDS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
# What running any test costs, in seconds. It keeps the quickest tests from winning by their noise alone.
OVERHEAD = 0.002
# Beyond this many, tests run in the suite's order, in which they share their wide fixtures.
MOST_RANKED = 40
# One test often kills many rows of a table, whatever their words.
MOST_PROVEN = 2
# A long test has many words by chance, but it also checks more.
LENGTH_EXPONENT = 0.25


class Ranking:
    def __init__(self, baseline: Baseline, text_of: Callable[[Case], str]) -> None:
        self._tests, self._text_of = baseline.tests, text_of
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
        """Order tests that do not run the mutation. Proven killers lead, then those with the line's rare words."""
        if not tests:
            return []
        subject = mutation.subject
        lines = subject.source.split("\n")[mutation.line - subject.first_line :]
        likeness: defaultdict[int, float] = defaultdict(float)
        for word in _words(f"{subject.name} {lines[0] if lines else ''}") & self._mentions.keys():
            for test, weight in self._mentions[word].items():
                likeness[test] += weight
        ranked = sorted(self.likeliest(mutation, tests, hint), key=lambda test: -likeness[test])
        proven = [test for test, _ in self._by_subject[subject].most_common(MOST_PROVEN) if test in tests]
        return list(dict.fromkeys([*proven, *self._spread({test: likeness[test] for test in ranked})]))

    @cached_property
    def _mentions(self) -> dict[str, dict[int, float]]:
        """The tests that have each word, with its weight there: more if it is rare, and if it is in the id."""
        found: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for place, test in enumerate(self._tests):
            in_id, in_text = _words(test.case.id), self._words(self._text_of(test.case))
            for word in in_id | in_text:
                found[word][place] = (1 + (word in in_id)) / len(in_id | in_text) ** LENGTH_EXPONENT
        functions = len({self._function_of(place) for place in range(len(self._tests))})
        for weights in found.values():
            rarity = math.log(functions / len(set(map(self._function_of, weights))))
            weights.update({test: weight * rarity for test, weight in weights.items()})
        return found

    def _function_of(self, test: int) -> str:
        return function_of(self._tests[test].case.key)

    def _spread(self, promises: dict[int, float]) -> list[int]:
        """Order tests by their promise. Each further case of a parametrised test promises less."""
        seen, shares = Counter[str](), {}
        for test in sorted(promises, key=promises.__getitem__, reverse=True):
            seen[self._function_of(test)] += 1
            shares[test] = promises[test] / seen[self._function_of(test)]
        return sorted(promises, key=shares.__getitem__, reverse=True)

    def _guess(self, subject: Subject, tests: Sequence[int]) -> list[int]:
        """Prefer a test that is named after the subject, reaches little else, and is quick."""
        name, place = _words(subject.name.rpartition(".")[2]), _words(f"{subject.module} {subject.name}")
        kills = self._by_file[subject.path]

        def promise(test: int) -> float:
            words = self._words(self._function_of(test))
            likeness = 1 + 3 * len(name & words) + len(place & words) + min(kills[test], 2)
            breadth = len(self._tests[test].record.sites) / 4
            return float(likeness / (OVERHEAD + self._tests[test].wall) / (10 + breadth) ** 0.5)

        ranked = self._spread({test: promise(test) for test in tests})
        return [*ranked[:MOST_RANKED], *sorted(ranked[MOST_RANKED:])]


def _words(text: str) -> frozenset[str]:
    return frozenset(word.lower() for word in WORDS.findall(text)) - {"test", "tests", "py"}
