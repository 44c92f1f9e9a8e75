"""Looks for scripts that tell a mutant from the original, among the recorded calls and near them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from ..runners.processes import Process
from ..runners.supervising import Allowance
from .messages import Focus, Imports, Replay, Replayed
from .scripts import Script
from .suites import ask
from .varying import Varier, interleaved

REPLAYING = Allowance(20, 20)  # For all the scripts of one request.
MOST_RECORDED, MOST_TRIED, MOST_KEPT, MOST_SHORTENED = 120, 500, 8, 2
GENERATIONS = ((12, 500), (6, 250))
"""How many scripts are varied, and how many variants are run: first of the recorded, then of those on new paths."""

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

    def _explore(self) -> None:
        """Run the recorded scripts, and vary one for each path that they take through the subject."""
        groups = defaultdict(list)
        for script in self._recorded:
            groups[script.test.partition("[")[0], script.steps[-1].callee, len(script.steps)].append(script)
        scripts = self._run(interleaved(groups.values()), MOST_RECORDED)
        for most_varied, most_run in GENERATIONS:
            novel = self._on_new_paths(scripts)
            spare = [] if scripts and scripts[0].varied else [one for one in scripts[::-1] if one not in novel]
            scripts = self._run(interleaved(map(self._varier.variants, [*novel, *spare][:most_varied])), most_run)

    def _run(self, scripts: Iterable[Script], most: int) -> list[Script]:
        chosen = list(islice(self._untried(scripts), most))
        self._known |= (found := self._replay(self._first, chosen))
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
            if (path := (self._known[script].lines, last.form, last.callee.rpartition(".")[2])) not in self._paths:
                self._paths.add(path)
                novel.append(script)
        return novel

    def hits(self, mutated: Process, line: int) -> list[Hit]:
        """Find the simplest scripts whose outcome the mutation on this line changes."""
        if not self._tried:
            self._explore()
        scripts = sorted(reaching(self._known, line, self._focus.is_function), key=lambda one: one.cost)[:MOST_TRIED]
        differing = self._replay(mutated, scripts, unless=[self._known[script].digest for script in scripts])
        hits = self._detailed(mutated, list(differing))[:MOST_KEPT]
        return [*(self._shortened(mutated, hit) for hit in hits[:MOST_SHORTENED]), *hits]

    def _shortened(self, mutated: Process, hit: Hit) -> Hit:
        while shorter := self._detailed(mutated, list(hit[0].shorter())):
            hit = shorter[0]
        return hit

    def _detailed(self, mutated: Process, scripts: Sequence[Script]) -> list[Hit]:
        """Keep those whose difference shows through public names, and is not chance."""
        first = self._replay(self._first, scripts, is_detailed=True)
        theirs = self._replay(mutated, list(first), is_detailed=True, unless=[seen.digest for seen in first.values()])
        second = self._replay(self._second, list(theirs), is_detailed=True)
        steady = (script for script, seen in second.items() if seen.facts != theirs[script].facts)
        return [(script, first[script], second[script], theirs[script]) for script in steady]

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
