"""Runs the unmutated suite in a sandbox: one pass of a survey, or plain pytest."""

import json
import math
import os
import re
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..model.errors import UserError
from ..model.trials import USAGE_ERROR
from ..mutation.source import parse
from .catalogue import Catalogue
from .plugins import PLUGIN_REMEDY
from .probes import Counters, Probes, plant
from .progress import Progress
from .sandbox import Sandbox
from .supervisor import Process, Stopped, end_strays, supervise

# `python -m pytest`, in a process group of its own.
PLAIN = "import os, runpy; getattr(os, 'setpgrp', int)(); runpy.run_module('pytest', None, '__main__', True)"
SUMMARY_LINE = re.compile(r"(?:FAILED|ERROR|SUBFAILED[(\[].*[)\]]) (\S.*)")


def survey_pass(
    sandbox: Sandbox, catalogue: Catalogue, probed: Sequence[str], job: dict[str, Any], stop: threading.Event
) -> dict[str, Any]:
    """The fields of a `Pass`."""
    layout = sandbox.layout
    sandbox.reset(sandbox.pristine)
    first_sites, count, idle = {}, 0, job.get("idle", {})
    for path in probed:
        first_sites[path], count = count, count + (idle[path] if path in idle else len(catalogue[path].sites))
    Counters.create(layout.counters, count)
    layout.notes.write_bytes(b"")
    layout.records.write_bytes(b"")
    sandbox.audit("observe", sources=catalogue.names)
    planted = _plant_probes(
        sandbox, catalogue, {path: first for path, first in first_sites.items() if path not in idle}
    )
    try:
        progress, started = Progress(layout.progress), time.monotonic()
        status = _finish(sandbox.start({"kind": "survey", **job}), progress, stop)
    finally:
        for cached in planted:
            cached.unlink(missing_ok=True)
    if progress.error and progress.error[0] == "PluginFailed":
        raise UserError(progress.error[1], PLUGIN_REMEDY, "".join(progress.error[2]))
    return {
        "records": [json.loads(line) for line in layout.records.read_bytes().split(b"\n")[:-1]],
        "first_sites": first_sites,
        "site_count": count,
        "status": status,
        "finished": progress.finished,
        "stuck_in": progress.running,
        "log": sandbox.read_log(),
        "wall": time.monotonic() - started,
    }


def plain_pytest(sandbox: Sandbox, in_place: bool, stop: threading.Event) -> dict[str, Any]:
    """With no plugin of ours. In the user's own folder it leaves no caches or reports."""
    layout = sandbox.layout
    sandbox.reset(sandbox.pristine)
    sandbox.audit(None)
    quiet = ["-rfE", "--tb=no", "--color=no", "-o", f"cache_dir={layout.temporary / 'pytest-cache'}"]
    if in_place:
        status = _run_in_place(sandbox, quiet, stop)
    else:
        command = [str(sandbox.python), "-c", PLAIN, *sandbox.pytest_args, *quiet]
        process = sandbox.spawn(command, str(layout.project), sandbox.environment)
        status = _finish(process, Progress(layout.progress), stop)
    log = layout.log.read_text("utf-8", "replace").replace(str(layout.project), sandbox.setup.root)
    summary = log.rpartition("short test summary info")[2] if status else ""  # Tests may print such lines too.
    failures = [found[1] for line in summary.splitlines() if (found := SUMMARY_LINE.match(line))]
    return {"status": status, "failures": failures, "ending": "\n".join(log.splitlines()[-5:])}


def _run_in_place(sandbox: Sandbox, quiet: Sequence[str], stop: threading.Event) -> int:
    layout = sandbox.layout
    command = [
        sys.executable,
        "-c",
        PLAIN,
        *sandbox.setup.pytest_args,
        *quiet,
        f"--basetemp={layout.temporary / 'base'}",
    ]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "HYPOTHESIS_STORAGE_DIRECTORY": str(layout.hypothesis)}

    def run(flags: Sequence[str]) -> int:
        process = sandbox.spawn([*command, *flags], sandbox.setup.root, environment)
        return _finish(process, Progress(layout.progress), stop)

    tidy = ["--cov-reset", f"--junitxml={layout.temporary / 'junit.xml'}", f"--html={layout.temporary / 'report.html'}"]
    status = run(tidy)
    # An installed plugin may be turned off, so only pytest can say which of these it takes.
    refused = sandbox.read_log().partition("unrecognized arguments:")[2] if status == USAGE_ERROR else ""
    return run([flag for flag in tidy if flag not in refused]) if refused else status


def _finish(process: Process, progress: Progress, stop: threading.Event) -> int:
    try:
        return supervise(process, progress, lambda: (math.inf, math.inf), stop)[0]
    except Stopped:
        process.status_within(None)
        return 128 + 9
    finally:
        end_strays(())


def _plant_probes(sandbox: Sandbox, catalogue: Catalogue, first_sites: dict[str, int]) -> list[Path]:
    probes, project = Probes(sandbox.layout.counters), sandbox.layout.project
    links = sandbox.links_to([project / path for path in first_sites])
    planted = []
    for path, first_site in first_sites.items():
        # Without probes, an import reads the source, and the observer credits the whole file.
        with suppress(RecursionError):
            code = probes.compile(parse(catalogue[path].file), first_site, str(project / path))
            planted += [plant(code, name) for name in (project / path, *links[project / path])]
    return planted
