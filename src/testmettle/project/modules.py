"""The name that each source file is imported by.

Settings and convention say where imports start. Where they leave a doubt, what the tests import decides.
"""

import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from testmettle.project.layout import TOP
from testmettle.project.tree import Tree, joined

CONVENTIONAL = ("src", "lib", "python", "source")

ImportRoots = dict[PurePosixPath, str]
"""The folders where imports start, each with the package that it is; "" if it only holds packages."""


def find_import_roots(tree: Tree, imported: set[str]) -> ImportRoots:
    """`imported` holds the top-level names that the tests import."""
    roots = dict.fromkeys(tree.projects, "")
    if TOP in tree.packages and tree.root.name in imported - _children(TOP, tree):
        roots[TOP] = tree.root.name
    for project, declared in tree.projects.items():
        for written, package in declared.import_roots.items():
            folder = joined(project, written)
            if folder in tree.below and (package or not _is_imported_whole(folder, tree, imported)):
                roots[folder] = package
    # Shallow folders first, since each root found accounts for some of the imports.
    missing = imported - set(sys.stdlib_module_names) - {name for root in roots for name in _children(root, tree)}
    for folder in sorted(tree.below.keys() - roots.keys(), key=lambda folder: (len(folder.parts), folder)):
        if _is_undeclared_root(folder, roots, tree, imported, missing):
            roots[folder] = ""
            missing -= _children(folder, tree)
    return roots


def module_name(file: PurePosixPath, roots: ImportRoots, project_name: str) -> str:
    root = next(folder for folder in file.parents if folder in roots)
    parts = [roots[root], *file.parent.relative_to(root).parts, "" if file.stem == "__init__" else file.stem]
    return ".".join(filter(None, parts)) or root.name or project_name


def _is_imported_whole(folder: PurePosixPath, tree: Tree, imported: set[str]) -> bool:
    """As by `from src.cart import total`, rather than by `from cart import total` or `from src import src`."""
    return folder.name in imported and (folder in tree.packages or folder.name not in _children(folder, tree))


def _is_undeclared_root(
    folder: PurePosixPath, roots: ImportRoots, tree: Tree, imported: set[str], missing: set[str]
) -> bool:
    between = list(_up_to_root(folder, roots))
    if any(above in tree.packages or above.name in imported for above in between):
        return False
    if folder in tree.packages:
        # An `__init__.py` in `src` is often a slip.
        return folder.name == "src" and "src" not in imported and bool(missing & _children(folder, tree))
    if _is_imported_whole(folder, tree, imported):
        return False
    is_conventional = folder.name == "src" or (folder.name in CONVENTIONAL and folder.parent in tree.projects)
    return is_conventional or not folder.name.isidentifier() or bool(missing & _children(folder, tree))


def _up_to_root(folder: PurePosixPath, roots: ImportRoots) -> Iterator[PurePosixPath]:
    for above in folder.parents:
        if above in roots:
            return
        yield above


def _children(folder: PurePosixPath, tree: Tree) -> set[str]:
    depth = len(folder.parts)
    return {file.parts[depth].removesuffix(".py") for file in tree.below[folder]}
