"""Lets fixtures that were written for pytest-xdist find the worker's number."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...protocol import Setup


def variables(setup: Setup) -> dict[str, str]:
    return {
        "PYTEST_XDIST_WORKER": f"gw{setup.number}",
        "PYTEST_XDIST_WORKER_COUNT": str(setup.workers),
        "PYTEST_XDIST_TESTRUNUID": hashlib.sha256(os.fsencode(setup.scratch)).hexdigest()[:32],
    }


@contextmanager
def as_worker(config: Any, setup: Setup) -> Iterator[None]:
    """Use this only while tests run. A conftest that sees it earlier leaves its set-up to a controller."""
    name, count, run = variables(setup).values()
    config.workerinput = {"workerid": name, "workercount": int(count), "testrunuid": run}
    try:
        yield
    finally:
        del config.workerinput
