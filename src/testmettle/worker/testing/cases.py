"""Gives each case of a test a key by what it is, since its place and its id may differ from process to process."""

import os
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...model.secrets import Secrets
from ..sandbox.layout import Layout
from .masking import secrets_so_far
from .state.describing import ADDRESS, Describer, digest_of

Collected = tuple[str, Mapping[str, Any]]
"""A case's id, and its parameters by name."""


def keys_of(cases: Sequence[Collected], layout: Layout, is_internal: Callable[[Any], bool]) -> list[str]:
    secrets = secrets_so_far()
    described = [_describe(case, Describer(layout, is_internal, {}), secrets) for case in cases]
    alike = Counter(key for key, _ in described)
    seen: Counter[str] = Counter()
    keys = []
    for (key, is_vague), case in zip(described, cases, strict=True):
        if alike[key] > 1 and is_vague:
            # A key that no other process has makes it run all the cases of the function.
            key += os.urandom(4).hex() if _is_made_up(case) else digest_of(layout.with_project_as("", case[0]))
        seen[key] += 1
        keys.append(key if seen[key] == 1 else f"{key}-{seen[key]}")
    return keys


def without_secrets(function_id: str, secrets: Secrets) -> str:
    """Give the part of a key that names the function. A generated function may be named after its parameters."""
    path, separator, name = function_id.partition("::")
    return f"{path}{separator}{secrets.mask(name)}"


def _describe(case: Collected, describer: Describer, secrets: Secrets) -> tuple[str, bool]:
    test_id, parameters = case
    path, separator, name = test_id.partition("::")
    function, bracket, _ = name.partition("[")
    words = describer.value(tuple(sorted(parameters.items()))) if parameters else name if bracket else ""
    return f"{without_secrets(path + separator + function, secrets)}#{words and digest_of(words)}", describer.is_vague


def _is_made_up(case: Collected) -> bool:
    """Say whether the id holds an address, or a place such as `expected19`."""
    test_id, parameters = case
    label = test_id.partition("[")[2]
    return bool(ADDRESS.search(label)) or any(re.search(rf"{re.escape(name)}\d", label) for name in parameters)
