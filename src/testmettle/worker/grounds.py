"""Starts and watches the runs of a hunt."""

import json
import os
import threading
from typing import Any

from .progress import Progress
from .routes import Host, can_fork
from .sandbox import Sandbox
from .supervisor import Running, end_strays, supervise

STARTUP_LIMIT = 1800.0


class Grounds:
    def __init__(self, sandbox: Sandbox, stop: threading.Event) -> None:
        self._sandbox, self._stop = sandbox, stop
        self._host: Host | None = None
        self._may_fork = can_fork()
        sandbox.audit(None)
        sandbox.layout.records.write_bytes(b"")

    def run(
        self, request: dict[str, Any] | None, warm: bool, limit: float, variables: dict[str, str]
    ) -> dict[str, Any]:
        """Without a request, the suite is only collected. `limit` is in seconds for each test."""
        sandbox = self._sandbox
        if warm and self._may_fork and not self._host:
            os.truncate(sandbox.layout.records, 0)
            self._host = Host(sandbox, "warm", STARTUP_LIMIT, self._stop, "hunt")
            if self._host.refusal:
                self.close()
                self._may_fork = False
            if request is None and (news := self._news(None, None, warm=self._may_fork))["events"]:
                return news
        host = self._host if warm else None
        sandbox.reset(host.baselines if host else sandbox.pristine)
        os.truncate(sandbox.layout.records, 0)
        progress = Progress(sandbox.layout.progress)
        job: dict[str, Any] = {"kind": "hunt", "request": request}

        def limits() -> tuple[float, float]:
            return (limit, limit) if progress.started else (STARTUP_LIMIT, STARTUP_LIMIT)

        try:
            running: Running
            if host and request:
                host.fork(request)
                running = host
            else:
                if request and request["arguments"] is not None:
                    root, copy = sandbox.setup.root, str(sandbox.layout.project)
                    job["arguments"] = [word.replace(root, copy) for word in request["arguments"]]
                running = sandbox.start(job, variables=variables)
            status, exceeded = supervise(running, progress, limits, self._stop)
        except (EOFError, BrokenPipeError):  # A test killed the host.
            self.close()
            self._may_fork = False
            return self.run(request, False, limit, variables)
        finally:
            end_strays([self._host.process.pid] if self._host else [])
        sandbox.require_space()
        return self._news(status, exceeded, warm=bool(host))

    def _news(self, status: int | None, exceeded: str | None, warm: bool) -> dict[str, Any]:
        events = [json.loads(line) for line in self._sandbox.layout.records.read_bytes().split(b"\n")[:-1]]
        return {"events": events, "status": status, "exceeded": exceeded, "warm": warm, "log": self._sandbox.read_log()}

    def close(self) -> None:
        if self._host:
            self._host.close()
            end_strays(())
        self._host = None
