"""Drives pytest for a test process. Pytest's own hooks and fixtures decide each outcome."""

import copy
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest

from ...model.baseline import Case, Outcome, Record, function_of
from ...model.errors import UserError
from ...protocol import HuntedSuite
from ..compat import pytest_internals
from ..compat.pytest_protocol import ShortProtocol
from ..integrations import freezegun, hypothesis, xdist
from ..plugins import set_up_trial
from ..sandbox import startup
from ..testing.bytecode import caching_bytecode
from ..testing.cases import without_secrets
from ..testing.masking import secrets_so_far
from ..testing.process import SESSION, TestProcess
from . import pytest_hunt
from .pytest_ending import limits_warnings, may_decide_status
from .pytest_options import SandboxOptions, Wrapper, is_internal, outcome_of, parameters_of


def run_pytest(process: TestProcess) -> int:
    pytest_internals.spare_from_rewriting(process.layout.project, startup.state["sources"])
    arguments = [*process.job.arguments, "-o", f"cache_dir={process.layout.temporary / 'pytest-cache'}"]
    sys.argv = [str(Path(pytest.__file__).with_name("__main__.py")), *arguments]
    return int(pytest.main(arguments, [PytestSuite(process)]))


class PytestSuite(SandboxOptions):
    is_internal = staticmethod(is_internal)

    def __init__(self, process: TestProcess) -> None:
        super().__init__(process.job.setup)
        self._process, self._recorder = process, process.recorder
        self._is_hunt, self._is_baseline = process.job.role == "hunt", process.job.role == "baseline"
        self.cases: list[Case] = []
        self.failures: list[Record] = []
        self._items: list[pytest.Item] = []
        self._fresh: dict[int, list[tuple[dict[str, Any], dict[str, Any]]]] = {}
        self._fixtures: dict[Any, str] = {}
        self._wanted_names: set[str] | None = None
        self._stop_telling: Callable[[], None] = lambda: None
        self._counts_warnings = True
        self._put_off: list[pytest.File] = []  # They are imported, and their tests are yet to be made.
        self._hunt_arguments: list[str] = []
        self._outcome: Outcome = "passed"
        self._message = ""
        self._is_tolerated = self._has_run = False
        self._protocol: ShortProtocol | None = None  # None where every report counts.

    # Starting and collecting.

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> None:
        if reruns := sys.modules.get("pytest_rerunfailures"):
            # With xdist installed it would start a thread to serve xdist's workers, and rule out forking.
            reruns.HAS_PYTEST_HANDLECRASHITEM = False  # type: ignore[attr-defined]
        self._process.at_start()
        if self._process.imports.calls.is_started:
            self._tell_steps(early_config.pluginmanager)

    def _tell_steps(self, plugins: pytest.PytestPluginManager) -> None:
        """Say when a hook begins and ends, and whether only pytest implements it."""
        calls = self._process.imports.calls

        def before(name: str, implementations: Sequence[Any], arguments: object) -> None:
            modules = (str(getattr(one.function, "__module__", "")) for one in implementations)
            calls.enter_step(all(module.startswith(("_pytest.", "_mettle.")) for module in modules))

        self._stop_telling = plugins.add_hookcall_monitoring(before, lambda *details: calls.leave_step())

    @pytest.hookimpl(hookwrapper=True, specname="pytest_load_initial_conftests")
    def pytest_cut_traceback_short(self) -> Wrapper:
        """Pytest ends with the same status, and need not parse the source to show where a conftest has failed."""
        outcome = yield
        has_failed = outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure"
        if has_failed and self._process.job.role == "trial" and hasattr(outcome, "force_exception"):
            outcome.force_exception(pytest.UsageError(f"A conftest cannot be imported: {outcome.excinfo[1]}"))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        if self._is_hunt:
            self._hunt_arguments = pytest_hunt.stop_shuffling(config, self._process.job.arguments)
        if not self._is_baseline:
            vars(config.option).update(tbstyle="no", no_header=True, no_summary=True)
        yield from super().pytest_cmdline_main(config)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Wrapper:
        self._counts_warnings = limits_warnings(session.config)
        with caching_bytecode(self.layout.project):
            yield

    def _is_unwanted(self, node_id: str) -> bool:
        """Say whether a file, a class or a function holds none of the tests that the worker asked for."""
        if (keys := self._process.wanted.keys) is None:
            return False
        if self._wanted_names is None:
            paths = (name.split("::") for name in set(map(function_of, keys)))
            self.secrets = secrets_so_far()
            self._wanted_names = {"::".join(parts[:depth]) for parts in paths for depth in range(1, len(parts) + 1)}
        return self._wanted_names.isdisjoint((node_id, without_secrets(node_id, self.secrets)))

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_pass_over_file(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        """Leave out a file that is not wanted, or only import it."""
        wanted = self._process.wanted
        if not isinstance(collector, pytest.File) or isinstance(collector, pytest.Package):
            return None
        is_put_off = bool(wanted.graph) and not self._process.imports.state
        has_stopped = wanted.stops_at_failure and bool(self.failures)
        if not (has_stopped or is_put_off or self._is_unwanted(collector.nodeid)):
            return None
        if has_stopped or not (wanted.imports_all or is_put_off):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])

        def only_import() -> list[pytest.Item]:
            del collector.collect
            if isinstance(collector, pytest.Module):
                collector.obj  # noqa: B018
            self._put_off += [collector] if wanted.graph == "watched" else []
            return []

        collector.collect = only_import  # type: ignore[method-assign]
        return None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True, specname="pytest_collection_modifyitems")
    def pytest_make_tests_after_imports(self, session: pytest.Session, items: list[pytest.Item]) -> Wrapper:
        """Have the graph made. Pytest then reads from it as it makes each file's tests."""
        imports, config = self._process.imports, session.config
        if self._process.wanted.graph and not (self._process.wanted.stops_at_failure and self.failures):
            added = {name: value for name, value in vars(config).items() if not _is_pytests(name, value)}
            held = [vars(config.option), added, self._recorder.current.warnings]
            imports.end(is_internal, held, config.pluginmanager.get_plugins())
            for file in self._put_off:
                items += session.genitems(file)
                imports.charge(self.file_of(file.path))
        yield
        imports.charge("")

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        return [] if self._is_unwanted(f"{collector.nodeid}::{name}") else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        if not self._is_baseline and not self._is_hunt:
            collector.repr_failure = _last_line  # type: ignore[method-assign]
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        if isinstance(collector, pytest.File):
            self._recorder.current.notes.add(("skips" if report.skipped else "collects", self.file_of(collector.path)))
        if report.failed:  # The worker knows whether it does so unmutated.
            message = self.failure_message(report, is_brief=False)
            self.failures.append(Record("collector", collector.nodeid, "failed", message))
            outcome.force_result(pytest.CollectReport(collector.nodeid, "passed", None, []))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._stop_telling()
        self._session, self._items = session, list(session.items)
        if self._process.job.role == "clean-up":
            self._process.databases.drop_all()
            return True
        self.cases = self.cases_of(self._items)
        pytest_internals.probe(session)
        self._close_fixtures = pytest_internals.fixture_closer(session)
        if self._is_hunt:
            self._hunt_arguments += pytest_hunt.stop_retrying(session)
        freezegun.hasten()
        pytest_internals.spare_signatures()
        # All conftests are loaded by now, and pytest asks a dozen times for each test which of them apply.
        session.gethookproxy = functools.cache(session.gethookproxy)  # type: ignore[method-assign,assignment]
        if self._counts_warnings:
            self._recorder.current.notes.add(("limits-warnings", ""))
        if may_decide_status(session.config):
            self._recorder.current.notes.add(("decides-status", ""))
        elif not (self._is_baseline or self._is_hunt):
            self._protocol = ShortProtocol(session.config)
        if not self._process.wanted.ends_normally:
            pytest_internals.silence_reporters(session.config)
        try:
            self._process.after_collection(self)
        except Exception as error:
            if not _comes_from_pytest(error):
                self._process.fail(error)
            raise
        return True

    # What the test process asks for.

    def parameters(self, item: int) -> object:
        return tuple(parameters_of(self._items[item]).values())

    def describe(self) -> HuntedSuite:
        arguments = list(map(self.shown, self._hunt_arguments))
        return pytest_hunt.describe(self._items, self.cases, self.failures, arguments, str(self.layout.project))

    @contextmanager
    def running(self) -> Iterator[None]:
        with xdist.as_worker(self._session.config, self.setup):
            if not self._has_run:
                self._has_run = True
                set_up_trial(self.setup.number, self.layout.project)
            yield

    def run(self, item: int, following: int | None, is_tolerated: bool) -> tuple[Outcome, str]:
        node = self._items[item]
        after: Any = None if following is None else self._session if following == SESSION else self._items[following]
        if after is node:  # Pytest would not tear a test down before it runs again.
            after = node.parent
        if after is not None and not self._close_fixtures and self._process.recorder.timeline:
            after = self._session
        self._outcome, self._message, self._is_tolerated = "passed", "", is_tolerated
        self._refresh(item)
        if hypothesis.prepare(node, is_repeatable=not self._is_hunt):
            self._recorder.current.notes.add(("tries-literals", ""))
        if self._is_baseline and _commits_to_database(node):
            self._recorder.current.notes.add(("commits", ""))
        node.config.hook.pytest_runtest_protocol(item=node, nextitem=after)
        return self._outcome, self._message

    def _refresh(self, item: int) -> None:
        """Make a test as it was before its first run. Pytest keeps its instance, and empties a doctest's names."""
        node: Any = self._items[item]
        if item not in self._fresh:
            spaces = [node.dtest.globs] if hasattr(node, "dtest") else []
            if isinstance(node, pytest.Function) and node.cls and not hasattr(node.cls, "failureException"):
                spaces += [vars(node.instance)] if hasattr(node.instance, "__dict__") else []
            self._fresh[item] = [(space, copy.copy(space)) for space in spaces]
            # Rendering a traceback costs more than most tests.
            if self._protocol and not self._protocol.has_listeners(node):
                node.repr_failure = _last_line
                vars(node).setdefault("location", (node.nodeid.partition("::")[0], None, node.name))
            return
        for space, contents in self._fresh[item]:
            space.clear()
            space.update(contents)
        node.user_properties.clear()
        pytest_internals.forget_output(node)

    def tear_down(self, keeps_session: bool) -> bool:
        with suppress(BaseException):
            if self._close_fixtures:
                self._close_fixtures(self._session if keeps_session else None)
            return True
        return False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        return True if self._protocol and self._protocol.run(item, nextitem) else None

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_set_timer(self) -> bool | None:
        """Keep pytest-timeout from failing the tests that infection probes slow down, which are the ones to spare."""
        return True if self._process.wanted.infection_probes else None

    def pytest_plugin_registered(self) -> None:
        if self._protocol:
            self._protocol.forget_plugins()

    # What pytest reports.

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)  # Only a wrapper comes before the session's own count.
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Wrapper:
        outcome = outcome_of(report)
        if outcome != "passed" and self._outcome != "failed":
            self._outcome = outcome
            if outcome == "failed":
                self._message = self.failure_message(report, is_brief=not self._is_baseline)
                self._process.report_failure(self._message)
        if outcome == "failed" and self._is_tolerated:
            report.outcome = "passed"
        yield

    def pytest_warning_recorded(self) -> None:
        self._recorder.current.warnings += self._counts_warnings

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function" or isinstance(request.node, pytest.Item):
            yield
            return
        maker = getattr(fixturedef.func, "__module__", "")
        case = getattr(request, "param_index", 0)
        key = f"{fixturedef.scope} {request.node.nodeid} {maker} {fixturedef.argname} {case}"
        self._fixtures[fixturedef] = key
        self._recorder.enter_fixture(key)
        outcome = yield
        self._recorder.leave_fixture(key, is_alive=True, value=None if outcome.excinfo else outcome.get_result())
        fixturedef.addfinalizer(lambda: self._recorder.enter_fixture(key))  # The last to be added runs first.

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if key := self._fixtures.pop(fixturedef, None):
            self._recorder.leave_fixture(key, is_alive=False)


def _is_pytests(name: str, value: object) -> bool:
    """Tell pytest's own attributes of its configuration from those that a conftest has added."""
    return name.startswith("_") or type(value).__module__.startswith(("_pytest", "pluggy", "argparse"))


def _last_line(excinfo: pytest.ExceptionInfo[BaseException], *arguments: object, **options: object) -> str:
    return excinfo.exconly()


def _commits_to_database(item: pytest.Item) -> bool:
    """Say whether Django runs the test outside a transaction, and empties the tables afterwards."""
    marker, kinds = (
        item.get_closest_marker("django_db"),
        {kind.__name__ for kind in getattr(getattr(item, "cls", None), "__mro__", ())},
    )
    is_marked = bool(marker and (marker.kwargs.get("transaction") or marker.args[:1] == (True,)))
    has_fixture = not {"transactional_db", "live_server"}.isdisjoint(getattr(item, "fixturenames", ()))
    return is_marked or has_fixture or ("TransactionTestCase" in kinds and not hasattr(item.cls, "setUpTestData"))  # type: ignore[attr-defined]


def _comes_from_pytest(error: Exception) -> bool:
    """Say whether an error passed through pytest, so that the user's own command would meet it too."""
    trace = error.__traceback__
    while trace and not str(trace.tb_frame.f_globals.get("__name__")).startswith(("_pytest", "pluggy")):
        trace = trace.tb_next
    return trace is not None and not isinstance(error, UserError)
