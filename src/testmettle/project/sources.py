"""Finds the files to mutate."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from testmettle.project import no_source
from testmettle.project.declared import DJANGO_SETTINGS, django_settings_in
from testmettle.project.framework import Suite, describe_suite
from testmettle.project.globs import covers_anywhere
from testmettle.project.layout import TOP
from testmettle.project.modules import find_import_roots, module_name
from testmettle.project.selection import Selection
from testmettle.project.settings import Settings
from testmettle.project.skips import find_skips
from testmettle.project.suite import find_tests
from testmettle.project.tree import Tree, joined

Files = set[PurePosixPath]


@dataclass(frozen=True, order=True)
class Source:
    path: str  # Relative to the root, with `/`.
    module: str


@dataclass(frozen=True, order=True)
class Skipped:
    path: str
    reason: str  # A noun that takes an `s`.


@dataclass(frozen=True)
class Discovery:
    sources: list[Source]  # Those that the selection can match.
    skipped: list[Skipped]  # Those that it would match too, but for a default.
    everything: list[Source]  # All that is not a test, whatever the selection and the settings.
    suite: Suite


def find_sources(root: Path, settings: Settings, selection: Selection) -> Discovery:
    """`settings.pytest_args` is searched for `--ds`, so it should include the command line's."""
    tree = Tree(root, settings.left_out(root))
    tests = find_tests(tree)
    # A project inside a folder of tests is a sample, and its imports are its own.
    samples = {
        one for one in tree.projects if len(one.parts) > 1 and all(map(tests.__contains__, tree.below[one.parent]))
    }
    own_tests = {file for file in tests if tree.project_of(file) not in samples}
    imported = tree.imported_by(own_tests)
    roots = find_import_roots(tree, imported)
    modules = {file: module_name(file, roots, root.name) for file in tree.files if file not in tests}
    skips = find_skips(tree, modules, own_tests, imported, _django_settings(tree, settings))

    wanted, skipped = _by_settings(tree, settings, set(modules), set(skips))
    if not selection.is_everything:
        wanted, skipped = _by_selection(tree, selection, modules, wanted, skipped)
    if not wanted:
        raise no_source.nothing_left(root, settings, {file: skips[file] for file in skipped}, bool(modules))
    return Discovery(
        sources=sorted(Source(str(file), modules[file]) for file in wanted),
        skipped=sorted(Skipped(str(file), skips[file]) for file in skipped if not _is_empty(file, tree)),
        everything=sorted(Source(str(file), module) for file, module in modules.items()),
        suite=describe_suite(tree, own_tests),
    )


def _django_settings(tree: Tree, settings: Settings) -> set[str]:
    return {
        os.environ.get(DJANGO_SETTINGS, ""),
        *django_settings_in([os.environ.get("PYTEST_ADDOPTS", ""), *settings.pytest_args]),
        *(module for declared in tree.projects.values() for module in declared.django_settings),
    }


def _by_settings(tree: Tree, settings: Settings, files: Files, skips: Files) -> tuple[Files, Files]:
    """The files to mutate, and those skipped by default."""
    ordinary = files - skips
    named, wanted = (set(), set()) if settings.source else (files, ordinary)
    for entry in settings.source:
        matched = _covered([entry], files, tree.root)
        if not matched:
            raise no_source.unmatched_entry(entry, _pattern(entry, tree.root), tree, files)
        named |= matched
        wanted |= _meant(matched, ordinary, tree)
    excluded = _covered(settings.exclude, files, tree.root)
    return wanted - excluded, named - wanted - excluded


def _by_selection(
    tree: Tree, selection: Selection, modules: dict[PurePosixPath, str], ordinary: Files, skips: Files
) -> tuple[Files, Files]:
    named: Files = set()
    wanted: Files = set()
    for term in selection.terms:
        matched = {file for file, module in modules.items() if term.covers(str(file), module)}
        if not matched:
            raise no_source.unmatched_term(term, tree, modules)
        named |= matched
        # `mettle run .` asks for no more than `mettle run`.
        wanted |= matched & ordinary if term.path == TOP else _meant(matched, ordinary, tree)
    return wanted, (named & skips) - wanted


def _meant(matched: Files, ordinary: Files, tree: Tree) -> Files:
    """Whoever names an app does not mean its migrations. Whoever names nothing but skipped files means those."""
    has_ordinary_code = any(not _is_empty(file, tree) for file in matched & ordinary)
    return matched & ordinary if has_ordinary_code else matched


def _is_empty(file: PurePosixPath, tree: Tree) -> bool:
    return file.name == "__init__.py" and not tree.code(file).strip()


def _covered(entries: Sequence[str], files: Files, root: Path) -> Files:
    patterns = [_pattern(entry, root) for entry in entries]
    return {file for file in files if any(covers_anywhere(pattern, file) for pattern in patterns)}


def _pattern(entry: str, root: Path) -> PurePosixPath:
    path = Path(os.path.realpath(root / joined(TOP, entry)))
    is_inside = path.is_relative_to(root.resolve())
    return PurePosixPath(path.relative_to(root.resolve()).as_posix() if is_inside else path.as_posix())
