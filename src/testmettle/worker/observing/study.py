"""Watches one subject's tests: twice unmutated, and once with each survivor."""

import marshal
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from ...model.observations import Candidate, Difference, Host, Observation, Reached
from ..runners.processes import Process
from ..runners.supervising import Allowance
from . import messages
from .comparing import Comparison
from .instrumenting import Point, TestFile
from .messages import ROOT, Survivor, Test
from .nearby import interleaved
from .picking import covering, nearest_first, to_watch
from .scripts import PRIVATE, Script
from .searching import Search, add_imports, reaching
from .suites import Insertion, Suite, ask
from .varying import Varier
from .writing import TEST_COST, Writer

INPUTS_SHOWN, MOST_CANDIDATES, MOST_CHECKS = 5, 40, 4  # The last is for one value.
MOST_HOSTS, MOST_PROBES = 5, 120
PRIVATE_TEST_COST = 460  # A candidate that costs so much is worth trying to beat.
SLOWER_BY = 10  # A mutated test may take so many times as long, and `SPARE_SECONDS` more.
SPARE_SECONDS = 3


@dataclass(frozen=True)
class Tools:
    """What a study needs of its worker."""

    suites: tuple[Suite, Suite]  # With other hash seeds, and other addresses.
    project: str
    allowance: Allowance
    file: Callable[[str], TestFile]
    insertion: Callable[[Survivor], Insertion]
    mask: Callable[[str], str]
    is_safe: Callable[[str], bool]


class Study:
    def __init__(self, tools: Tools, request: messages.Observe) -> None:
        self._tools, self._survivors, self._subject = tools, request.survivors, request.survivors[0].subject
        self._tests = tests = tools.suites[0].tests
        self._covering = {survivor.id: covering(survivor, tests) for survivor in self._survivors}
        self._watched = to_watch(list(self._covering.values()), tests)
        with_function = [test for test in tests.values() if test.function]
        self._cases = Counter(self._place(test.id) for test in with_function)
        near = [test for its_tests in self._covering.values() for test in its_tests[:1] if test.function]
        self._home = next(iter(near or nearest_first(with_function, self._subject)), None) if request.suggests else None
        self._imports: messages.Imports = {}
        self._processes: list[Process] = []

    def run(self) -> list[messages.Seen]:
        try:
            first, self._first = self._watch(self._tools.suites[0], self._tools.allowance)
            second, self._second = self._watch(self._tools.suites[1], self._tools.allowance, records=True)
            self._search = None
            if first and second and self._home:
                self._forget_the_unsafe(self._second)
                scripts = [script for watched in self._second.tests.values() for script in watched.scripts]
                self._varier = Varier(scripts, self._second.hints)
                recorded = [one for one in scripts if one.point is None]
                self._search = Search(first, second, self._focus(), self._imports, recorded, self._varier)
            return [self._observe(survivor) for survivor in self._survivors]
        finally:
            for process in self._processes:
                process.end()

    def _forget_the_unsafe(self, ran: messages.Ran) -> None:
        """Keep secrets out of the search, since a changed one would no longer be recognised."""
        is_safe, hints = self._tools.is_safe, ran.hints
        for watched in ran.tests.values():
            watched.scripts = [script for script in watched.scripts if is_safe(script.text)]
        hints.constants = dict.fromkeys(filter(is_safe, hints.constants))
        hints.keywords = {name: text for name, text in hints.keywords.items() if is_safe(text)}

    def _focus(self, survivor: Survivor | None = None) -> messages.Focus:
        """A statement has no calls of its own, so any function of its file may show its effect."""
        subject = self._subject
        path = os.path.realpath(os.path.join(self._tools.project, subject.path))
        last = subject.first_line + (survivor.source if survivor else subject.source).count("\n")
        lines = (subject.first_line, last) if subject.is_function else (0, 1 << 30)
        return messages.Focus(path, *lines, subject.is_function, subject.name)

    def _watch(
        self,
        suite: Suite,
        allowance: Allowance,
        survivor: Survivor | None = None,
        records: bool = False,
        probes: Sequence[Script] = (),
    ) -> tuple[Process | None, messages.Ran]:
        hosts = {self._place(probe.test) for probe in probes}
        names = [name for name in self._watched if not probes or self._place(name) in hosts]
        tests = [self._tests[name] for name in names]
        places = {(test.function, test.line) for test in tests}
        codes = {(where, line): self._tools.file(where[0]).instrumented(line) for where, line in places if where}
        home = self._home.file if self._home else ""
        request = messages.Run(
            names, self._focus(survivor), marshal.dumps(codes), records, home, probes, self._imports, bool(survivor)
        )
        wanted = [*names, *([self._home.id] if self._home else ())]
        process = suite.process(wanted, self._tools.insertion(survivor) if survivor else None)
        self._processes += [process] if process else []
        if not isinstance(ran := ask(process, request, allowance), messages.Ran):
            return None, messages.Ran({}, {})
        add_imports(self._imports, ran.imports)
        return process, ran

    def _place(self, test: str) -> object:
        """Give a key that the cases of one function share."""
        return self._tests[test].function, self._tests[test].line

    def _is_whole(self, test: str) -> bool:
        """Whether every case of a test's function is watched."""
        place = self._place(test)
        return sum(self._place(name) == place for name in self._watched) == self._cases[place]

    def _is_steady(self, test: str) -> bool:
        return all(test in ran.tests and ran.tests[test].outcome == "passed" for ran in (self._first, self._second))

    def _observe(self, survivor: Survivor) -> messages.Seen:
        seconds = SPARE_SECONDS + SLOWER_BY * max((one.seconds for one in self._first.tests.values()), default=0)
        tests = [test for test in self._covering[survivor.id] if self._is_steady(test.id)]
        process, ran = None, messages.Ran({}, {})
        if tests:
            process, ran = self._watch(self._tools.suites[0], Allowance(seconds, 2 * seconds), survivor)
        runs = self._first.tests, self._second.tests, ran.tests
        comparisons = [
            Comparison(test.id, runs[0][test.id], runs[1][test.id], runs[2][test.id], self._tools.mask)
            for test in tests
            if test.id in ran.tests
        ]
        observation = self._observation(survivor, comparisons, ran)
        candidates = []
        if process and self._home:
            candidates = list(self._assertions(survivor, comparisons))
            if not any(one.cost < TEST_COST and not one.repeats for one in candidates):
                candidates += self._new_tests(survivor, process)
        if process:
            process.end()
        if process and self._search and not any(one.cost < PRIVATE_TEST_COST for one in candidates):
            candidates += self._probing(survivor, Allowance(seconds, 2 * seconds))
        files = {survivor.subject.path, *(test.file for test in tests), *(one.path for one in candidates)}
        files.update(test.function[0] for test in tests if test.function)
        public = [one for one in candidates if not PRIVATE.search(f"{one.opening}\n{one.check}")]
        cheapest = sorted(dict.fromkeys(public or candidates), key=lambda one: one.cost)
        best = [[one for one in cheapest if one.kind == kind][:MOST_CANDIDATES] for kind in ("assertion", "test")]
        return messages.Seen(observation, [*best[0], *best[1]], sorted(files))

    def _observation(self, survivor: Survivor, comparisons: Sequence[Comparison], ran: messages.Ran) -> Observation:
        failed = (Difference("", "", "", one.test) for one in comparisons if ran.tests[one.test].outcome == "failed")
        failure = next(failed, None)
        in_test = failure or next(filter(None, map(self._in_test, comparisons)), None)
        by_nearness = sorted(comparisons, key=lambda one: not (in_test and one.test == in_test.test))
        in_subject = next(filter(None, (one.in_subject() for one in by_nearness)), None)
        reached: Reached = "failure" if failure else "test" if in_test else "subject" if in_subject else "nothing"
        inputs = dict.fromkeys(one.short(call.text) for one in comparisons for call in one.calls)
        best = in_test or in_subject
        tests = [self._tests[best.test]] if best else self._covering[survivor.id]
        return Observation(
            reached if comparisons else "unknown",
            survivor.subject.name,
            tests=len(comparisons),
            covering=len(self._covering[survivor.id]),
            calls=sum(not call.is_resumed for one in comparisons for call in one.calls),
            inputs=tuple(inputs)[:INPUTS_SHOWN],
            unsteady=not all(one.is_steady for one in comparisons),
            in_subject=in_subject,
            in_test=in_test,
            host=self._host(tests[0]) if tests else None,
        )

    def _host(self, test: Test) -> Host:
        if not test.function:
            return Host(test.id, test.file, test.line)
        function = self._tools.file(test.function[0]).functions.get(test.line)
        return Host(test.id, test.function[0], function[0].lineno if function else test.line)

    def _point(self, test: str, number: int) -> Point:
        function = self._tests[test].function
        assert function
        return self._tools.file(function[0]).points[number]

    def _in_test(self, comparison: Comparison) -> Difference | None:
        for (number, variable, _), _, change in comparison.values():
            if change:
                point = self._point(comparison.test, number)
                root = {"variables": variable, "call": point.text, "error": "error"}[point.kind]
                where = {"variables": "after", "call": "on", "error": "of the block on"}[point.kind]
                what = f"`{comparison.short(change.path.replace(ROOT, root))}` {where} line {point.line}"
                return comparison.difference(what, change.original, change.mutated or "")
        return None

    def _writer(self, path: str, test: Test, survivor: Survivor) -> Writer:
        return Writer(self._tools.file(path), test, self._imports.get(path, {}), self._tools.is_safe, survivor.id)

    def _assertions(self, survivor: Survivor, comparisons: Sequence[Comparison]) -> Iterator[Candidate]:
        """Write one for each difference that holds in all the cases of its function, as late in it as it lasts."""
        done: set[Any] = set()
        for comparison in comparisons:
            test = self._tests[comparison.test]
            if not test.function:
                continue
            writer, place = self._writer(test.function[0], test, survivor), self._place(test.id)
            cases = [name for name in self._watched if self._place(name) == place]
            seen = [
                ran.tests[name].values for name in cases for ran in (self._first, self._second) if name in ran.tests
            ]
            for key, found, _ in reversed(list(comparison.values())):
                point = self._point(test.id, key[0])
                kind = self._first.tests[test.id].values[key].get(f"type({ROOT})", "")
                shared = (one for one in found if all(its.get(key, {}).get(one.path) == one.original for its in seen))
                for change in list(shared)[:MOST_CHECKS] if point.after and key[2] == 1 else ():
                    if (name := (place, key[1] or point.text, change.path, change.original)) not in done:
                        done.add(name)
                        is_sure = self._is_whole(test.id)
                        yield from filter(None, [writer.assertion(point, key[1], change, kind, is_sure)])

    def _new_tests(self, survivor: Survivor, mutated: Process) -> Iterator[Candidate]:
        assert self._home
        for script, first, second, theirs in self._search.hits(mutated, survivor.line) if self._search else ():
            origin = self._tests.get(script.test)
            host = origin if origin and origin.function else self._home
            if host.function and host.function[0] != host.file:
                host = replace(host, line=0)  # Its function is inherited from another file.
            yield from self._writer(script.file, host, survivor).tests(
                script, first, second, theirs, host.file == self._home.file
            )

    @cached_property
    def _probed(self) -> dict[Script, messages.Replayed]:
        """Vary the calls that tests make, inside those tests. Keep what comes out the same in every case and run."""
        recorded = (one for name in filter(self._is_steady, self._watched) for one in self._second.tests[name].scripts)
        probes = {one.key: one for one in recorded if one.point is not None}.values()
        by_function = defaultdict(list)
        for probe in sorted(probes, key=lambda one: self._cases[self._place(one.test)]):
            by_function[self._place(probe.test)].append(probe)
        varied = [probe for its in list(by_function.values())[:MOST_HOSTS] for probe in its]
        variants = list(islice(interleaved(map(self._varier.variants, varied)), MOST_PROBES))
        runs = [
            self._watch(suite, self._tools.allowance, probes=variants)[1] for suite in self._tools.suites if variants
        ]
        steady = {}
        for probe in variants:
            cases = [name for name in self._watched if self._place(name) == self._place(probe.test)]
            seen = [ran.tests.get(name, messages.Watched()).probed.get(probe) for ran in runs for name in cases]
            if seen[0] and all(one and one.facts == seen[0].facts for one in seen):
                steady[probe] = seen[0]
        return steady

    def _probing(self, survivor: Survivor, allowance: Allowance) -> Iterator[Candidate]:
        """Try new inputs where a script cannot go: among a test's fixtures, mocks and frozen clocks."""
        if not (probes := reaching(self._probed, survivor.line, self._subject.is_function)):
            return
        process, ran = self._watch(self._tools.suites[0], allowance, survivor, probes=probes)
        if process:
            process.end()
        for name, watched in ran.tests.items():
            for probe, mutated in watched.probed.items():
                writer, point = (
                    self._writer(probe.file, self._tests[name], survivor),
                    self._point(name, probe.point or 0),
                )
                yield from writer.probes(point, probe, self._probed[probe], mutated, self._is_whole(name))
