"""Looks for scripts that tell a mutant from the original, among the recorded calls and near them."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice

from ..runners.processes import Process
from ..runners.supervising import Allowance
from .comparing import telling
from .messages import Focus, Imports, Replay, Replayed
from .nearby import interleaved
from .scripts import Script
from .suites import ask
from .varying import Varier

REPLAYING = Allowance(20, 20)  # For all the scripts of one request.
MOST_RECORDED, MOST_KEPT, MOST_SHORTENED = 120, 8, 2
VARIED = (12, 8)
"""How many scripts are varied: first of the recorded, then of the variants that take new paths."""
# Where all those fail, more are drawn at random, in each round from the most promising of the last.
ROUNDS, MOST_PARENTS = 2, 20
# A search is limited by the work of its scripts and not by the clock, so the same code gets the same suggestions.
# A thousand units take about 3 ms. These are for a generation of variants, for a mutant, and for a round.
VARYING_WORK, MUTANT_WORK, DRAWING_WORK = 150_000, 80_000, 25_000

Hit = tuple[Script, Replayed, Replayed, Replayed]
"""A script, and what it did in both unmutated processes and in the mutated one."""


class Search:
    """For one subject. Both processes are unmutated, and have other hash seeds."""

    def __init__(
        self,
        first: Process,
        second: Process,
        focus: Focus,
        imports: Imports,
        recorded: Sequence[Script],
        varier: Varier,
    ) -> None:
        self._recorded, self._varier = recorded, varier
        self._first, self._second, self._focus, self.imports = first, second, focus, imports
        self._known: dict[Script, Replayed] = {}
        self._tried: set[object] = set()
        self._paths: set[object] = set()
        self._generations = self._explore()  # Each is made when a survivor first needs it.

    def hits(self, mutated: Process, line: int) -> list[Hit]:
        """Find the simplest scripts whose outcome the mutation on this line changes."""
        hits: list[Hit] = []
        differing: list[Script] = []
        for scripts in self._stages(line):
            differing += (found := self._differing(mutated, scripts))
            hits += self._detailed(mutated, found)
            if not all(hit[0].is_private for hit in hits):
                break
        for _ in range(ROUNDS):
            if differing and not hits:  # They leave a private difference, which a later call may bring out.
                hits = self._detailed(mutated, list(dict.fromkeys(self._drawn(differing, favours_calls=True))))
        hits = sorted(hits, key=lambda hit: hit[0].cost)[:MOST_KEPT]
        return [*(self._shortened(mutated, hit) for hit in hits[:MOST_SHORTENED]), *hits]

    def _stages(self, line: int) -> Iterator[list[Script]]:
        """Give the scripts to try: those that are known, and then ever more remote ones."""
        yield self._affordable(self._known, line)
        for generation in self._generations:
            yield self._affordable(generation, line)
        for _ in range(ROUNDS):
            drawn = self._drawn(self._affordable(self._known, line), favours_calls=False)
            yield self._affordable(self._run(list(self._untried(drawn))), line)

    def _explore(self) -> Iterator[list[Script]]:
        """Run the recorded scripts, and vary one for each path that they take through the subject."""
        groups = defaultdict(list)
        for script in self._recorded:
            groups[script.test.partition("[")[0], script.steps[-1].callee, len(script.steps)].append(script)
        yield (scripts := self._run(list(islice(self._untried(interleaved(groups.values())), MOST_RECORDED))))
        for most_varied in VARIED:
            scripts = [one for one in scripts if self._known[one].lines or not self._focus.is_function]
            novel = self._on_new_paths(scripts)
            spare = [] if scripts and scripts[0].varied else [one for one in scripts[::-1] if one not in novel]
            parents = [*novel, *spare][:most_varied]
            shares = (self._share(VARYING_WORK, len(parents), parent) for parent in parents)
            variants = (self._untried(self._varier.variants(parent)) for parent in parents)
            yield (scripts := self._run(list(interleaved(map(islice, variants, shares)))))

    def _share(self, work: int, parts: int, script: Script) -> int:
        """Say how many scripts like this one can run for a part of some work."""
        return math.ceil(work / parts / self._work(script))

    def _run(self, scripts: Sequence[Script]) -> list[Script]:
        self._known |= (found := self._replay(self._first, scripts))
        return sorted(found, key=lambda script: script.cost)

    def _untried(self, scripts: Iterable[Script]) -> Iterator[Script]:
        for script in scripts:
            if script.key not in self._tried:
                self._tried.add(script.key)
                yield script

    def _on_new_paths(self, scripts: Sequence[Script]) -> list[Script]:
        novel = []
        for script in scripts:
            last = script.steps[-1]
            if (path := (self._known[script].path, last.form, last.callee.rpartition(".")[2])) not in self._paths:
                self._paths.add(path)
                novel.append(script)
        return novel

    def _affordable(self, scripts: Iterable[Script], line: int) -> list[Script]:
        """Choose the simplest of these scripts for each path that leads through a line."""
        paths, wanted = defaultdict(list), set(reaching(self._known, line, self._focus.is_function))
        for script in sorted(filter(wanted.__contains__, scripts), key=lambda one: one.cost):
            paths[self._known[script].path, script.is_private].append(script)
        # Paths take turns by the work that each has had, so quick scripts are not crowded out by slow ones.
        turns = [
            pair
            for its_scripts in paths.values()
            for pair in zip(accumulate(map(self._work, its_scripts), initial=0), its_scripts, strict=False)
        ]
        ordered = [script for _, script in sorted(turns, key=lambda turn: turn[0])]
        return ordered[: 1 + bisect_right(list(accumulate(map(self._work, ordered))), MUTANT_WORK)]

    def _work(self, script: Script) -> int:
        return self._known[script].work

    def _drawn(self, scripts: Sequence[Script], favours_calls: bool) -> Iterator[Script]:
        """Draw a round's scripts near the first of these. Each gets the same share of the work."""
        parents = scripts[:MOST_PARENTS]
        for parent in parents:
            for _ in range(self._share(DRAWING_WORK, len(parents), parent)):
                yield self._varier.drawn(parent, favours_calls)

    def _differing(self, mutated: Process, scripts: Sequence[Script]) -> list[Script]:
        """Keep the first few that end otherwise with the mutation, if only in private."""
        found = self._replay(mutated, scripts, unless=[self._known[script].digest for script in scripts])
        return sorted(found, key=lambda script: script.cost)

    def _shortened(self, mutated: Process, hit: Hit) -> Hit:
        while shorter := self._detailed(mutated, list(hit[0].shorter())):
            hit = shorter[0]
        return hit

    def _detailed(self, mutated: Process, scripts: Sequence[Script]) -> list[Hit]:
        """Keep those whose difference shows through public names, and is not chance."""
        first = self._replay(self._first, scripts, is_detailed=True)
        theirs = self._replay(mutated, list(first), is_detailed=True, unless=[seen.digest for seen in first.values()])
        second = self._replay(self._second, list(theirs), is_detailed=True)
        hits = ((script, first[script], second[script], theirs[script]) for script in second)
        return [hit for hit in hits if telling(*hit[1:])]

    def _replay(
        self,
        process: Process,
        scripts: Sequence[Script],
        is_detailed: bool = False,
        unless: Sequence[int] | None = None,
    ) -> dict[Script, Replayed]:
        request = Replay(scripts, self.imports, self._focus, is_detailed, unless)
        found, imports = (ask(process, request, REPLAYING) if scripts else None) or ({}, {})
        add_imports(self.imports, imports)
        return {scripts[place]: seen for place, seen in found.items()}


def reaching(known: Mapping[Script, Replayed], line: int, is_function: bool) -> list[Script]:
    """Keep the scripts that run a line, or the last before it that any runs: not every line has an instruction."""
    run = max((one for seen in known.values() for one in seen.lines if one <= line), default=None)
    return [script for script, seen in known.items() if run is None or run in seen.lines or not is_function]


def add_imports(known: Imports, more: Imports) -> None:
    for file, names in more.items():
        known[file] = names | known.get(file, {})
