"""A worker's main process. It answers the engine's requests, and never runs the project's code itself."""

import ast
import importlib.util
import json
import os
import platform
import queue
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..model.errors import UserError
from . import linux
from .catalogue import Catalogue
from .child import read_briefing
from .copies import remove
from .databases import made_databases
from .grounds import Grounds
from .messages import Edit, Order, Setup
from .outlines import outline_of
from .overlay import site_folders
from .passes import plain_pytest, survey_pass
from .routes import Routes
from .sandbox import Sandbox
from .supervisor import Stopped, end_group, end_strays

CLEAN_UP_PATIENCE = 30


class Service:
    """Each public method is a request."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._sandbox: Sandbox | None = None
        self._routes: Routes | None = None
        self._grounds: Grounds | None = None

    def hello(self) -> dict[str, Any]:
        packages = sorted(name for folder in site_folders() for name in os.listdir(folder) if name.endswith("-info"))
        has_pytest = importlib.util.find_spec("pytest") is not None
        return {"version": platform.python_version(), "has_pytest": has_pytest, "packages": packages}

    def open(self, folder: str, sources: dict[str, str]) -> None:
        self._folder, self._catalogue = Path(folder), Catalogue(Path(folder), sources)

    def extend(self, plugins: list[str], ignore_calls: list[str], operators: list[str]) -> None:
        self._catalogue.extend(plugins, ignore_calls, operators)
        if sandbox := self._sandbox:
            self._catalogue.plugins.set_up_worker(sandbox.setup.number, sandbox.environment)

    def extensions(self) -> dict[str, Any]:
        return self._catalogue.extensions()

    def subjects(self, path: str) -> dict[str, Any]:
        answer = self._catalogue.subjects(path)
        return answer if "problem" in answer else answer | {"has_pragmas": "mutate" in self._catalogue[path].file.text}

    def mutations(self, path: str, places: list[int], operators: list[str], functions_only: bool) -> list[Any]:
        return self._catalogue[path].describe(places, operators, functions_only)

    def outline(self, path: str, is_probed: bool) -> dict[str, Any] | None:
        """None if the file is not Python that this interpreter can read."""
        try:
            if is_probed:
                outline = outline_of(self._catalogue[path].tree, path, self._catalogue[path].sites)
            else:
                outline = outline_of(ast.parse((self._folder / path).read_bytes()), path, None)
        except (SyntaxError, ValueError, OSError, RecursionError):
            return None
        return vars(outline) | {"functions": [vars(function) for function in outline.functions]}

    def prepare(self, setup: dict[str, Any]) -> None:
        self._sandbox = Sandbox(Setup(**setup))

    def be_serial(self, serial: bool) -> None:
        assert self._sandbox
        self._sandbox.is_serial = serial

    def survey(self, probed: list[str], job: dict[str, Any]) -> dict[str, Any]:
        assert self._sandbox
        return survey_pass(self._sandbox, self._catalogue, probed, job, self._stop)

    def plain(self, in_place: bool) -> dict[str, Any]:
        assert self._sandbox
        self._close_routes()
        return plain_pytest(self._sandbox, in_place, self._stop)

    def refusal(self, route: Any) -> str:
        return self._briefed().refusal(route)

    def trial(self, edit: dict[str, Any] | None, **order: Any) -> dict[str, Any]:
        trial = self._briefed().run(Order(edit=Edit(**edit) if edit else None, **order))
        strays = self._briefed().strays(trial)
        return vars(trial) | {"error": trial.error and asdict(trial.error), "strays": strays}

    def hunt(self, **request: Any) -> dict[str, Any]:
        assert self._sandbox
        self._grounds = self._grounds or Grounds(self._sandbox, self._stop)
        return self._grounds.run(**request)

    def _briefed(self) -> Routes:
        assert self._sandbox
        if not self._routes:
            self._routes = Routes(self._sandbox, self._catalogue, read_briefing(self._sandbox.layout), self._stop)
        return self._routes

    def _close_routes(self) -> None:
        if self._routes:
            self._routes.close()
        if self._grounds:
            self._grounds.close()
        self._routes = self._grounds = None

    def _close(self) -> None:
        """Leave nothing behind, also when the engine was killed and cannot clear up itself."""
        self._close_routes()
        end_strays(())
        if not (sandbox := self._sandbox):
            return
        if made_databases(sandbox.layout, sandbox.setup.number).exists():
            with suppress(OSError):
                sandbox.reset(sandbox.pristine)
                sandbox.audit(None)
                cleaner = sandbox.start({"kind": "clean-up"})
                end_group(cleaner.pid, is_running=cleaner.status_within(CLEAN_UP_PATIENCE) is None)
                end_strays(())
        if hasattr(self, "_catalogue"):
            with suppress(Exception):  # A plugin's fault must not leave the copy behind.
                self._catalogue.plugins.tear_down_worker()
        remove(sandbox.layout.folder)
        if not any(Path(sandbox.setup.scratch).glob("w*")):
            with suppress(OSError):
                remove(sandbox.setup.scratch)


def main() -> None:
    linux.adopt_orphans()
    answers = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
    stop = threading.Event()
    threading.Thread(target=_listen, args=(requests, stop), daemon=True).start()
    service = Service(stop)
    try:
        while request := requests.get():
            try:
                answer = {"result": getattr(service, request["name"])(**request["arguments"])}
            except Stopped:
                break
            except UserError as error:
                answer = {"error": [error.problem, error.remedy, error.detail], "is_users": True}
            except Exception as error:
                answer = {"error": [type(error).__name__, str(error), traceback.format_tb(error.__traceback__)]}
                answer["errno"] = getattr(error, "errno", None)
            data = memoryview(json.dumps(answer).encode() + b"\n")
            while data:
                data = data[answers.write(data) :]
    except BrokenPipeError:
        pass
    finally:
        service._close()
    os._exit(0)  # The listening thread may hold standard input.


def _listen(requests: "queue.SimpleQueue[dict[str, Any] | None]", stop: threading.Event) -> None:
    """Apart from the work, so that a running trial ends when the engine goes away."""
    for line in sys.stdin.buffer:
        if not line.endswith(b"\n"):
            break
        request = json.loads(line)
        if request["name"] == "give up":
            stop.set()
        else:
            stop.clear()
            requests.put(request)
    stop.set()
    requests.put(None)
