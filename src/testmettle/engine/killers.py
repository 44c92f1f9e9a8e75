"""Guesses which tests will kill a mutant, from what they reach and from the kills so far. Pure."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from functools import cache

from testmettle.engine.survey import Survey
from testmettle.model.subjects import Mutation, Subject

RECENT = 8
WORDS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


class Killers:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._names = [test.key.rpartition("#")[0] for test in survey.tests]
        self._words = cache(_words)
        self._by_line: defaultdict[tuple[str, int], Counter[int]] = defaultdict(Counter)
        self._by_subject: defaultdict[Subject, Counter[int]] = defaultdict(Counter)
        self._by_file: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._survived: defaultdict[tuple[str, bool], deque[bool]] = defaultdict(lambda: deque(maxlen=RECENT))
        self._guesses: dict[int, list[int]] = {}
        self.hints: dict[Mutation, int] = {}  # The killers of an earlier run.
        self.proven: set[int] = set()

    def learn(self, mutation: Mutation, test: int) -> None:
        self.proven.add(test)
        self._by_line[mutation.subject.path, mutation.line][test] += 1
        self._by_subject[mutation.subject][test] += 1
        self._by_file[mutation.subject.path][test] += 1

    def note_outcome(self, mutation: Mutation, survived: bool) -> None:
        self._survived[mutation.subject.path, mutation.subject.is_function].append(survived)

    def expects_survival(self, mutation: Mutation) -> bool:
        """So many of its neighbours lived that a guess would cost more than it saves."""
        return self._survived[mutation.subject.path, mutation.subject.is_function].count(True) >= 0.75 * RECENT

    def on_line(self, mutation: Mutation) -> Counter[int]:
        return self._by_line[mutation.subject.path, mutation.line]

    def likeliest(self, mutation: Mutation, candidates: Sequence[int]) -> list[int]:
        """`candidates` in the order to try them. It belongs to a plan, so it is the same object each time."""
        subject, survey = mutation.subject, self._survey
        if id(candidates) not in self._guesses:
            self._guesses[id(candidates)] = self._guess(subject, candidates)
        guesses = self._guesses[id(candidates)]
        # Copies, because other threads are learning.
        on_line, in_subject = dict(self._by_line[subject.path, mutation.line]), dict(self._by_subject[subject])
        proven = [test for test in guesses if test in in_subject]
        proven.sort(key=lambda test: (test in survey.sensitive, -on_line.get(test, 0), -in_subject[test]))
        doubtful = [test for test in proven if test in survey.sensitive]
        fresh = [test for test in guesses if test not in in_subject]
        return [*proven[: len(proven) - len(doubtful)], *fresh[:1], *doubtful, *fresh[1:]]

    def _guess(self, subject: Subject, candidates: Sequence[int]) -> list[int]:
        """Prefer a test that is named after the subject, reaches little else, and is quick."""
        survey, kills = self._survey, dict(self._by_file[subject.path])
        name, place = _words(subject.name.rpartition(".")[2]), _words(f"{subject.module} {subject.name}")

        def promise(test: int) -> float:
            words = self._words(self._names[test])
            likeness = 1 + 3 * len(name & words) + len(place & words) + min(kills.get(test, 0), 2)
            cost = (0.002 + survey.tests[test].wall) * (10 + survey.breadth[test]) ** 0.5
            return float(likeness / cost / (10 if test in survey.sensitive else 1))

        # One case of each parametrised test before the second of any.
        seen: Counter[str] = Counter()
        ranked = []
        for test in sorted(candidates, key=promise, reverse=True):
            seen[self._names[test]] += 1
            ranked.append((promise(test) / seen[self._names[test]], test))
        return [test for _, test in sorted(ranked, key=lambda pair: -pair[0])]


def _words(text: str) -> frozenset[str]:
    return frozenset(word.lower() for word in WORDS.findall(text)) - {"test", "tests", "py"}
