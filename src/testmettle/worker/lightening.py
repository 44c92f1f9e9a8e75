"""Takes most probes out of a long trial. With a mutation, all that is needed of them is which functions run."""

import marshal
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import CodeType

from ..model.baseline import Baseline
from ..model.subjects import Subject
from ..mutation.source import parse
from .catalogue import Catalogue
from .codes import walk
from .probes import add_probes, compile_with_tags, tag_of

# This many probes take about 40 ms, which is several times what swapping them out does.
MANY_HITS = 1_000_000
# A file with a smaller share of the suite's hits is left as it is.
BUSY_SHARE = 0.01


class Lightener:
    def __init__(self, baseline: Baseline, catalogue: Catalogue, first_sites: Mapping[str, int], name: str) -> None:
        """`name` is the builtin that holds the counters."""
        self._baseline, self._catalogue, self._first_sites, self._name = baseline, catalogue, first_sites, name
        self._passed_beside: defaultdict[int, set[str]] = defaultdict(set)
        self.does_harm = False  # A test has noticed, as one can where the project knows functions by their code.

    def swaps(self, tests: Iterable[int | None], subject: Subject, is_on_disk: bool) -> bytes:
        """Give what lightens a trial of these tests, if that pays. The subject keeps its probes.

        So does all its file if that was imported mutated, since its lines may have moved.
        """
        if self.does_harm or sum(self._hits[test] for test in tests if test is not None) < MANY_HITS:
            return b""
        chosen = [pair for path, pairs in self._by_file.items() if path != subject.path for pair in pairs]
        neighbours = () if is_on_disk else self._by_file.get(subject.path, ())
        lines = range(subject.first_line, subject.last_line + 1)
        return marshal.dumps(chosen + [pair for pair in neighbours if pair[0].co_firstlineno not in lines])

    def note_pass(self, tests: Iterable[int], subject: Subject) -> None:
        for test in tests:
            if not self.is_harmless_to(test):
                self._passed_beside[test].add(subject.path)

    def is_harmless_to(self, test: int | None) -> bool:
        """A test that has passed beside mutations of two files has passed with each function lightened."""
        return test is not None and len(self._passed_beside[test]) > 1

    @cached_property
    def _hits(self) -> list[int]:
        return [sum(array("Q", test.record.counts)) for test in self._baseline.tests]

    @cached_property
    def _by_file(self) -> dict[str, list[tuple[CodeType, CodeType]]]:
        """Each function of the busy files, with its probes and with few."""
        starts, paths = zip(*sorted((site, path) for path, site in self._first_sites.items()), strict=True)
        hits = Counter[str]()
        for test in self._baseline.tests:
            for site, count in test.record.hits.items():
                hits[paths[bisect_right(starts, site) - 1]] += count
        least = BUSY_SHARE * hits.total()
        return {path: self._pairs_in(path) for path in hits if hits[path] >= least}

    def _pairs_in(self, path: str) -> list[tuple[CodeType, CodeType]]:
        if not (probed := self._catalogue.probed(path)):
            return []
        add_probes(tree := parse(self._catalogue[path].file), self._first_sites[path], self._name, only_entries=True)
        light = {tag_of(code): code for code in walk(compile_with_tags(tree, path))}
        pairs = ((code, light.get(tag)) for code in walk(probed) if (tag := tag_of(code)))
        return [(old, new) for old, new in pairs if new and new.co_firstlineno == old.co_firstlineno]
