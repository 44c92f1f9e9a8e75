"""Has every interpreter in the overlay import the project's source with probes, from bytecode that a worker made.

Like `startup`, this loads nothing that `site` has not, until it must.
"""

from __future__ import annotations

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any


def bytecode_name(first_site: int, source: os.stat_result) -> str:
    """Name the bytecode of one version of a file. Each mutated version is given a second of its own."""
    return f"{first_site}-{int(source.st_mtime)}-{source.st_size}"


def count_into(memory: Any, name: str) -> None:
    """Make the probes, which use the builtin of this name, count into this memory."""
    counts = memory if type(memory) is list else memoryview(memory).cast("Q")

    def hit(site: int) -> None:
        counts[site] += 1

    vars(sys.modules["builtins"]).update({name: counts, f"{name}hit__": hit})


def map_file(path: str) -> Any:
    import io
    import mmap

    with io.FileIO(path, "r+") as file:
        return mmap.mmap(file.fileno(), 0)


def load_with_probes(state: dict[str, Any]) -> None:
    from importlib.machinery import SourceFileLoader

    from ..compat.importing import in_file
    from .audit import Resolver

    resolved, stat, name = Resolver().resolved, os.stat, state["probe_name"]
    first_sites = {os.path.join(state["project"], *path.split("/")): site for path, site in state["probes"].items()}
    usual, to_code = SourceFileLoader.get_code, SourceFileLoader.source_to_code

    def get_code(loader: SourceFileLoader, module: str) -> CodeType | None:
        file = loader.get_filename(module)
        may_be_ours = not os.path.isabs(file) or file.startswith(state["sandbox"])
        first_site = first_sites.get(file, first_sites.get(resolved(file))) if may_be_ours else None
        if first_site is None or sys.flags.optimize or type(loader).source_to_code is not to_code:
            return usual(loader, module)
        for folder in state["bytecode"]:
            try:
                code = marshal.loads(loader.get_data(os.path.join(folder, bytecode_name(first_site, stat(file)))))
            except OSError:
                continue
            if name not in vars(sys.modules["builtins"]):
                count_into(map_file(state["counters"]), name)
            return in_file(code, file)
        # The source is read instead, so the baseline takes whoever imports it to depend on all of it.
        with open(file, "rb") as source:
            return loader.source_to_code(source.read(), file)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
