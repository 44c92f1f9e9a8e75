"""Tells the files of the test suite from source."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from testmettle.project.globs import covers
from testmettle.project.layout import TOP, is_django_app
from testmettle.project.tree import Tree, joined

PYTEST_DEFAULT = ["test_*.py", "*_test.py"]
# A library's own modules have such names too, so these count only if they hold tests.
LIKELY_FILES = [*PYTEST_DEFAULT, "test.py", "tests.py", "tests_*.py", "*_tests.py", "test[A-Z0-9]*.py"]
SURE_FOLDER = re.compile(r"(.*[-_])?(unit)?tests([-_].*)?|test|test[-_]?(data|suite)")
LIKELY_FOLDER = re.compile(r"(.*[-_])?(unit)?test(ing)?([-_].*)?")
LIKELY_OUTSIDE_PACKAGES = {"testing", "spec", "specs", "e2e", "unit", "integration", "functional", "acceptance", "t"}

DEFINES_TEST = re.compile(rb"^[ \t]*(?:async )?def test", re.MULTILINE)
CHECKS = re.compile(rb"^[ \t]*(?:assert\b|self\.assert|(?:import|from) (?:pytest|unittest)\b)", re.MULTILINE)


def find_tests(tree: Tree) -> set[PurePosixPath]:
    """Test modules, `conftest.py`, and whatever else lies in a folder of tests."""
    modules = {file for file in tree.files if _is_test_module(file, tree)}
    tests = modules | {file for file in tree.files if file.name == "conftest.py"}
    for folder, files in tree.below.items():
        if folder != TOP and _is_named_for_tests(folder, modules, tree):
            tests.update(files)
    listed = [folder for folder in tree.below if folder not in tree.projects and _is_testpath(folder, tree)]
    elsewhere = set(tree.files).difference(tests, *(tree.below[folder] for folder in listed))
    for folder in listed:
        if _only_tests_other_code(folder, modules, elsewhere, tree):
            tests.update(tree.below[folder])
    return tests


def _is_test_module(file: PurePosixPath, tree: Tree) -> bool:
    is_likely = _is_named(file, LIKELY_FILES)
    for project in {tree.project_of(file), TOP}:
        declared = tree.projects[project]
        patterns = declared.python_files or PYTEST_DEFAULT
        testpaths = [joined(project, path) for path in declared.testpaths]
        is_searched = not testpaths or any(covers(path, file) for path in testpaths)
        # `python_files = *.py` says nothing about any one file.
        if is_searched and _is_named(file, [pattern for pattern in patterns if pattern not in ("*", "*.py")]):
            return True
        is_likely = is_likely or file in testpaths or (is_searched and _is_named(file, patterns))
    if file.name == "tests.py" and (
        not tree.is_in_package(file) or b"django.test" in tree.code(file) or is_django_app(tree.root / file.parent)
    ):
        return True
    return is_likely and bool(DEFINES_TEST.search(tree.code(file)) and CHECKS.search(tree.code(file)))


def _is_named(file: PurePosixPath, patterns: list[str]) -> bool:
    """As pytest matches `python_files`."""
    return any(
        fnmatchcase(f"/{file}", f"*/{pattern}") if "/" in pattern else fnmatchcase(file.name, pattern)
        for pattern in patterns
    )


def _is_named_for_tests(folder: PurePosixPath, modules: set[PurePosixPath], tree: Tree) -> bool:
    name = folder.name.lower()
    if name == "tests":
        return True
    is_sure = SURE_FOLDER.fullmatch(name) is not None
    if not (is_sure or LIKELY_FOLDER.fullmatch(name) or name in LIKELY_OUTSIDE_PACKAGES):
        return False
    if name == tree.projects[tree.project_of(folder)].name or (not is_sure and is_django_app(tree.root / folder)):
        return False
    # A public `testing` package is source, though it may have a folder of tests of its own.
    held = [file for file in tree.below[folder] if file in modules]
    own = [file for file in held if "tests" not in file.relative_to(folder).parts[:-1]]
    is_inner = tree.is_in_package(folder) or "src" in folder.parts
    if is_sure:
        return bool(own) or not is_inner
    if name in LIKELY_OUTSIDE_PACKAGES and not is_inner:
        return bool(own)
    return LIKELY_FOLDER.fullmatch(name) is not None and len(own) > len(_other_modules(folder, modules, tree))


def _other_modules(folder: PurePosixPath, modules: set[PurePosixPath], tree: Tree) -> list[PurePosixPath]:
    return [file for file in tree.below[folder] if file not in modules and file.stem not in ("__init__", "conftest")]


def _is_testpath(folder: PurePosixPath, tree: Tree) -> bool:
    project = tree.project_of(folder)
    patterns = [joined(project, path) for path in tree.projects[project].testpaths]
    return any(covers(pattern, folder) and not covers(pattern, folder.parent) for pattern in patterns)


def _only_tests_other_code(
    folder: PurePosixPath, modules: set[PurePosixPath], elsewhere: set[PurePosixPath], tree: Tree
) -> bool:
    """`testpaths` may also name the source itself, for its doctests or for the tests that lie among it."""
    held = [file for file in tree.below[folder] if file in modules]
    if not held or folder.name in ("src", "lib", tree.projects[tree.project_of(folder)].name):
        return False
    if any(is_django_app(tree.root / parent) for parent in {folder, *(file.parent for file in held)}):
        return False
    if all("tests" in file.relative_to(folder).parts for file in held):
        return False
    if folder in tree.packages and len(_other_modules(folder, modules, tree)) > len(held):
        return False
    names_elsewhere = {part.removesuffix(".py") for file in elsewhere for part in file.parts}
    return bool(names_elsewhere & tree.imported_by(held)) and folder.name not in tree.imported_by(elsewhere)
