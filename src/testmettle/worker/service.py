"""A worker's main process. It answers the coordinator's requests, and never runs the project's code itself."""

import importlib.util
import os
import platform
import queue
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import protocol
from ..model.errors import UserError
from ..model.trials import SIGNALLED, HarnessError
from . import debug
from .baseline import BaselineRun, plain_pytest
from .catalogue import Catalogue
from .channel import Channel
from .deciding import Decider
from .hunting import Hunter
from .integrations.django import made_databases
from .lightening import Lightener
from .runners.base import Context
from .runners.dispatch import Runners
from .runners.processes import Processes, Stopped
from .runners.servers import CollectedServer
from .runners.standby import Standby
from .runners.supervising import Allowance, Watch
from .sandbox import linux
from .sandbox.copies import remove
from .sandbox.overlay import site_folders
from .sandbox.sandbox import Sandbox
from .turns import Turn

# For dropping the test databases, as the worker ends.
CLEAN_UP = Allowance(30, 30)


class Service:
    _processes: Processes

    def __init__(self, channel: Channel, stop: threading.Event) -> None:
        self._channel, self._stop = channel, stop
        self._turn = Turn()
        self._sandbox: Sandbox | None = None
        self._catalogue: Catalogue | None = None
        self._baseline_run: BaselineRun | None = None

    def answer(self, request: protocol.Request[Any]) -> object:
        if isinstance(request, protocol.Decide):  # Its threads take turns by themselves.
            return self._decider.decide(request)
        with self._turn.held():
            return self._answer(request)

    def _answer(self, request: protocol.Request[Any]) -> object:
        match request:
            case protocol.Hello():
                return _describe_interpreter()
            case protocol.Prepare(setup):
                if self._sandbox:
                    self._processes.close()
                self._sandbox = Sandbox(setup)
                self._processes = Processes(self._sandbox, self._stop)
                self._server = CollectedServer(self._sandbox, self._processes)
                self._standby = Standby(self._sandbox, self._processes)
                return None
            case protocol.Renew(changed) if self._sandbox:
                self._standby.take_in(changed)
                self._sandbox.renew(changed)
                return None
            case protocol.Open():
                self._catalogue = Catalogue(request)
                if self._sandbox:
                    self._sandbox.sources = request.modules
                    self._catalogue.plugins.set_up_worker(self._sandbox.setup.number, self._sandbox.environment)
                return self._catalogue.extensions
        assert self._catalogue
        match request:
            case protocol.ListSubjects(path):
                return self._catalogue.listing(path)
            case protocol.ListMutations():
                return self._catalogue.mutations(request)
        assert self._sandbox
        return self._answer_in_sandbox(request, self._sandbox, self._catalogue)

    def _answer_in_sandbox(self, request: protocol.Request[Any], sandbox: Sandbox, catalogue: Catalogue) -> object:
        match request:
            case protocol.CompileProbes(path, first_site):
                catalogue.compile_probes(path, first_site, sandbox.layout.bytecode, sandbox.setup.probe_name)
            case protocol.UseProbes(first_sites, site_count):
                sandbox.use_probes(first_sites, site_count)
                catalogue.use_probes(sandbox.layout.bytecode, first_sites)
            case protocol.StartBaseline():
                self._baseline_run = BaselineRun(sandbox, self._processes, request)
                return self._baseline_run.collection
            case protocol.FinishBaseline() if not self._baseline_run:  # This worker replaces one that died.
                return protocol.Ending(SIGNALLED + 9, False, "", "")
            case protocol.FinishBaseline() if self._baseline_run:
                return self._baseline_run.finish(request, self._channel.send)
            case protocol.RunPytest(in_users_folder, flags):
                self._close_processes(sandbox)
                return plain_pytest(sandbox, self._processes, in_users_folder, flags)
            case protocol.StandBy(has_baseline):
                self._close_processes(sandbox)
                self._standby.start(has_baseline)
            case protocol.WarmUp():
                self._server.start()
            case protocol.Brief():
                self._brief(request, sandbox, catalogue)
            case protocol.Vet(repeats):
                return self._decider.vet(repeats)
            case protocol.Check(trial):
                return self._decider.check(trial)
            case protocol.FindReaders(differences):
                return list(map(self._runners.fresh_import.comparer.readers_of, differences))
            case protocol.FindInfections(tasks):
                from .runners.infecting import find_infections

                return find_infections(self._context, self._runners.fresh_import, catalogue, tasks)
            case protocol.Account():
                return self._runners.account()
            case protocol.StartHunt():
                self._hunter = Hunter(sandbox, self._processes)
                return self._hunter.start(request)
            case protocol.Hunt():
                return self._hunter.run(request)
            case protocol.Observing():
                from .observing import messages, observer

                if isinstance(request, messages.Start):
                    self._observer = observer.Observer(self._processes, request)
                    return None
                return self._observer.answer(request)
            case _:
                raise TypeError(f"a worker takes no {type(request).__name__}")
        return None

    def _brief(self, request: protocol.Brief, sandbox: Sandbox, catalogue: Catalogue) -> None:
        baseline = request.baseline
        if baseline.is_serial or baseline.has_exclusive_startup:
            self._close_processes(sandbox)
        sandbox.is_serial = baseline.is_serial
        sandbox.claims = frozenset(filter(os.path.isabs, baseline.noted("claim", "made")))
        lightener = Lightener(baseline, catalogue, sandbox.first_sites, sandbox.setup.probe_name)
        context = Context(sandbox, self._processes, baseline, request.limits, request.kept, self._turn, lightener)
        context.flaky |= request.flaky
        self._context, self._runners = context, Runners(context, self._server)
        self._decider = Decider(context, self._runners, catalogue, self._channel.send)

    def _close_processes(self, sandbox: Sandbox) -> None:
        self._processes.close()
        self._server = CollectedServer(sandbox, self._processes)

    def close(self) -> None:
        """Leave nothing behind, also when the coordinator was killed and cannot clear up itself."""
        if not (sandbox := self._sandbox):
            return
        with self._turn.held():
            self._processes.close()
        if made_databases(sandbox.layout, sandbox.setup.number).exists():
            with suppress(OSError):
                self._drop_databases(sandbox)
        if self._catalogue:
            with suppress(Exception):  # A plugin's fault must not leave the copy behind.
                self._catalogue.plugins.tear_down_worker()
        remove(sandbox.layout.folder)
        if not any(Path(sandbox.setup.scratch).glob("w*")):
            with suppress(OSError):
                remove(sandbox.setup.scratch)

    def _drop_databases(self, sandbox: Sandbox) -> None:
        """Start the framework once more, and collect nothing: only the project's settings are needed."""
        sandbox.reset(sandbox.pristine)
        sandbox.watch(None, has_probes=False)
        job = self._processes.job("clean-up")
        process = self._processes.spawn(job)
        for request in (job, protocol.Collect(keys=())):
            process.ask(request, Watch(lambda step: (CLEAN_UP, CLEAN_UP), may_interrupt=False, outlasts_stop=True))
        process.end()


def _describe_interpreter() -> protocol.Interpreter:
    packages = sorted(name for folder in site_folders() for name in os.listdir(folder) if name.endswith("-info"))
    return protocol.Interpreter(platform.python_version(), importlib.util.find_spec("pytest") is not None, packages)


def main() -> None:
    linux.adopt_orphans()
    channel, stop = Channel.from_standard_streams(), threading.Event()
    requests: queue.SimpleQueue[protocol.Request[Any] | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(channel, requests, stop), daemon=True).start()
    service = Service(channel, stop)
    try:
        with suppress(BrokenPipeError, Stopped):
            while (request := requests.get()) and not stop.is_set():
                debug.log("from the coordinator", request)
                channel.send(_answer(service, request))
    finally:
        stop.set()
        service.close()
    os._exit(0)  # The listening thread may hold the pipe.


def _answer(service: Service, request: protocol.Request[Any]) -> object:
    try:
        return service.answer(request)
    except Stopped:
        raise
    except UserError as error:
        return protocol.Refused(error.problem, error.remedy, error.detail)
    except Exception as error:
        backtrace = tuple(traceback.format_tb(error.__traceback__))
        return protocol.Broke(HarnessError(type(error).__name__, str(error), backtrace), getattr(error, "errno", None))


def _listen(
    channel: Channel, requests: "queue.SimpleQueue[protocol.Request[Any] | None]", stop: threading.Event
) -> None:
    """Receive apart from the work, so that a running trial ends when the coordinator goes away."""
    try:
        with suppress(EOFError):
            while True:
                requests.put(channel.receive())
    finally:
        stop.set()
        requests.put(None)
