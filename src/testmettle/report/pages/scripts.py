"""Joins a page's JavaScript modules into one script, in which each keeps a scope of its own.

A browser would load the modules themselves only from other files or from `data:` addresses, and the servers that show
CI's artifacts commonly forbid the latter. `eslint.config.js` keeps the modules to the forms that are known here.
"""

import json
import posixpath
import re
from importlib.resources import files

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|class|const) (\w+))", re.MULTILINE)


def joined_script(entry: str) -> str:
    """Join a module, given by its path in `testmettle.report`, with all that it imports."""
    modules: dict[str, str] = {}
    _add(entry, modules)
    return "\n".join(['"use strict";', "const modules = {};", *modules.values()])


def _add(path: str, modules: dict[str, str]) -> None:
    """Add a module after those that it imports."""
    if path in modules:
        return

    def imported(statement: re.Match[str]) -> str:
        other = posixpath.normpath(posixpath.join(posixpath.dirname(path), statement[2]))
        _add(other, modules)
        return f"const {statement[1].replace(' as ', ': ')} = modules[{json.dumps(other)}];"

    source = files("testmettle.report").joinpath(path).read_text("utf-8")
    body = _EXPORT.sub("", _IMPORT.sub(imported, source))
    exports = ", ".join(_EXPORT.findall(source))
    modules[path] = f"modules[{json.dumps(path)}] = (() => {{\n{body}return {{ {exports} }};\n}})();"
