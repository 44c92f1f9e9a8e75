"""Keeps pytest from rewriting source that has no `assert`, as it would all of a package that is a pytest plugin.

That changes nothing which such a module does. It gets probes and the warm route, which a rewritten one cannot.
"""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ASSERT = re.compile(rb"\bassert\b")


def spare_from_rewriting(project: Path, sources: Iterable[str]) -> None:
    hook: Any = sys.modules["_pytest.assertion.rewrite"].AssertionRewritingHook
    if not (usual := getattr(hook, "_should_rewrite", None)):
        return
    files = {os.path.normpath(project / path) for path in sources}

    def should_rewrite(self: Any, name: str, file: str, state: Any) -> bool:
        if not usual(self, name, file, state):
            return False
        if file not in files or ASSERT.search(Path(file).read_bytes()):
            return True
        self._rewritten_names[name] = Path(file)  # Or pytest warns that it was imported too early.
        return False

    hook._should_rewrite = should_rewrite
