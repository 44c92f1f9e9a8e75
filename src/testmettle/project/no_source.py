"""Says why a project, a setting or an argument gave no source to mutate."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from testmettle.model.errors import UserError
from testmettle.model.wording import shell_line
from testmettle.project.globs import covers_anywhere
from testmettle.project.layout import TOP, why_not_searched
from testmettle.project.selection import Term, closest, did_you_mean, is_within
from testmettle.project.settings import Settings
from testmettle.project.tree import Tree

SEE_ALL = "`mettle list subjects` shows what can be mutated."
NAME_THE_CODE = "Name the code that they test; to choose tests, put pytest's arguments after `--`."


def nothing_left(root: Path, settings: Settings, skipped: dict[PurePosixPath, str], has_source: bool) -> UserError:
    if skipped:
        first = shell_line(min(skipped))
        reasons = ", ".join(sorted({f"{reason}s" for reason in skipped.values()}))
        return UserError(
            f"No source to mutate in {root}: there are only {reasons}, which are skipped by default.",
            f"To include one, name it, as in `mettle run {first}`, or list it under `source` in [tool.mettle].",
        )
    if has_source and settings.exclude:
        return UserError(
            f"No source to mutate in {root}: the `exclude` setting leaves none.", "Narrow it in [tool.mettle]."
        )
    return UserError(
        f"No source to mutate in {root}: it holds no Python files other than tests.",
        "Run mettle in the folder of a Python project. Environments, build output and hidden folders are not searched.",
    )


def unmatched_entry(entry: str, pattern: PurePosixPath, tree: Tree, sources: Collection[PurePosixPath]) -> UserError:
    cause, remedy = _explain(pattern, tree, sources)
    return UserError(
        f"`{entry}`, in the `source` setting, {cause}.",
        f"{remedy if remedy.startswith('Did') else ''}Correct it in [tool.mettle]: "
        f"it takes paths and globs of source, relative to {tree.root}.",
    )


def unmatched_term(term: Term, tree: Tree, modules: dict[PurePosixPath, str]) -> UserError:
    if term.path is not None:
        cause, remedy = _explain(term.path, tree, modules)
        return UserError(f"`{term.argument}` {cause}.", remedy if remedy == NAME_THE_CODE else remedy + SEE_ALL)
    module = term.module or ""
    tests = (".".join(file.with_suffix("").parts) for file in tree.files if file not in modules)
    if any(is_within(test, module) or is_within(test, f"*.{module}") for test in tests):
        return UserError(f"`{term.argument}` is part of the tests, which are never mutated.", NAME_THE_CODE)
    options = _module_options(module, set(modules.values()))
    if term.name:
        options = [f"{option}{'.' if ':' in option else ':'}{term.name}" for option in options]
    return UserError(
        f"No subject matches `{term.argument}`: the project has no module `{module}`.", did_you_mean(options) + SEE_ALL
    )


def _module_options(written: str, modules: set[str]) -> list[str]:
    stem = written.rstrip(".*")
    close = closest(stem, modules)
    holder = max((module for module in modules if stem.startswith(f"{module}.")), key=len, default=None)
    if holder is None:
        return close
    # `pkg.mod.function` lacks its colon, while `pkg.mdo` is a misspelled module.
    with_colon = f"{holder}:{written[len(holder) + 1 :]}"
    is_package = any(module.startswith(f"{holder}.") for module in modules)
    return [*(module for module in close if module != holder), with_colon] if is_package else [with_colon]


def _explain(path: PurePosixPath, tree: Tree, sources: Collection[PurePosixPath]) -> tuple[str, str]:
    """What is wrong with a path that covers no source, and any advice."""
    if path.is_absolute() or ".." in path.parts:
        return "lies outside the project", ""
    if any(covers_anywhere(path, file) for file in tree.files if file not in sources):
        return "is part of the tests, which are never mutated", NAME_THE_CODE
    if not os.path.exists(tree.root / path):
        known = {str(each) for file in sources for each in (file, *file.parents)}
        is_glob = any(mark in str(path) for mark in "*?[")
        return "matches no file" if is_glob else "does not exist", did_you_mean(closest(str(path), known))
    for folder in (*reversed(path.parents), path):
        if folder != TOP and (tree.root / folder).is_dir() and (why := why_not_searched(tree.root / folder, tree.root)):
            return f"is never mutated: {folder} is {why}", ""
    return "holds no Python source" if (tree.root / path).is_dir() else "is not a Python source file", ""
