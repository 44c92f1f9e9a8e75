"""Gives each case of a test a key by what it is, since its place and its id may differ from process to process."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..sandbox.layout import Layout
from .state.describing import ADDRESS, Describer, digest_of

Collected = tuple[str, Mapping[str, Any]]
"""A case's id, and its parameters by name."""


def keys_of(cases: Sequence[Collected], layout: Layout, is_internal: Callable[[Any], bool]) -> list[str]:
    described = [_describe(case, Describer(layout, is_internal, {})) for case in cases]
    alike = Counter(key for key, _ in described)
    seen: Counter[str] = Counter()
    keys = []
    for (key, is_vague), case in zip(described, cases, strict=True):
        if alike[key] > 1 and is_vague:
            # A key that no other process has makes it run all the cases of the function.
            key += os.urandom(4).hex() if _is_made_up(case) else digest_of(case[0].replace(str(layout.project), ""))
        seen[key] += 1
        keys.append(key if seen[key] == 1 else f"{key}-{seen[key]}")
    return keys


def _describe(case: Collected, describer: Describer) -> tuple[str, bool]:
    test_id, parameters = case
    path, separator, name = test_id.partition("::")
    function, bracket, _ = name.partition("[")
    words = describer.value(tuple(sorted(parameters.items()))) if parameters else name if bracket else ""
    return f"{path}{separator}{function}#{words and digest_of(words)}", describer.is_vague


def _is_made_up(case: Collected) -> bool:
    """Say whether the id holds an address, or a place such as `expected19`."""
    test_id, parameters = case
    label = test_id.partition("[")[2]
    return bool(ADDRESS.search(label)) or any(re.search(rf"{re.escape(name)}\d", label) for name in parameters)
