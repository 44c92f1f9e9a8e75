"""`mettle flake quarantine`: adds, removes and reviews entries."""

import difflib
import getpass
import glob
import os
import re
import subprocess
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from testmettle.flake.history import History
from testmettle.flake.owners.repository import Repository
from testmettle.flake.quarantine.edits import edited
from testmettle.flake.quarantine.entries import Entry, is_node_id, today
from testmettle.flake.quarantine.file import read_quarantine, with_local_test
from testmettle.flake.quarantine.review import Reviewed, review
from testmettle.flake.queries import find_test, history_of, stored_findings, stored_tests
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError
from testmettle.model.test_ids import is_former_id, is_node, spelled_out
from testmettle.model.wording import one_line
from testmettle.project.root import hidden_folder, quarantine_file
from testmettle.project.saving import save
from testmettle.worker.sandbox.locks import wait_for_lock


def resolve(workspace: Workspace, name: str) -> tuple[str, bool]:
    """Return the id to write for a name, and whether anything knows such a test."""
    if not (name := spelled_out(name.strip())):
        raise UserError("The test's name is empty.", "Give a pytest node id, or an id from `mettle flake list`.")
    folder = quarantine_file(workspace.root).parent
    name = _as_written(name, workspace.root)
    tests = stored_tests(workspace)
    probe = with_local_test(Entry(name, "", "", today()), folder, workspace.root)
    if any(probe.names(test.test_id) for test in tests.values()):
        return name, True
    if is_node_id(name) and os.path.isfile(folder / name.partition("::")[0]):
        if is_in_source(folder, name) is False:
            raise _no_such_test(folder, name)
        return name, True
    hunted = {finding.test for finding in stored_findings(workspace) if finding.test.endswith(f"::{name}")}
    if len(hunted) == 1:
        return _as_written(hunted.pop(), workspace.root), True
    try:
        return tests[find_test(tests, name)].test_id, True
    except UserError as error:
        if error.detail or name.count("::") < (1 if is_node_id(name) else 2):
            raise
    return name, False  # A whole id, from a report that this machine's history lacks.


def check_glob(workspace: Workspace, glob: str) -> tuple[str, int]:
    """Return the glob to write, and how many of the history's tests it matches."""
    if not (glob := spelled_out(glob.strip())):
        raise UserError("The glob is empty.", "Give a pattern of ids, such as 'tests/e2e/*'.")
    probe = Entry(glob, "", "", today(), is_glob=True)
    return glob, sum(probe.names(test.test_id) for test in stored_tests(workspace).values())


def _code_owners(workspace: Workspace, entry: Entry) -> str:
    """Name the owners of an entry's tests, if they all have the same."""
    repository = Repository(workspace.root)
    if not repository.has_owners:
        return ""
    tests = [test for test in stored_tests(workspace).values() if entry.names(test.test_id)] or [entry.as_test()]
    owners = set(map(repository.owners_of, tests))
    return " ".join(owners.pop()) if len(owners) == 1 else ""


def _gits_user(root: Path) -> str:
    with suppress(OSError):
        asked = subprocess.run(["git", "config", "user.name"], cwd=root, stdin=subprocess.DEVNULL, capture_output=True)
        if name := asked.stdout.decode(errors="replace").strip():
            return name
    with suppress(OSError, KeyError):
        return getpass.getuser()
    raise UserError("Git has no user name to take as the owner.", "Give `--owner`.")


def add(workspace: Workspace, entry: Entry, even_if_broken: bool | None) -> tuple[Entry, bool]:
    """Write an entry. Return it, and whether it renewed one of the same test and context.

    A renewal keeps the settings that it leaves out.
    """

    def is_same(other: Entry) -> bool:
        return other.test == entry.test and other.context == entry.context

    root = workspace.root
    with editing(root) as path:
        earlier = next(filter(is_same, read_quarantine(root)), None)
        pattern = earlier.pattern if earlier and entry.pattern is None else entry.pattern or None
        owner = entry.owner or (earlier.owner if earlier else "")
        owner = owner or _code_owners(workspace, with_local_test(entry, path.parent, root)) or _gits_user(root)
        if even_if_broken is None:
            even_if_broken = bool(earlier and earlier.even_if_broken)
        entry = replace(entry, pattern=pattern, owner=spelled_out(owner), even_if_broken=even_if_broken)
        save([edited(path, is_same, [entry])], path)
    return with_local_test(entry, path.parent, root), earlier is not None


def remove(root: Path, name: str, labels: Mapping[str, str]) -> list[Entry]:
    """Remove a test's entry with these labels, or without labels all its entries."""
    with editing(root) as path:
        entries = [entry for entry in read_quarantine(root) if not labels or entry.context == labels]
        found = _named(entries, _as_written(name.strip(), root))
        save([edited(path, found.__contains__)], path)
    return found


def rename(root: Path, new_ids: Mapping[str, str], other_ids: Collection[str], old: str, new: str) -> list[Entry]:
    """Make the entries of renamed tests name their new ids, and return those entries.

    `other_ids` are the tests that keep their names. `old` and `new` are as the user gave them.
    """
    changed: list[Entry] = []
    with editing(root) as path:
        for entry in read_quarantine(root):
            moved = {before: after for before, after in new_ids.items() if entry.names(before)}
            if not (ids := [after for after in moved.values() if not (entry.is_glob and entry.names(after))]):
                continue
            # Changing only the words that the user named keeps a node id one, which covers future cases too.
            respelled = with_local_test(
                replace(entry, test=entry.test.replace(old, new), local_test=None), path.parent, root
            )
            is_enough = all(map(respelled.only_for_its_id().names, ids))
            successors = [respelled] if is_enough else [replace(entry, test=test_id, is_glob=False) for test_id in ids]
            is_for_many = entry.is_glob or is_node_id(entry.test)
            is_still_needed = is_for_many and any(
                map(entry.names, [*other_ids, *(new_ids.values() if entry.is_glob else ())])
            )
            dropped = successors if is_still_needed else [entry, *successors]
            save([edited(path, dropped.__contains__, successors)], path)
            changed += successors
    return changed


def reviewed(workspace: Workspace) -> list[Reviewed]:
    if not (entries := read_quarantine(workspace.root)):
        return []
    history = history_of(workspace, lambda test: any(entry.names(test.test_id) for entry in entries))
    return reviews_of(entries, history, workspace.root)


def reviews_of(entries: Sequence[Entry], history: History, root: Path) -> list[Reviewed]:
    folder = quarantine_file(root).parent
    return [review(entry, history, None if entry.is_glob else is_in_source(folder, entry.test)) for entry in entries]


def is_in_source(root: Path, test: str) -> bool | None:
    """Tell from its file's text whether a pytest test exists. None for an inherited or a generated test."""
    file, *names = test.partition("[")[0].split("::")
    if not (is_node_id(test) and file.endswith(".py")):
        return None
    try:
        text = (root / file).read_bytes().decode(errors="replace")
    except OSError:
        # With pytest's settings in a folder below the root, ids start there.
        return None if any(root.glob(f"*/{glob.escape(file)}")) or os.path.isabs(file) else False
    has = [bool(re.search(rf"\b{re.escape(name)}\b", text)) for name in names]
    if all(has):
        return None if "[" in test else True
    is_plain = names[0].isidentifier() and not re.search(r"import \*|globals\(\)|locals\(\)|setattr\(", text)
    return False if is_plain and not has[0] else None


def _no_such_test(root: Path, name: str) -> UserError:
    file, _, inside = name.partition("::")
    defined = re.findall(r"(?:def|class) ([Tt]est\w*)", (root / file).read_bytes().decode(errors="replace"))
    close = difflib.get_close_matches(inside, defined, n=1)
    return UserError(
        f"{file} has no test `{inside}`.",
        f"Did you mean {file}::{close[0]}?" if close else "`pytest --collect-only -q` lists the tests.",
    )


def _as_written(name: str, root: Path) -> str:
    """Start a node id in the list's folder. It may start in the current one or the project's, and have backslashes."""
    file, separator, inside = name.partition("::")
    folder = quarantine_file(root).parent
    for start in (Path.cwd(), root) if is_node_id(name) else ():
        path = Path(os.path.abspath(start / file.replace("\\", "/")))
        if os.path.isfile(path) and path.is_relative_to(folder):
            return path.relative_to(folder).as_posix() + separator + inside
    return name


def _named(entries: Sequence[Entry], name: str) -> list[Entry]:
    """Find the entries that a user means by an id or a part of one."""
    found = (
        [entry for entry in entries if entry.test == name or is_node(entry.test, name) or is_node(name, entry.test)]
        or [entry for entry in entries if is_former_id(entry.test, name)]
        or [entry for entry in entries if entry.test.endswith(f"::{name}")]
        or [entry for entry in entries if name and name in entry.test]
    )
    tests = sorted({entry.test for entry in found})
    if not found:
        raise UserError(f"`{name}` is not in quarantine.", "`mettle flake quarantine list` shows what is.")
    if len(tests) > 1 and name not in tests and not is_node_id(name):
        raise UserError(
            f"`{name}` matches {len(tests):,} entries.",
            "Give one's whole id.",
            "\n".join(f"- {one_line(test)}" for test in tests),
        )
    return found


@contextmanager
def editing(root: Path) -> Iterator[Path]:
    """Give the list's path, under the lock that keeps two commands at once from losing each other's entries."""
    path = quarantine_file(root)
    lock = wait_for_lock(hidden_folder(path.parent, ".mettle", "cache") / "quarantine.lock")
    try:
        yield path
    finally:
        os.close(lock)
