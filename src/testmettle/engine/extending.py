"""Has the workers load the plugins, and tells them which calls to leave alone."""

from dataclasses import dataclass
from typing import Any

from testmettle.engine.workers import on_each
from testmettle.engine.workshop import Workshop
from testmettle.project.settings import Settings


@dataclass(frozen=True)
class Extensions:
    fingerprint: str  # Of the plugins' code. Empty with none.
    operators: list[dict[str, Any]]  # The plugins' own: `name` and `summary`.


def extend(workshop: Workshop, settings: Settings) -> Extensions:
    """After `Workshop.read`, and before any test runs."""
    wishes = {"plugins": settings.plugins, "ignore_calls": settings.ignore_calls, "operators": settings.operators}
    on_each(workshop.workers, lambda worker: worker.set_up("extend", **wishes))
    return Extensions(**workshop.workers[0].ask("extensions"))
