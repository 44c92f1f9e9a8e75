"""Notes, in the baseline, what probes cannot count. A note is a kind and a text:

load, read, imports    a source file is imported, or read as text; another Python file is imported
data, lists, wrote     a file of the copy or of the temporary folder is read, a folder is listed, a file is changed
claim, made, append    a port, a database or a path outside the sandbox is used; a folder is made there; a log is
outside, variable      a file outside the project, or an environment variable, is read; no name stands for all
environment            all the variables are listed or copied, for this test's own use
child, program         a Python of the overlay is started; any other program is
leaves                 so many files were made and left, or deleted for good. Trials note this too
defaults               the defaults of a function of the source are looked at, or replaced
thread, twin           a thread is started; a module of the project is imported from an installed copy
"""

from __future__ import annotations

import os
import sys

from .audit import Auditor
from .inputs import Inputs
from .startup import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# These read source only to show it, to find doctests in it, or to pick constants from it.
ONLOOKERS = frozenset({"traceback", "warnings", "_py_warnings", "doctest", "_pytest", "hypothesis", "logging", "pdb"})
LOADER = "_mettle.worker.sandbox.loading"
RUNNER = "_pytest.assertion.rewrite"
GLANCES = {("inspect", "getframeinfo"), ("_mettle.worker.compat.pytest_internals", "should_rewrite")}
DEFAULTS = ("__defaults__", "__kwdefaults__")
DATABASE_DRIVERS = frozenset({"psycopg", "psycopg2", "MySQLdb", "oracledb", "cx_Oracle", "pyodbc"})


class Observer(Auditor):
    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self._open, self._write, self._close = os.open, os.write, os.close
        self._project = state["project"] + os.sep
        self._own = (*state["bytecode"], state["counters"], state["package"] + os.sep)
        self._probed = {str(first_site): path for path, first_site in state["probes"].items()}
        self._modules = frozenset(state["sources"].values())
        if state["has_command"]:
            self.handlers["import"] = self._on_import
        self.handlers["socket.bind"] = self.handlers["socket.connect"] = self._on_socket
        self.handlers["cpython.run_file"] = lambda _, arguments: self.reading(arguments[0])
        self.handlers["subprocess.Popen"] = self._on_popen
        self.handlers["os.putenv"] = self._on_putenv
        self.handlers["os.listdir"] = self.handlers["os.scandir"] = self._on_listing
        self.handlers.update(dict.fromkeys(("os.system", "os.exec", "os.spawn", "os.posix_spawn"), self._on_program))
        self.handlers.update(dict.fromkeys(("os.fork", "os.forkpty"), lambda *_: self.note("child", "")))
        threads = "_thread.start_new_thread", "_thread.start_joinable_thread"
        self.handlers.update(dict.fromkeys(threads, lambda *_: self.note("thread", "")))
        attributes = "object.__getattr__", "object.__setattr__", "object.__delattr__"
        self.handlers.update(dict.fromkeys(attributes, self._on_attribute))
        self._inspected: set[str] = set()
        self._inputs = Inputs(state, self.note)
        self._inputs.watch_environment()

    def note(self, kind: str, text: str) -> None:
        # Opened each time, because tests close descriptors that they do not know.
        fd = self._open(self.state["notes"], os.O_WRONLY | os.O_APPEND)
        self._write(fd, f"{kind} {text}".encode("unicode_escape") + b"\n")
        self._close(fd)

    def changing(self, event: str, path: str) -> None:
        # Making sure that a folder exists is no use of it.
        self.note("made" if event == "os.mkdir" else "claim", path)
        if event == "append":
            self.note("append", path)

    def changing_inside(self, event: str, path: str) -> None:
        self._inputs.written(path)

    def reading(self, path: Any) -> None:
        if isinstance(path, int):
            return
        path = self._fsdecode(path)
        if path.startswith(self._own):
            if loaded := self._probed.get(path.rpartition(os.sep)[2].partition("-")[0]):
                self.note("load", loaded)
            return
        is_import = path.endswith(".pyc") and f"{os.sep}__pycache__{os.sep}" in path
        if is_import:
            folder, _, name = path.rpartition(f"{os.sep}__pycache__{os.sep}")
            path = f"{folder}{os.sep}{name.partition('.')[0]}.py"
        try:
            real = self.resolved(path)
        except (OSError, ValueError):
            return
        if is_import or not real.endswith(".py") or not self._is_onlooker(sys._getframe(1)):
            self._inputs.file(real, is_import)
        name = real[len(self._project) :].replace(os.sep, "/")
        if real.startswith(self._project) and name in self.state["sources"]:
            # A file with probes is loaded from other bytecode, so this one may run unseen.
            if is_import:
                self.note("read" if name in self.state["probes"] else "load", name)
            elif not self._is_onlooker(sys._getframe(1)):
                self.note("read", name)
        elif is_import:
            self._note_if_twin(path)

    def _on_open(self, event: str, arguments: tuple[Any, ...]) -> None:
        super()._on_open(event, arguments)
        if arguments[2] & os.O_RDWR and not arguments[2] & os.O_TRUNC:
            self.reading(arguments[0])

    def _on_attribute(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note a function by its file and its name, which its tag has: `mettle:shop.py:Cart#1:add#1`."""
        if arguments[1] not in DEFAULTS or type(arguments[0]) is not type(is_within):
            return
        tag = arguments[0].__code__.co_consts[-1:]
        if not (tag and type(tag[0]) is str and tag[0].startswith("mettle:")) or tag[0] in self._inspected:
            return
        if not str(sys._getframe(2).f_globals.get("__name__")).startswith("_mettle."):
            self._inspected.add(tag[0])
            path, *scopes = tag[0].split(":")[1:]
            names = (scope.partition("#")[0] for scope in scopes if not scope.startswith("<generic"))
            self.note("defaults", f"{path}:{'.'.join(names)}")

    def _on_listing(self, event: str, arguments: tuple[Any, ...]) -> None:
        try:
            self._inputs.folder(self.resolved(self._fsdecode(arguments[0] or ".")))
        except (TypeError, OSError, ValueError):  # A descriptor, or a path that the call itself will reject.
            return

    def _on_program(self, event: str, arguments: tuple[Any, ...]) -> None:
        if sys._getframe(2).f_globals.get("__name__") != "subprocess":  # That has an event of its own.
            self.note("program", "")

    def _note_if_twin(self, path: str) -> None:
        """An import of one of the project's modules from somewhere else, such as `site-packages` or `build`."""
        for entry in sys.path:
            if isinstance(entry, str) and entry and is_within(path, entry):
                module = path[len(entry) + 1 : -len(".py")].replace(os.sep, ".").removesuffix(".__init__")
                if module in self._modules:
                    self.note("twin", f"{module} {path.removeprefix(self._project)}")

    def _is_onlooker(self, frame: FrameType | None) -> bool:
        while frame:
            module = frame.f_globals.get("__name__") or ""
            package = module.partition(".")[0]
            if module in (RUNNER, LOADER) or module.startswith(("importlib._bootstrap", "_frozen_importlib")):
                return False
            if package in ONLOOKERS or (module, frame.f_code.co_name) in GLANCES:
                return True
            if package not in sys.stdlib_module_names and package != "_mettle":
                return False
            frame = frame.f_back
        return False

    def _on_socket(self, event: str, arguments: tuple[Any, ...]) -> None:
        address = arguments[1]
        if isinstance(address, tuple) and len(address) > 1:
            if address[1]:
                self.note("claim", f"port {address[1]}")
        elif isinstance(address, (str, bytes)) and address:
            if address[:1] in ("\0", b"\0"):
                self.note("claim", f"socket {address!r}")
            else:
                self._consider(event, address, None, follow=True)

    def _on_popen(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Tell the overlay's Python, which has an observer and probes of its own, from any other program."""
        executable, command = arguments[:2]
        words = list(command) if isinstance(command, (list, tuple)) else [command]
        try:
            program = self._fsdecode(executable or words[0])
        except (TypeError, IndexError):
            program = ""
        is_ours = program == sys.executable and "-S" not in words
        if os.name == "nt" and not executable:  # The words have been joined by now.
            is_ours = program.startswith((f"{sys.executable} ", f'"{sys.executable}" ')) and " -S " not in program
        self.note("child" if is_ours else "program", "")

    def _on_import(self, event: str, arguments: tuple[Any, ...]) -> None:
        """These connect from C, and in a command's process no plugin of ours is there to watch them."""
        if (package := arguments[0].partition(".")[0]) in DATABASE_DRIVERS:
            self.note("claim", f"database {package}")

    def _on_putenv(self, event: str, arguments: tuple[Any, ...]) -> None:
        """A library that the project imports after this may depend on it, so it cannot be loaded ahead."""
        frame: FrameType | None = sys._getframe(2)
        while frame and (frame.f_globals.get("__name__") or "").partition(".")[0] in ("os", "collections"):
            frame = frame.f_back
        if frame and frame.f_code.co_filename.startswith(self._project):
            self.state.setdefault("before_putenv", list(sys.modules))
