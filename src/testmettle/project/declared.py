"""What a project's packaging and pytest settings say about its layout.

These files belong to other tools, which will report their faults. Here, what cannot be read declares nothing.
"""

import ast
import configparser
import re
import shlex
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testmettle.project.layout import read_code

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

DJANGO_SETTINGS = "DJANGO_SETTINGS_MODULE"
NAMED_IN_CODE = re.compile(rb"""DJANGO_SETTINGS_MODULE["']\s*(?:,|\]\s*=)\s*["']([\w.]+)["']""")
NAMED_IN_OPTIONS = re.compile(r"(?:^| )(?:--ds[= ]|(?:D:)?DJANGO_SETTINGS_MODULE ?= ?)([\w.]+)")

Table = dict[str, Any]


@dataclass(frozen=True)
class Declared:
    """Paths are as written: relative to the folder that holds the settings."""

    name: str  # The distribution's, spelled as a module.
    import_roots: dict[str, str]  # A folder, and the package that it is; "" if it only holds packages.
    python_files: list[str]
    testpaths: list[str]
    django_settings: list[str]
    configures_pytest: bool


def read_declared(folder: Path) -> Declared:
    pyproject, setup_cfg = _toml(folder / "pyproject.toml"), _ini(folder / "setup.cfg")
    pytest = _pytest_settings(folder, pyproject, setup_cfg)
    name = _at(pyproject, "project.name") or _at(pyproject, "tool.poetry.name") or _at(setup_cfg, "metadata.name")
    roots = [
        *((path, "") for path in _words(pytest.get("pythonpath")) + _words(pytest.get("python_paths"))),
        *_pyproject_roots(pyproject),
        *_setup_cfg_roots(setup_cfg),
        *_setup_py_roots(read_code(folder / "setup.py")),
    ]
    return Declared(
        name=re.sub(r"[-.]", "_", str(name or "")).lower(),
        import_roots=dict(roots),
        python_files=_words(pytest.get("python_files")),
        testpaths=_words(pytest.get("testpaths")),
        django_settings=[
            *_words(pytest.get(DJANGO_SETTINGS)),
            *django_settings_in(_words(pytest.get("addopts")) + _words(pytest.get("env"))),
            *(match.decode() for match in NAMED_IN_CODE.findall(read_code(folder / "manage.py"))),
        ],
        configures_pytest=bool(pytest) or (folder / "pytest.ini").is_file(),
    )


def django_settings_in(options: Sequence[str]) -> list[str]:
    return NAMED_IN_OPTIONS.findall(" ".join(options))


def _pytest_settings(folder: Path, pyproject: Table, setup_cfg: Table) -> Table:
    """Pytest reads one file only: the first of these."""
    for name in ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"):
        if (folder / name).is_file():
            return _table((_toml if name.endswith(".toml") else _ini)(folder / name), "pytest")
    return (
        _table(pyproject, "tool.pytest.ini_options")
        or _table(pyproject, "tool.pytest")
        or _table(_ini(folder / "tox.ini"), "pytest")
        or _table(setup_cfg, "tool:pytest")
    )


def _pyproject_roots(pyproject: Table) -> Iterator[tuple[str, str]]:
    tools = _table(pyproject, "tool")
    for key in (
        "setuptools.packages.find.where",
        "hatch.build.sources",
        "hatch.build.targets.wheel.sources",
        "pdm.build.package-dir",
        "maturin.python-source",
        "uv.build-backend.module-root",
    ):
        yield from ((path, "") for path in _strings(_at(tools, key)))
    for key in ("hatch.build.packages", "hatch.build.targets.wheel.packages", "scikit-build.wheel.packages"):
        yield from ((f"{path}/..", "") for path in _strings(_at(tools, key)))
    packages = _at(tools, "poetry.packages")
    for package in packages if isinstance(packages, list) else []:
        yield from ((path, "") for path in _strings(_at(package, "from")))
    for package, path in _table(tools, "setuptools.package-dir").items():
        yield str(path), package


def _setup_cfg_roots(setup_cfg: Table) -> Iterator[tuple[str, str]]:
    if where := setup_cfg.get("options.packages.find", {}).get("where"):
        yield where.strip(), ""
    for line in _table(setup_cfg, "options").get("package_dir", "").splitlines():
        package, is_pair, path = line.partition("=")
        if is_pair:
            yield path.strip(), package.strip()


def _setup_py_roots(code: bytes) -> Iterator[tuple[str, str]]:
    """Only a literal `package_dir` is seen: the script is never run."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg == "package_dir" and isinstance(node.value, ast.Dict):
            for package, path in zip(node.value.keys, node.value.values, strict=True):
                if isinstance(package, ast.Constant) and isinstance(path, ast.Constant):
                    yield str(path.value), str(package.value)


def _toml(path: Path) -> Table:
    try:
        return dict(tomllib.loads(read_code(path).decode("utf-8-sig")))
    except (ValueError, RecursionError):
        return {}


def _ini(path: Path) -> Table:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]  # Pytest's keys keep their case.
    try:
        parser.read_string(read_code(path).decode("utf-8-sig"))
    except (ValueError, configparser.Error):
        return {}
    return {section: dict(parser[section]) for section in parser.sections()}


def _at(value: Any, dotted_key: str) -> Any:
    for key in dotted_key.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _table(document: Table, dotted_key: str) -> Table:
    value = _at(document, dotted_key)
    return value if isinstance(value, dict) else {}


def _strings(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _words(value: Any) -> list[str]:
    """Pytest takes a list, or a string that it splits as a shell would."""
    try:
        return shlex.split(value) if isinstance(value, str) else _strings(value)
    except ValueError:
        return []
