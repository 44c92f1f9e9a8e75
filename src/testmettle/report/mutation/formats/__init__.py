"""The formats of `mettle report`. Each module here is one, named as its file is.

A module has `render(report: Report)`, which returns the text or yields it in pieces. It may also have:

- `FILE_NAME`: what the report is called in a folder that `-o` names. `{id}` stands for the session's id.
- `APPENDS`: a mapping from the name of an environment variable to another such function. Where the variable is set,
  that text is appended to the file that it names.
- `HAS_COMMANDS`: true if it is made of a CI system's commands. On standard output, any other format has those escaped.
"""

import importlib
import pkgutil
from types import ModuleType


def format_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))


def load_format(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")
