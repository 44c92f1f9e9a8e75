"""Takes most probes out of a long trial. With a mutation, all that is needed of them is which functions run."""

import marshal
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from ..model.baseline import Baseline
from ..model.subjects import Subject
from ..mutation.source import parse
from ..protocol import Swap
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

    def swaps(self, tests: Iterable[int | None], subject: Subject, is_on_disk: bool) -> bytes:
        """Give what lightens a trial of these tests, if that pays. The subject keeps its probes.

        So does all its file if that was imported mutated, since its lines may have moved.
        """
        if sum(self._hits[test] for test in tests if test is not None) < MANY_HITS:
            return b""
        chosen = [swap for path, swaps in self._by_file.items() if path != subject.path for _, swap in swaps]
        neighbours = () if is_on_disk else self._by_file.get(subject.path, ())
        chosen += [swap for line, swap in neighbours if not subject.first_line <= line <= subject.last_line]
        return marshal.dumps(chosen)

    @cached_property
    def _hits(self) -> list[int]:
        return [sum(array("Q", test.record.counts)) for test in self._baseline.tests]

    @cached_property
    def _by_file(self) -> dict[str, list[tuple[int, Swap]]]:
        """A swap for each function of the busy files, with its first line."""
        starts, paths = zip(*sorted((site, path) for path, site in self._first_sites.items()), strict=True)
        hits = Counter[str]()
        for test in self._baseline.tests:
            for site, count in test.record.hits.items():
                hits[paths[bisect_right(starts, site) - 1]] += count
        least = BUSY_SHARE * hits.total()
        return {path: self._swaps_in(path) for path in hits if hits[path] >= least}

    def _swaps_in(self, path: str) -> list[tuple[int, Swap]]:
        if not (probed := self._catalogue.probed(path)):
            return []
        add_probes(tree := parse(self._catalogue[path].file), self._first_sites[path], self._name, only_entries=True)
        light = {tag_of(code): code for code in walk(compile_with_tags(tree, path))}
        return [
            (code.co_firstlineno, (tag, code.co_code, light[tag], ()))
            for code in walk(probed)
            if (tag := tag_of(code)) and tag in light and light[tag].co_firstlineno == code.co_firstlineno
        ]
