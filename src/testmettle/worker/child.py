"""The start of each process that runs tests in a sandbox."""

import atexit
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

from . import linux, startup
from .layout import Layout
from .messages import Briefing, Setup, Test
from .rewriting import spare_from_rewriting


def main(job_path: str) -> None:
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
    linux.die_with_parent()
    job = json.loads(Path(job_path).read_bytes())
    setup = Setup(**job["setup"])
    layout = Layout(setup)
    if setup.command:
        from .commanding import Commander

        commander = Commander(setup, layout)
        is_survey = job["kind"] == "survey"
        sys.exit(commander.survey() if is_survey else commander.trial(read_briefing(layout), job["request"]))
    sys.path.insert(0, str(layout.project))  # As `python -m pytest` does.
    import pytest

    if job.get("route") != "process":  # That is the reference.
        spare_from_rewriting(layout.project, startup.state.get("sources", ()))
    plugin = _plugin(setup, layout, job)
    arguments = [*job["arguments"], "-o", f"cache_dir={layout.temporary / 'pytest-cache'}"]
    sys.argv = [str(Path(pytest.__file__).with_name("__main__.py")), *arguments]
    try:
        status = int(pytest.main(arguments, [plugin]))
    except Exception:  # A plugin that imports the project, as Django's does, lets its errors through.
        traceback.print_exc()
        status = 1
    if job.get("route") == "cold":
        plugin.leave(status)
    if job["kind"] == "trial":
        plugin.stop_watching()
    plugin.reporter.tell("finished")
    sys.exit(status)


def _plugin(setup: Setup, layout: Layout, job: dict[str, Any]) -> Any:
    if job["kind"] == "survey":
        from .surveying import Surveyor

        surveyor = Surveyor(setup, layout, job)
        atexit.register(surveyor.finish)
        return surveyor
    if job["kind"] == "clean-up":
        from .cleaning import Cleaner

        return Cleaner(setup, layout)
    if job["kind"] == "hunt":
        from .hunting import Hunter

        return Hunter(setup, layout, job)
    from .trying import Trier

    return Trier(setup, layout, read_briefing(layout), job)


def read_briefing(layout: Layout) -> Briefing:
    fields = json.loads(layout.briefing.read_bytes())
    return Briefing(**fields | {"tests": [Test(**test) for test in fields["tests"]]})
