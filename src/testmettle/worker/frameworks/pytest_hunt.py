"""Sets pytest up for a hunt: plugins that would hide or fake a flake are turned off."""

import gc
import os
import random
import shlex
import sys
import tempfile
from collections.abc import Sequence

import pytest

from ...model.baseline import Case, Record
from ...protocol import HuntedSuite
from ..testing.vocabulary import Vocabulary

LIBRARIES_WITH_GENERATORS = ("numpy.random", "torch")
TAKE_A_VALUE = ("-k", "-m", "-p", "--cov", "--rootdir", "--confcutdir", "--ignore", "--deselect")
OURS = ("--mettle-record", "--mettle-gate", "--mettle-expect")


def describe(
    items: Sequence[pytest.Item], cases: Sequence[Case], failures: Sequence[Record], arguments: list[str], project: str
) -> HuntedSuite:
    vocabulary = Vocabulary(project)
    uncollectable = {record.key: record.message for record in failures}
    return HuntedSuite(cases, list(map(vocabulary.of, items)), uncollectable, arguments, _has_generators())


def _has_generators() -> bool:
    """Say whether something holds random numbers that were seeded at import, and so are the same in every fork."""
    kinds = {random.Random, *random.Random.__subclasses__()} - {random.SystemRandom}
    # The module's own generator is seeded for each test, and that of `tempfile` is seeded in each fork.
    namers = (vars(one).values() for one in vars(tempfile).values() if type(one).__module__ == "tempfile")
    known = {id(random.random.__self__), *(id(one) for held in namers for one in held)}  # type: ignore[attr-defined]
    has_own = any(type(thing) in kinds and id(thing) not in known for thing in gc.get_objects())
    return has_own or not sys.modules.keys().isdisjoint(LIBRARIES_WITH_GENERATORS)


def _reusable_arguments(config: pytest.Config, given: Sequence[str]) -> list[str]:
    """Give the user's arguments, less those that name tests, record the run or excuse a failure."""
    paths, settings = config.option.file_or_dir, config.getini("addopts")
    options = _without(settings, paths)
    return _without(given, paths) + (["-o", f"addopts={shlex.join(options)}"] if options != settings else [])


def _without(words: Sequence[str], paths: Sequence[str]) -> list[str]:
    return [
        word
        for word, flag in zip(words, ("", *words), strict=False)
        if (word not in paths or flag in TAKE_A_VALUE) and not word.startswith(OURS) and flag != "--mettle-expect"
    ]


def stop_shuffling(config: pytest.Config, given: Sequence[str]) -> list[str]:
    """Turn shuffling off. Gives the arguments with which plain pytest does the same."""
    options, plugins, arguments = vars(config.option), config.pluginmanager, _reusable_arguments(config, given)
    if options.get("numprocesses"):
        arguments += ["-n0"]
    if options.get("random_order_enabled") or not str(options.get("random_order_bucket", "default:")).startswith("def"):
        options["random_order_bucket"] = "none"
        arguments += ["--random-order-bucket=none"]
    if "randomly_seed" in options:
        words = [*config.getini("addopts"), os.environ.get("PYTEST_ADDOPTS", ""), *config.invocation_params.args]
        has_options = any("--randomly-" in word for word in words)  # Without the plugin, pytest would refuse them.
        arguments += ["--randomly-dont-reorganize"] if has_options else ["-p", "no:randomly"]
        options["randomly_reorganize"] = False
        # A seed that the project has fixed is part of its suite. Any other would make one run's numbers all runs'.
        if options["randomly_seed"] in ("default", "last"):
            for name in filter(plugins.has_plugin, ("randomly", "pytest_randomly")):
                plugins.unregister(name=name)
    return arguments


def stop_retrying(session: pytest.Session) -> list[str]:
    """Turn retries off. Gives the arguments with which plain pytest does the same."""
    config, arguments = session.config, []
    options, plugins = vars(config.option), config.pluginmanager
    if "reruns" in options:
        is_marked = any(item.get_closest_marker("flaky") for item in session.items)
        if is_marked or options["reruns"] or options.get("force_reruns") or config.getini("reruns"):
            arguments += ["--force-reruns=0" if "force_reruns" in options else "--reruns=0"]
    if plugins.has_plugin("flaky"):
        arguments += ["-p", "no:flaky"]
    for name in filter(plugins.has_plugin, ("rerunfailures", "pytest_rerunfailures", "flaky", "pytest-retry")):
        plugins.unregister(name=name)
    return arguments
