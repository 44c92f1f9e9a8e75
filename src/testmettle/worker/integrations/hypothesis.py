"""Makes Hypothesis repeatable and quick to fail, and keeps mutants' examples out of its databases."""

import random
import sys
from collections.abc import Iterable
from typing import Any

from ..sandbox import startup

BOOKKEEPING = ("hypothesis.strategies.", "hypothesis._settings", "hypothesis.utils.threading")
"""Objects of these modules fill their caches as they are first used, which is no state of the project's."""


def after_collection(items: Iterable[Any]) -> None:
    """Call this before Hypothesis's own plugin reads the literals of the source."""
    if not (hypothesis := _loaded()):
        return
    _hide_our_literals()
    for test in filter(_settings_of, map(_function_of, items)):
        phases = [phase for phase in _settings_of(test).phases if phase.name not in ("shrink", "explain")]
        quick = hypothesis.settings(_settings_of(test), phases=phases, report_multiple_bugs=False)
        test._hypothesis_internal_use_settings = quick


def prepare(item: Any, is_repeatable: bool) -> bool:
    """Get ready for a test, and say whether it is one of Hypothesis's. Those try the literals in the source."""
    if not (hypothesis := _loaded()):
        return False
    _stop_saving(hypothesis.database.ExampleDatabase, hypothesis.database.InMemoryExampleDatabase)
    # Not `--hypothesis-seed`, which also stops the replay of the user's saved examples.
    holder = getattr(hypothesis.core, "threadlocal", hypothesis.core)
    holder._hypothesis_global_random = random.Random(0 if is_repeatable else None)
    return bool(_settings_of(_function_of(item)))


def _loaded() -> Any:
    return sys.modules.get("hypothesis") if "hypothesis.core" in sys.modules else None


def _function_of(item: Any) -> Any:
    test = getattr(item, "obj", None) if hasattr(item, "originalname") else None
    return getattr(test, "__func__", test)


def _settings_of(test: Any) -> Any:
    return getattr(test, "_hypothesis_internal_use_settings", None)


def _hide_our_literals() -> None:
    """Hypothesis takes all code outside site-packages for the project's. Our literals would crowd out the mutant's."""
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    if is_local := getattr(providers, "is_local_module_file", None):
        ours = startup.state["package"]
        providers.is_local_module_file = lambda path: is_local(path) and not startup.is_within(path, ours)


def _stop_saving(kind: Any, in_memory: type) -> None:
    for subclass in kind.__subclasses__():
        if subclass is not in_memory and subclass.__module__.startswith("hypothesis."):
            subclass.save = subclass.delete = subclass.move = _ignore
            _stop_saving(subclass, in_memory)


def _ignore(*arguments: object, **options: object) -> None:
    pass
