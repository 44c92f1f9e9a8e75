"""Answers a worker's requests about observing."""

import itertools
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ... import protocol
from ...model.secrets import Secrets
from ...model.wording import inert
from ...mutation.compiling import Unit
from ...mutation.source import SourceFile, decode, parse, with_subject
from ..defaults import edited_default
from ..runners.processes import Processes
from ..runners.supervising import Allowance
from ..shapes import replacements
from . import messages
from .instrumenting import TestFile
from .study import Study, Tools
from .suites import Insertion, Suite, ask, files_of

LONGEST_TEST = 60.0  # Seconds, unless the `timeout` setting is longer.
SHORTEST_FOLDER = 4  # A shorter path, such as `/`, is in any text.


class Observer:
    def __init__(self, processes: Processes, start: messages.Start) -> None:
        self._processes, self._sandbox = processes, processes.sandbox
        sandbox, layout = self._sandbox, self._sandbox.layout
        sandbox.watch("guard", has_probes=False)
        confinement = protocol.Confinement(start.memory, [str(layout.folder), str(layout.databases), "/dev", "/proc"])
        arguments = [*sandbox.pytest_args, "--assert=plain"]
        self._job = processes.job("trial", arguments=arguments, confinement=confinement, saves_template=start.leads)
        self._files = None if start.tests is None else files_of(start.tests)
        self._allowance = Allowance(*[max(LONGEST_TEST, start.timeout or 0)] * 2)
        self._secrets = Secrets.of(sandbox.environment)
        self._numbers = itertools.count()
        self._tools: Tools | None = None
        self._edited: Suite | None = None
        self._tree = cache(lambda path: parse(self._source(path)))

    def answer(self, request: protocol.Observing[Any]) -> object:
        match request:
            case messages.Observe():
                self._tools = self._tools or self._make_tools()
                return Study(self._tools, request).run()
            case messages.RunEdited(paths, edited, variables, only):
                suite = self._edit(edited, variables, None if only is None else files_of(only))
                tests = [test for test in suite.tests.values() if paths is None or _files_of(test).intersection(paths)]
                return self._run(suite, [test for test in tests if only is None or test.id in only], None)
            case messages.Challenge(edited, survivor, function):
                last = self._edited
                suite = last if last and last.edited == edited and last.is_whole else self._edit(edited, {}, None)
                return self._run(suite, [test for test in suite.tests.values() if test.function == function], survivor)
        raise TypeError(f"a worker takes no {type(request).__name__}")

    def _make_tools(self) -> Tools:
        other = {"PYTHONHASHSEED": str((int(self._sandbox.setup.hash_seed) + 1) % 2**32)}
        first, second = (self._suite(self._files, variables) for variables in ({}, other))
        project, file = str(self._sandbox.layout.project), cache(lambda path: TestFile(self._source(path)))
        return Tools((first, second), project, self._allowance, file, self._insertion, self._mask, self._is_safe)

    def _suite(
        self, files: frozenset[str] | None, variables: Mapping[str, str], edited: Mapping[str, bytes] = {}
    ) -> Suite:
        return Suite(self._processes, self._job, f"observing-{next(self._numbers)}", files, variables, edited)

    def _edit(self, edited: Mapping[str, bytes], variables: Mapping[str, str], files: frozenset[str] | None) -> Suite:
        for suite in filter(None, [*(self._tools.suites if self._tools else ()), self._edited]):
            suite.close()
        self._tools, self._edited = None, self._suite(files, variables, edited)
        return self._edited

    def _run(
        self, suite: Suite, tests: list[messages.Test], survivor: messages.Survivor | None
    ) -> list[messages.Ending]:
        """Give no ending for any test if the process hangs or dies."""
        names = [test.id for test in tests]
        process = suite.process(names, self._insertion(survivor) if survivor else None)
        ran = ask(process, messages.Run(names, stops_at_failure=bool(survivor)), self._allowance)
        if process:
            process.end()
        watched = ran.tests if isinstance(ran, messages.Ran) else {}
        return [messages.Ending(suite.tests[name], one.outcome, one.lines) for name, one in watched.items()]

    def _source(self, path: str) -> SourceFile:
        setup = self._sandbox.setup
        return decode(path, "", Path(setup.original, setup.inside, path).read_bytes())

    def _insertion(self, survivor: messages.Survivor) -> Insertion:
        subject = survivor.subject
        file, swaps = self._source(subject.path), None
        unit = None if survivor.needs_import else Unit(file, self._tree(subject.path), subject)
        if unit and not edited_default(unit, subject.source, survivor.source):
            pairs = list(
                replacements(*(unit.compile(text, subject.path) for text in (subject.source, survivor.source)))
            )
            swaps = {(old.co_firstlineno, old.co_name): new for old, new in pairs}
            swaps = swaps if len(swaps) == len(pairs) else None  # Two lambdas on one line cannot be told apart.
        return Insertion(subject.path, with_subject(file, subject, survivor.source), swaps)

    def _mask(self, text: str) -> str:
        return self._secrets.mask(self._sandbox.layout.outside(text))

    def _is_safe(self, code: str) -> bool:
        """Whether code holds no secret, no path of this machine's, and nothing that a CI system would obey."""
        setup = self._sandbox.setup
        folders = Path(setup.scratch).name, setup.root, os.path.expanduser("~"), "pytest-of-"
        spellings = {repr(folder)[1:-1] for folder in folders if len(folder) >= SHORTEST_FOLDER}
        return not any(one in code for one in spellings) and inert(self._mask(code)) == code


def _files_of(test: messages.Test) -> set[str]:
    return {test.file, *(test.function or ())[:1]}
