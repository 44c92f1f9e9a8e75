"""The pytest plugin that every run in a sandbox has. It turns off what only costs time, and keeps the rest."""

import os
import sys
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import pytest

from ..model.errors import UserError
from . import hypotheses
from .chance import Chance
from .databases import Databases
from .layout import Layout
from .messages import Setup
from .progress import Reporter
from .trimming import has_listeners

Wrapper = Generator[None, Any, None]

# Options of pytest and its plugins, set where they exist.
OPTIONS = {
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "looponfail": False,
    "usepdb": False,
    "trace": False,
    "stepwise": False,
    "xmlpath": None,
    "htmlpath": None,
    "report_log": None,
    "pastebin": None,
    "durations": None,
    "mettle_record": False,
    "mettle_gate": False,
    "mettle_expect": None,
    "color": "no",
}
SHUFFLE_SEED = 1
MESSAGE_CAP = 4000


class Driver:
    def __init__(self, setup: Setup, layout: Layout) -> None:
        self.setup, self.layout = setup, layout
        self.reporter = Reporter(layout.progress)
        self.databases = Databases(layout, setup.number)
        self._fixed_chance = Chance()
        self._wanted: set[Path] | None = None  # The only test files to collect, and the folders above them.
        self.keys: dict[pytest.Item, str] = {}
        self._siblings: Counter[str] = Counter()

    def before_conftests(self) -> None:
        """Pytest and its plugins are loaded, and usually none of the project."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        # Not `--no-cov`, under which pytest-cov fails a test that is marked `no_cover`.
        early_config.known_args_namespace.cov_source = []
        if reruns := sys.modules.get("pytest_rerunfailures"):
            # With xdist installed it would start a thread to serve xdist's workers, and rule out forking.
            reruns.HAS_PYTEST_HANDLECRASHITEM = False  # type: ignore[attr-defined]
        self.before_conftests()
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        options = vars(config.option)
        options.update({name: value for name, value in OPTIONS.items() if name in options}, maxfail=0)
        if options.get("randomly_seed") in ("default", "last"):
            options["randomly_seed"] = SHUFFLE_SEED
        if str(options.get("random_order_seed")).startswith("default:"):
            options["random_order_seed"] = f"default:{SHUFFLE_SEED}"
        basetemp = options.get("basetemp")
        if not basetemp or not Path(basetemp).resolve().is_relative_to(self.layout.project):
            options["basetemp"] = str(self.layout.temporary / "pytest")
        yield

    def _collect_only(self, files: Iterable[str]) -> None:
        paths = [Path(os.path.normpath(self.layout.project / file)) for file in files]
        self._wanted = {folder for path in paths for folder in (path, *path.parents)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if self._wanted is not None and collection_path not in self._wanted and collection_path.name != "__init__.py":
            return True
        return None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        path, separator, name = item.nodeid.partition("::")
        base = path + separator + name.partition("[")[0]
        self.keys[item] = f"{base}#{self._siblings[base]}"
        self._siblings[base] += 1

    def key_of(self, item: pytest.Item) -> str:
        return self.keys.get(item, item.nodeid)

    def id_of(self, nodeid: str) -> str:
        """As it would be in the user's folder."""
        return nodeid.replace(str(self.layout.project), self.setup.root)

    def file_of(self, node: pytest.Item | pytest.Collector) -> str:
        return os.path.relpath(node.path, self.layout.project)

    @contextmanager
    def running_tests(self, config: Any) -> Iterator[None]:
        # Only now: a conftest that sees `workerinput` earlier leaves its set-up to a controller, and there is none.
        config.workerinput = {
            "workerid": os.environ.get("PYTEST_XDIST_WORKER", f"gw{self.setup.number}"),
            "workercount": int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)),
            "testrunuid": os.environ.get("PYTEST_XDIST_TESTRUNUID", ""),
        }
        self.databases.install()
        if "_METTLE_TRIAL_PLUGINS" in os.environ:
            self._set_up_plugins()
        try:
            yield
        finally:
            del config.workerinput

    def _set_up_plugins(self) -> None:
        from .plugins import set_up_trial

        try:
            set_up_trial(self.setup.number, self.layout.project)
        except UserError as error:  # A plugin's fault is never a kill.
            self.reporter.tell("error", "PluginFailed", error.problem, [error.detail])
            print(error.problem, error.detail, sep="\n", file=sys.stderr, flush=True)
            os._exit(1)

    def prepare(self, item: pytest.Item, seed: str | None) -> None:
        self._fixed_chance.fix(seed)
        hypotheses.prepare(item)


@contextmanager
def caching_bytecode(folder: Path) -> Iterator[None]:
    """Cache the bytecode of the copy even where the user has turned that off: each cold trial imports it all."""
    if not sys.dont_write_bytecode:
        yield
        return
    save = SourceFileLoader.set_data

    def save_in_copy(loader: SourceFileLoader, path: str, data: Any, **options: Any) -> None:
        if path.startswith(str(folder)):
            save(loader, path, data, **options)

    SourceFileLoader.set_data, sys.dont_write_bytecode = save_in_copy, False  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        SourceFileLoader.set_data, sys.dont_write_bytecode = save, True  # type: ignore[method-assign]


def failure_message(report: pytest.TestReport | pytest.CollectReport, briefly: bool = False) -> str:
    sections = "".join(f"\n{title}:\n{text[-MESSAGE_CAP // 4 :]}" for title, text in report.sections[-3:])
    text = failure_line(report) if briefly else str(report.longrepr)
    text = text if len(text) < MESSAGE_CAP else f"{text[: MESSAGE_CAP // 2]}\n...\n{text[-MESSAGE_CAP // 2 :]}"
    return (text + sections).encode("utf-8", "backslashreplace").decode()


def failure_line(report: pytest.TestReport | pytest.CollectReport) -> str:
    """The exception without its traceback, whether or not it was reported briefly."""
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr)


def is_failure(report: pytest.TestReport) -> bool:
    return report.failed and not hasattr(report, "wasxfail")


def report_briefly(node: Any) -> None:
    """Rendering a traceback costs more than the rest of a warm trial."""
    if isinstance(node, pytest.Collector):
        node.repr_failure = _last_line  # type: ignore[method-assign]
    elif not has_listeners(node.config):  # They may look into the traceback.
        node.repr_failure = node._repr_failure_py = _last_line


def _last_line(excinfo: pytest.ExceptionInfo[BaseException], *arguments: object, **options: object) -> str:
    return excinfo.exconly()


def capture_descriptors(config: Any) -> set[int]:
    """Pytest's capture files, and its copies of the standard streams."""
    capturing = getattr(config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None)
    files = [getattr(getattr(capturing, name, None), "tmpfile", None) for name in ("out", "err")]
    found = set()
    for file in files:
        with suppress(AttributeError, OSError):  # Capturing is off, or in memory.
            found.add(file.fileno())  # type: ignore[union-attr]
    return found
