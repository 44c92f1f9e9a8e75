"""Runs a trial by the route that it was ordered on."""

import os
import select
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..model.trials import HarnessError, Route, Trial
from .catalogue import Catalogue
from .locks import try_lock
from .messages import HASTY_CPU_LIMIT, Briefing, Order
from .outside import restore_outside
from .progress import Progress
from .sandbox import Sandbox
from .scouts import Scouts
from .supervisor import TICK, Running, Stopped, end_group, end_strays, supervise
from .wire import Wire
from .wiring import Wiring

HOST_GRACE = 1.0


def can_fork() -> bool:
    return hasattr(os, "fork") and hasattr(os, "setpgid") and sys.platform != "win32"


class Host:
    """The worker's end of a process that forks trials."""

    def __init__(
        self,
        sandbox: Sandbox,
        route: Route,
        patience: float,
        stop: threading.Event,
        kind: str = "trial",
        others: Collection[int] = (),
    ) -> None:
        """`others` are the processes of the worker's other hosts. A host with a `refusal` must be closed."""
        (its_reading, our_writing), (our_reading, its_writing) = os.pipe(), os.pipe()
        self.wire, its = Wire(our_reading, our_writing), (its_reading, its_writing)
        sandbox.reset(sandbox.pristine)
        self.process = sandbox.start({"kind": kind, "route": route, "wire": its}, its)
        Wire(*its).close()
        deadline = time.monotonic() + patience
        while not self._has_news(TICK) and time.monotonic() < deadline:
            if stop.is_set():
                end_group(self.process.pid, is_running=True)
                raise Stopped
        self.refusal = "pytest does not start there"
        with suppress(EOFError):
            if self._has_news(0):
                self.refusal = self.wire.receive()
        if not self.refusal and end_strays([*others, self.process.pid]):
            self.refusal = "a child process is running"
        # A host that refuses runs on, so its files may come and go.
        self.baselines = sandbox.pristine if self.refusal else sandbox.keep_changes(route)
        self.pid = 0  # Of the running trial.

    def _has_news(self, seconds: float | None) -> bool:
        return bool(select.select([self.wire.reading], [], [], seconds)[0])

    def fork(self, request: dict[str, Any]) -> str:
        """Start a trial, or say why not."""
        self.wire.send(request)
        if isinstance(answer := self.wire.receive(), str):
            return answer
        self.pid = answer
        return ""

    def status_within(self, seconds: float | None) -> int | None:
        return int(self.wire.receive()) if self._has_news(seconds) else None

    def close(self) -> None:
        """Let pytest end, so that what conftests set up is torn down."""
        self.wire.close()
        end_group(self.process.pid, is_running=self.process.status_within(HOST_GRACE) is None)
        self.process.status_within(None)


class Routes:
    def __init__(self, sandbox: Sandbox, catalogue: Catalogue, briefing: Briefing, stop: threading.Event) -> None:
        self._sandbox, self._catalogue, self._briefing, self._stop = sandbox, catalogue, briefing, stop
        self._hosts: dict[Route, Host] = {}
        self._closed: dict[Route, str] = {}
        self._scouts = Scouts(sandbox.layout.control)
        files = set(briefing.files or ())
        self._warm_tests = {place for place, test in enumerate(briefing.tests) if test.file in files}
        self._wiring = Wiring(sandbox.layout, catalogue, briefing)
        self._is_wired: bool | None = None

    def _guard(self, route: Route) -> None:
        """A fresh interpreter is the reference, so its code is left as it is."""
        if self._is_wired != (is_wired := route != "process"):
            self._is_wired, wiring = is_wired, self._wiring.settings if is_wired else None
            self._sandbox.audit(
                "guard", claims=self._briefing.claims, sources=list(self._catalogue.names), wiring=wiring
            )

    def strays(self, trial: Trial) -> list[int] | None:
        """Of the last trial, if they are known."""
        return [] if trial.refusal else self._wiring.strays(trial.killer) if self._is_wired else None

    def refusal(self, route: Route) -> str:
        """Why no trial can take this route. Starts its host if need be."""
        if route == "process" or route in self._hosts:
            return ""
        if self._sandbox.setup.command:
            return "`test-command` stands in for pytest"
        if not can_fork():
            return "this system cannot fork"
        if route == "warm" and self._briefing.exclusive_startup:
            return "importing the tests takes a port or a file that workers cannot share"
        if route not in self._closed:
            patience = 3 * self._briefing.limits(None, hasty=False)[1]
            self._guard(route)
            self._hosts[route] = host = Host(self._sandbox, route, patience, self._stop, others=self._pids())
            if not (reason := host.refusal):
                return ""
            self._hosts.pop(route).close()
            end_strays(self._pids())
            self._closed[route] = f"{reason} once the tests are imported" if route == "warm" else reason
        return self._closed[route]

    def run(self, order: Order) -> Trial:
        sandbox, edit, number = self._sandbox, order.edit, self._sandbox.setup.number
        if order.route == "warm" and self._warm_tests and not self._warm_tests.issuperset(order.tests or [-1]):
            order = replace(order, route="cold")
        if refusal := self.refusal(order.route):
            return Trial(order.route, number, refusal=refusal)
        host = self._hosts.get(order.route)
        self._guard(order.route)
        request = {
            "tests": order.tests,
            "hasty": order.hasty,
            "cpu_share": order.cpu_share,
            "database": order.database,
            "tolerated": order.tolerated or [],
            "fresh_chance": order.fresh_chance,
            "path": os.path.join(sandbox.layout.project, *edit.path.split("/")) if edit else "",
            "swaps": self._wiring.swaps(edit) if edit and order.route == "warm" else [],
        }
        # A warm trial has the edit on disk too: for child processes, late imports and reloads.
        on_disk = (edit.path, self._catalogue[edit.path].mutated(edit)) if edit and not order.scouts else None
        if host and edit and on_disk:
            self._wiring.prepare(edit, on_disk[1], is_needed=order.route == "cold")
        self._wiring.clear()
        sandbox.reset(host.baselines if host else sandbox.pristine, on_disk)
        progress = Progress(sandbox.layout.progress)
        try:
            if order.scouts:
                return self._scout(order, request, progress)
            if host and (refusal := host.fork(request)):
                return Trial(order.route, number, refusal=refusal)
            job = {"kind": "trial", "route": "process", "request": request}
            running = host or sandbox.start(job, variables=order.environment)
            trial = self._observe(order, running, progress)
        except (EOFError, BrokenPipeError):
            self._scouts.end()
            self._hosts.pop(order.route).close()
            return Trial(order.route, number, error=HarnessError("HostLost", "The trial's parent process died."))
        finally:
            if not (order.scouts and self._scouts.pid):
                end_strays(self._pids())
        if not trial.passed:
            sandbox.require_space()
        return trial

    def _scout(self, order: Order, request: dict[str, Any], progress: Progress) -> Trial:
        """A kill, a hang to put off, or how many of the tests passed."""
        scouts, host = self._scouts, self._hosts["warm"]
        nothing = Trial("warm", self._sandbox.setup.number, status=0, finished=True)

        def fork() -> int:
            host.fork(request | {"scout": scouts.pipes, "swaps": []})
            return host.pid

        while tests := [test for test in order.tests or () if test not in scouts.unfit and order.route == "warm"]:
            if not scouts.pid:
                scouts.start(fork)
            scouts.ask(tests, (request["path"], request["swaps"]))
            trial, answer = self._observe(order, scouts, progress), scouts.answer
            if answer.get("is_last", True):
                scouts.end()
            if not answer:
                is_slow = trial.exceeded == "wall" or (not trial.exceeded and trial.runtime > HASTY_CPU_LIMIT)
                return replace(nothing, exceeded=trial.exceeded or "cpu", killer=trial.killer) if is_slow else nothing
            if (killer := answer.get("killer")) is not None:
                test = self._briefing.tests[killer].id
                output = f"FAILED {test}\n{answer['message']}\n"
                facts = {"status": 1, "started": answer["passed"] + 1, "runtime": trial.runtime}
                return replace(nothing, failed=(test,), killer=killer, output=output, **facts)
            if "unfit" not in answer:
                return replace(nothing, started=answer["passed"], runtime=trial.runtime, refusal=answer["refusal"])
        return nothing

    def _observe(self, order: Order, running: Running, progress: Progress) -> Trial:
        def wall_limits() -> tuple[float, float]:
            # Cutting a failed test's teardown short gains nothing, and may leave things behind.
            hasty, limits = order.hasty and not progress.failures, self._briefing.limits
            return limits(progress.place, hasty)[1], limits(progress.place, hasty=False)[1]

        started = time.monotonic()
        status, exceeded = supervise(running, progress, wall_limits, self._stop, lives_on=order.scouts)
        runtime = time.monotonic() - started
        failures = progress.failures
        is_early = order.hasty and not progress.spun and exceeded != "deadlock"
        doubted = progress.doubt and not (failures or exceeded or status)
        return Trial(
            route=order.route,
            worker=self._sandbox.setup.number,
            status=status,
            finished=progress.finished and not doubted,
            started=progress.started,
            failed=tuple(test for _, test, _ in failures),
            killer=failures[0][0] if failures else progress.place,
            tolerated=tuple(progress.tolerated),
            exceeded="spin" if progress.spun else exceeded,
            limit=exceeded and self._briefing.limits(progress.place, is_early, order.cpu_share)[exceeded != "cpu"],
            runtime=runtime,
            output="".join(f"FAILED {test}\n{message}\n" for _, test, message in failures),
            log="" if order.scouts else self._sandbox.read_log(),
            error=HarnessError(*progress.error) if progress.error else None,
        )

    def _pids(self) -> list[int]:
        return [host.process.pid for host in self._hosts.values()]

    def close(self) -> None:
        self._scouts.end()
        while self._hosts:
            self._hosts.popitem()[1].close()
        # What the last mutant left outside the copy would fail the user's next run. A later holder clears up itself.
        if self._briefing.kept and (lock := try_lock(self._sandbox.setup.lock)) is not None:
            restore_outside(self._briefing.kept)
            os.close(lock)
