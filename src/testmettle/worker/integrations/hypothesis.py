"""Makes Hypothesis repeatable and quick to fail, and keeps mutants' examples out of its databases."""

import random
import sys
from typing import Any


def prepare(item: Any, is_repeatable: bool) -> bool:
    """Get ready for a test, and say whether it is one of Hypothesis's. Those try the literals in the source."""
    hypothesis: Any = sys.modules.get("hypothesis")
    if not hypothesis or "hypothesis.core" not in sys.modules:
        return False
    _stop_saving(hypothesis.database.ExampleDatabase, hypothesis.database.InMemoryExampleDatabase)
    # Not `--hypothesis-seed`, which also stops the replay of the user's saved examples.
    holder = getattr(hypothesis.core, "threadlocal", hypothesis.core)
    holder._hypothesis_global_random = random.Random(0 if is_repeatable else None)

    test = getattr(item, "obj", None) if hasattr(item, "originalname") else None
    test = getattr(test, "__func__", test)
    if settings := getattr(test, "_hypothesis_internal_use_settings", None):
        phases = [phase for phase in settings.phases if phase.name not in ("shrink", "explain")]
        quick = hypothesis.settings(settings, phases=phases, report_multiple_bugs=False)
        test._hypothesis_internal_use_settings = quick  # type: ignore[union-attr]
    return bool(settings)


def _stop_saving(kind: Any, in_memory: type) -> None:
    for subclass in kind.__subclasses__():
        if subclass is not in_memory and subclass.__module__.startswith("hypothesis."):
            subclass.save = subclass.delete = subclass.move = _ignore
            _stop_saving(subclass, in_memory)


def _ignore(*arguments: object, **options: object) -> None:
    pass
