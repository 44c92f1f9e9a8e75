"""Source that nobody tests by unit, which is left alone unless the user names it."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from testmettle.project.generated import generated_patterns, is_generated
from testmettle.project.layout import is_django_app
from testmettle.project.tree import Tree

PACKAGING, DOCS, EXAMPLE, BENCHMARK = "packaging script", "docs script", "example", "benchmark"
DEVELOPMENT, FUZZING = "development script", "fuzzing script"
# Nobody wants these mutated, so nobody is told how to.
NEVER_WANTED = (PACKAGING, DOCS, EXAMPLE, BENCHMARK, FUZZING)

ENTRY_POINTS = ("manage.py", "wsgi.py", "asgi.py")
TOP_FILES = {
    **dict.fromkeys(("setup", "versioneer", "ez_setup", "distribute_setup", "hatch_build", "pdm_build"), PACKAGING),
    **dict.fromkeys(("noxfile", "toxfile", "fabfile", "pavement", "dodo", "runtests", "run_tests"), DEVELOPMENT),
}
# Such a name is as likely to be an ordinary module, so its imports decide.
TOP_FILES_IMPORTING = {
    "tasks": ({"invoke"}, DEVELOPMENT),
    "build": ({"setuptools", "distutils", "Cython", "cffi"}, PACKAGING),
    "build_ext": ({"setuptools", "distutils", "Cython", "cffi"}, PACKAGING),
}
SIDE_FOLDERS = {
    **dict.fromkeys(("docs", "doc", "docs_src", "documentation"), DOCS),
    **dict.fromkeys(("examples", "example", "samples", "demos", "demo"), EXAMPLE),
    **dict.fromkeys(("benchmarks", "benchmark", "bench", "asv_bench"), BENCHMARK),
    **dict.fromkeys(("scripts", "tools", "ci"), DEVELOPMENT),
    **dict.fromkeys(("fuzz", "fuzzing", "fuzzer", "fuzzers", "fuzz_targets", "oss-fuzz", "oss_fuzz"), FUZZING),
    "packaging": PACKAGING,
}
# A folder of any other of those names is source after all if the tests import it, or all lie in it.
SURELY_ASIDE = ("docs", "doc", "docs_src", "examples", "benchmarks")

FUZZER = re.compile(rb"^(?:import|from) (?:atheris|afl|pythonfuzz)\b", re.MULTILINE)
DJANGO_MIGRATION = re.compile(rb"^class Migration\((?:\w+\.)*Migration\)", re.MULTILINE)
ALEMBIC_MIGRATION = re.compile(rb"^down_revision\b[^=\n]*=", re.MULTILINE)


def find_skips(
    tree: Tree,
    modules: dict[PurePosixPath, str],
    tests: Collection[PurePosixPath],
    imported: set[str],
    django_settings: set[str],
) -> dict[PurePosixPath, str]:
    """The reason for each of `modules` that is skipped. `imported` holds the top-level names that tests import."""
    folders = dict(_skipped_folders(tree, modules, imported))
    attributes = generated_patterns(tree.root)
    skips = {}
    test_code = b"\n".join(map(tree.code, tests)) if DEVELOPMENT in folders.values() else b""
    for file, module in modules.items():
        reason = next((folders[folder] for folder in reversed(file.parents) if folder in folders), None)
        if reason == DEVELOPMENT and _is_named_in(test_code, file):
            reason = None
        reason = reason or _reason_of_file(file, tree)
        if reason is None and module in django_settings:
            reason = "Django settings module"
        if reason is None and is_generated(file, tree.code(file), attributes):
            reason = "generated file"
        if reason:
            skips[file] = reason
    return skips


def _is_named_in(code: bytes, script: PurePosixPath) -> bool:
    """Say whether this code spells out a script's folder and name, as in a path or after `-m`, whole or in parts."""
    folder, stem = (re.escape(os.fsencode(name)) for name in (script.parent.name, script.stem))
    patterns = rb"""["'/\\ ]%s["'/\\.]""" % folder, rb"""["'/\\]%s\.py\b|["'.]%s["']""" % (stem, stem)
    return all(re.search(pattern, code) for pattern in patterns)


def _skipped_folders(
    tree: Tree, modules: dict[PurePosixPath, str], imported: set[str]
) -> Iterator[tuple[PurePosixPath, str]]:
    for folder, files in tree.below.items():
        if folder.name == "migrations" and _holds_django_migrations(folder, tree):
            yield folder, "Django migration"
        elif reason := _reason_of_side_folder(folder, tree):
            top_names = {modules[file].partition(".")[0] for file in files if file in modules}
            tests = [file for file in tree.files if file not in modules]
            is_tested = top_names & imported or (tests and all(folder in test.parents for test in tests))
            if folder.name.lower() in SURELY_ASIDE or not is_tested:
                yield folder, reason


def _holds_django_migrations(folder: PurePosixPath, tree: Tree) -> bool:
    numbered = (file for file in tree.below[folder] if file.parent == folder and file.name[0].isdigit())
    return any(b"django" in tree.code(file) for file in numbered) or is_django_app(tree.root / folder.parent)


def _reason_of_side_folder(folder: PurePosixPath, tree: Tree) -> str | None:
    name = folder.name.lower()
    reason = EXAMPLE if name.endswith(("-examples", "_examples")) else SIDE_FOLDERS.get(name)
    if reason is None or folder.parent not in tree.projects:
        return None
    if name == tree.projects[folder.parent].name or is_django_app(tree.root / folder):
        return None
    if reason == DEVELOPMENT and any(project.is_relative_to(folder) for project in tree.projects):
        return None  # A monorepo's `tools` is a project, or holds some.
    return None if folder in tree.packages and name not in (*SURELY_ASIDE, "scripts", "fuzz") else reason


def _reason_of_file(file: PurePosixPath, tree: Tree) -> str | None:
    code = tree.code(file)
    if file.name in ENTRY_POINTS:
        return "web entry point"
    if file.parent in tree.projects:
        if file.stem in TOP_FILES:
            return TOP_FILES[file.stem]
        libraries, reason = TOP_FILES_IMPORTING.get(file.stem, (set(), None))
        if libraries and libraries & tree.imported_by([file]):
            return reason
    if file.name == "conf.py" and any((tree.root / file.parent / name).exists() for name in ("index.rst", "index.md")):
        return DOCS
    if not tree.is_in_package(file) and FUZZER.search(code):
        return FUZZING
    if file.name[0].isdigit() and b"django" in code and DJANGO_MIGRATION.search(code):
        return "Django migration"
    if b"down_revision" in code and b"\ndef upgrade(" in code and ALEMBIC_MIGRATION.search(code):
        return "Alembic migration"
    if file.name == "env.py" and b"from alembic import context" in code:
        return "Alembic migration"
    return None
