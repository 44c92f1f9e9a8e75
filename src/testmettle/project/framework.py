"""Works out from a project's files how its tests are run: by pytest, by unittest, or by Django's own runner."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

import msgspec

from testmettle.model.errors import UserError
from testmettle.project.declared import DJANGO_SETTINGS, django_settings_in
from testmettle.project.layout import TOP
from testmettle.project.settings import Settings
from testmettle.project.suite import DEFINES_TEST
from testmettle.project.tree import Tree

Framework = Literal["pytest", "unittest", "django"]

# `test_suite` and `test_main` are old ways to hand tests to unittest.
TEST_FUNCTION = re.compile(rb"^(?:async )?def test(?!_suite\b|_main\b)|^class Test\w*(?:\(\))?:", re.MULTILINE)
USES_UNITTEST = re.compile(rb"TestCase\b|\bload_tests\b")
NEEDS_PYTEST = re.compile(rb"^(?:import|from) pytest\b", re.MULTILINE)
RUNS_DJANGO = re.compile(rb"execute_from_command_line|get_runner|DiscoverRunner|call_command\(\s*['\"]test")
SCRIPTS = ("runtests.py", "run_tests.py")
SETTINGS_FILES = ("settings.py", "test_settings.py", "settings_test.py")
PATTERNS = ("test*.py", "*_test.py")  # The first is unittest's own.
GATHERS_TESTS = re.compile(rb"^from (?:\.|\S*tests?\.)\w|^def load_tests\b", re.MULTILINE)


@dataclass(frozen=True)
class Suite:
    """What a project's files say about its tests. A command is what follows `python`."""

    needs_pytest: bool
    unittest_command: Sequence[str]
    django_command: Sequence[str] = ()  # Empty if it is no Django project.


def describe_suite(tree: Tree, tests: Collection[PurePosixPath]) -> Suite:
    modules = sorted(file for file in tests if DEFINES_TEST.search(tree.code(file)))
    needs_pytest = (
        tree.projects[TOP].configures_pytest
        or not any(USES_UNITTEST.search(tree.code(file)) for file in tests)
        or any(file.name == "conftest.py" or _is_for_pytest(tree.code(file)) for file in tests)
    )
    return Suite(needs_pytest, _unittest_command(tree, modules), _django_command(tree, tests))


def with_framework(settings: Settings, suite: Suite, has_pytest: Callable[[], bool]) -> Settings:
    """Settle `framework`. For unittest and Django, `pytest_args` becomes all that follows `python` in their command."""
    if settings.framework == "auto" and settings.test_command:
        return settings
    framework = _choose(suite, settings, has_pytest) if settings.framework == "auto" else settings.framework
    arguments = settings.pytest_args if framework == "pytest" else tuple(_command(framework, suite, settings))
    return msgspec.structs.replace(settings, framework=framework, pytest_args=arguments, test_command=())


def _choose(suite: Suite, settings: Settings, has_pytest: Callable[[], bool]) -> Framework:
    """Pytest runs unittest's tests too, but Django's only if it is told where the settings are."""
    if suite.needs_pytest:
        return "pytest"
    options = [os.environ.get("PYTEST_ADDOPTS", ""), *settings.pytest_args]
    names_settings = DJANGO_SETTINGS in (*os.environ, *settings.env) or bool(django_settings_in(options))
    if suite.django_command and not (names_settings and has_pytest()):
        return "django"
    return "pytest" if has_pytest() else "unittest"


def _command(framework: Framework, suite: Suite, settings: Settings) -> list[str]:
    """Give what follows `python` in the command that runs a unittest or Django suite."""
    arguments = list(settings.pytest_args)
    if settings.test_command:
        return _python_arguments(framework, list(settings.test_command))
    names_tests = bool(arguments) and not arguments[0].startswith("-")
    if framework == "unittest":
        return ["-m", "unittest", *arguments] if names_tests else [*suite.unittest_command, *arguments]
    command = list(suite.django_command or ["-m", "django", "test"])
    # A folder after `test` stands for all the tests.
    return [*(command[:2] if names_tests and command[1:2] == ["test"] else command), *arguments]


def _python_arguments(framework: Framework, words: list[str]) -> list[str]:
    words = words[1:] if re.fullmatch(r"python[\d.]*", words[0]) else words
    words = ["-m", "django", *words[1:]] if words[:1] == ["django-admin"] else words
    if not words or not (words[0].endswith(".py") or (words[0] == "-m" and len(words) > 1)):
        raise UserError(
            f'With `framework = "{framework}"`, `test-command` must run a Python script or module.',
            "Begin it with `python -m MODULE` or `SCRIPT.py`, or remove `framework` to run it as one test.",
        )
    return words


def _is_for_pytest(code: bytes) -> bool:
    """Say whether unittest could not import this file, or would pass over its tests without a word."""
    return bool(NEEDS_PYTEST.search(code) or (TEST_FUNCTION.search(code) and not USES_UNITTEST.search(code)))


def _unittest_command(tree: Tree, modules: Sequence[PurePosixPath]) -> list[str]:
    """Discovery only enters packages, so it must start in the folder that the tests are imported from."""
    pattern = next((one for one in PATTERNS if any(fnmatchcase(file.name, one) for file in modules)), PATTERNS[0])
    # Discovery also takes the tests that a package's `__init__.py` has or imports.
    packages = sorted({file.with_name("__init__.py") for file in modules})
    found = [file for file in modules if fnmatchcase(file.name, pattern)]
    found = found or [file for file in packages if file in modules or GATHERS_TESTS.search(tree.code(file))]
    tops = {next(one for one in file.parents if one == TOP or one not in tree.packages) for file in found}
    if len(tops) != 1 and modules:
        return ["-m", "unittest", *map(str, found or modules)]
    start = [word for top in tops - {TOP} for word in ("-s", str(top))]
    return ["-m", "unittest", "discover", *start, *(["-p", pattern] if pattern != PATTERNS[0] else [])]


def _django_command(tree: Tree, tests: Collection[PurePosixPath]) -> list[str]:
    for folder in (TOP, PurePosixPath("tests")):
        for script in (folder / name for name in SCRIPTS):
            if script in tree.files and RUNS_DJANGO.search(tree.code(script)):
                return [str(script)]
    # The `manage.py` of an example has no tests beside it.
    managers = [
        file
        for file in tree.files
        if file.name == "manage.py" and b"django" in tree.code(file) and 2 * _count(tests, file.parent) > len(tests)
    ]
    if managers:
        manager = min(managers, key=lambda file: len(file.parts))
        return [str(manager), "test", *([] if manager.parent == TOP else [str(manager.parent)])]
    if "django" not in tree.imported_by(tests):
        return []
    settings = [file for file in tests if file.name in SETTINGS_FILES and b"INSTALLED_APPS" in tree.code(file)]
    if settings and DJANGO_SETTINGS not in os.environ:
        module = ".".join(min(settings, key=lambda file: len(file.parts)).with_suffix("").parts)
        return ["-m", "django", "test", f"--settings={module}"]
    return ["-m", "django", "test"] if DJANGO_SETTINGS in os.environ else []


def _count(files: Collection[PurePosixPath], folder: PurePosixPath) -> int:
    return sum(folder in file.parents for file in files)
