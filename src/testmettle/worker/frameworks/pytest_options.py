"""What every run of pytest in a sandbox shares: its options, and the reading of its reports. Public hooks only."""

import os
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from ...model.baseline import Case, Outcome
from ...protocol import Setup
from ..integrations import hypothesis
from ..sandbox.layout import Layout
from ..testing.cases import keys_of
from ..testing.masking import secrets_so_far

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
    "benchmark_max_time": "0",  # pytest-benchmark then makes only its fewest rounds.
    "color": "no",
    "maxfail": 0,
}
SHUFFLE_SEED = 1
# Enough for an exception and the end of the test's output, and little enough to keep for every kill.
MESSAGE_CAP = 4000
INTERNALS = (
    *(pytest.Config, pytest.Item, pytest.Collector, pytest.FixtureRequest),
    *(pytest.PytestPluginManager, pytest.TempPathFactory, pytest.Cache),
)


class SandboxOptions:
    """A plugin that turns off what only costs time, or would make one run differ from the next."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.layout = setup, Layout(setup)
        self.secrets = secrets_so_far()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True, specname="pytest_load_initial_conftests")
    def pytest_turn_off_coverage(self, early_config: pytest.Config) -> Wrapper:
        # Not `--no-cov`, under which pytest-cov fails a test that is marked `no_cover`.
        early_config.known_args_namespace.cov_source = []
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        options = vars(config.option)
        options.update({name: value for name, value in OPTIONS.items() if name in options})
        if options.get("randomly_seed") in ("default", "last"):
            options["randomly_seed"] = SHUFFLE_SEED
        if str(options.get("random_order_seed")).startswith("default:"):
            options["random_order_seed"] = f"default:{SHUFFLE_SEED}"
        basetemp = options.get("basetemp")
        if not basetemp or not Path(basetemp).resolve().is_relative_to(self.layout.project):
            options["basetemp"] = str(self.layout.pytest_temporary)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: Sequence[pytest.Item]) -> None:
        hypothesis.after_collection(items)

    def cases_of(self, items: Sequence[pytest.Item]) -> list[Case]:
        self.secrets = secrets_so_far()
        keys = keys_of([(item.nodeid, parameters_of(item)) for item in items], self.layout, is_internal)
        files = {path: self.file_of(path) for path in {item.path for item in items}}
        return [Case(key, self.shown(item.nodeid), files[item.path]) for key, item in zip(keys, items, strict=True)]

    def shown(self, text: str) -> str:
        """Give a test's id or output as it would be in the user's folder, without secrets."""
        return self.secrets.mask(self.layout.outside(text))

    def file_of(self, path: Path) -> str:
        return os.path.relpath(path, self.layout.project).replace(os.sep, "/")

    def failure_message(self, report: pytest.TestReport | pytest.CollectReport, is_brief: bool) -> str:
        """Give the exception, with its traceback unless it is to be brief, and the end of what the test printed."""
        if isinstance(report, pytest.CollectReport):
            self.secrets = secrets_so_far()
        crash = getattr(report.longrepr, "reprcrash", None) if is_brief else None
        # Secrets are masked before anything is cut, since half of one would not be recognised.
        text = self.shown(str(crash.message if crash else report.longrepr))
        if len(text) > MESSAGE_CAP:
            text = f"{text[: MESSAGE_CAP // 2]}\n...\n{text[-MESSAGE_CAP // 2 :]}"
        for title, printed in report.sections[-3:]:
            title = title.removesuffix(" setup")  # A trial may capture all phases as one.
            text += f"\n{title}:\n{self.shown(printed[-MESSAGE_CAP:])[-MESSAGE_CAP // 4 :]}"
        return text.encode("utf-8", "backslashreplace").decode()


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    parameters: dict[str, Any] = getattr(getattr(item, "callspec", None), "params", {})
    return parameters


def is_internal(thing: object) -> bool:
    kind = type(thing)
    return issubclass(kind, INTERNALS) or str(vars(kind).get("__module__")).startswith(
        ("_pytest.capture", "_pytest.assertion", "_mettle", *hypothesis.BOOKKEEPING)
    )


def outcome_of(report: pytest.TestReport) -> Outcome:
    """Say what one phase of a test means for all of it. An expected failure has run, so it counts as a pass."""
    if report.failed and not hasattr(report, "wasxfail"):
        return "failed"
    has_run = report.when == "call" and hasattr(report, "wasxfail")
    return "skipped" if report.skipped and type(report) is pytest.TestReport and not has_run else "passed"
