"""A scout: one warm fork that tries many mutations, to spare most kills a fork of their own.

It only ever shows a kill: a test fails with the mutation, passes without it, and fails with it again. It uses only
tests that leave nothing behind, and ends at the first sign that something was.
"""

import os
from collections import Counter
from collections.abc import Callable
from typing import Any, NoReturn

from . import startup
from .audit import CHANGING, WRITING
from .calls import calls_within
from .globals import Globals
from .swapping import LiveCode
from .wire import Wire

LIFE = 150  # Mutations.
# After these a test's outcome may rest on something that swapping code back does not undo, or does not reach.
LASTING_EVENTS = (
    *CHANGING,
    *("subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"),
    *("socket.bind", "socket.connect", "_thread.start_new_thread", "_thread.start_joinable_thread"),
)


class Scout:
    def __init__(self, project: str, live: LiveCode, state: Globals, failure_of: Callable[[int], str | None]) -> None:
        """`failure_of` runs a test, and gives its message if it fails."""
        self._project, self._live, self._state, self._failure_of = project, live, state, failure_of
        self._importable = project, *([startup.state["tripwires"].folder] if "tripwires" in startup.state else [])
        self._is_spoilt = False
        handlers = startup.state["auditor"].handlers
        for event in (*LASTING_EVENTS, "open"):
            handlers[event] = self._noticing(handlers.get(event))

    def _noticing(self, guard: Any) -> Callable[[str, tuple[Any, ...]], None]:
        def notice(event: str, arguments: tuple[Any, ...]) -> None:
            # An import of the project's would take the file on disk, which has no mutation.
            if event != "open" or arguments[2] & WRITING or self._is_import(str(arguments[0])):
                self._is_spoilt = True
            if guard:
                guard(event, arguments)

        return notice

    def _is_import(self, path: str) -> bool:
        return path.endswith(".pyc") and path.startswith(self._importable)

    def serve(self, wire: Wire) -> NoReturn:
        try:
            for left in reversed(range(LIFE)):
                answer = self._search(wire.receive())
                answer["is_last"] = self._is_spoilt or not left
                wire.send(answer)
                if self._is_spoilt:
                    break
        finally:
            os._exit(0)

    def _search(self, request: dict[str, Any]) -> dict[str, Any]:
        answer: dict[str, Any] = {"proven": [], "passed": 0, "refusal": self._live.refusal(*request["edit"])}
        for place in () if answer["refusal"] else request["tests"]:
            if place in request["unproven"]:
                if not self._leaves_nothing(place):
                    self._is_spoilt = True
                    return answer | {"unfit": place}
                answer["proven"].append(place)
            if self._mutated(place, request) is not None:
                is_kill = not self._is_spoilt and self._failure_of(place) is None
                if is_kill and (message := self._mutated(place, request)) is not None:
                    answer |= {"killer": place, "message": message}
                else:
                    self._is_spoilt = True
                break
            if self._is_spoilt:
                break
            answer["passed"] += 1
        if self._is_spoilt or self._state.changed():
            self._is_spoilt = True
            answer.pop("killer", None)
        return answer

    def _mutated(self, place: int, request: dict[str, Any]) -> str | None:
        originals = self._live.swap(*request["edit"])
        failure = self._failure_of(place)
        for function, code in originals:
            function.__code__ = code
        return failure

    def _leaves_nothing(self, place: int) -> bool:
        """A test that fills a cache, even one that no variable shows, calls less the second time."""
        first = self._calls(place)
        return first is not None and first == self._calls(place) and not (self._is_spoilt or self._state.changed())

    def _calls(self, place: int) -> Counter[int] | None:
        """Of the project's functions. None if the test fails."""
        with calls_within(self._project) as calls:
            failure = self._failure_of(place)
        return Counter(map(id, calls)) if failure is None else None
