"""What a run notes in its journal for `show`, `apply` and `accept` to use later."""

import hashlib
from collections import defaultdict
from pathlib import Path

from testmettle.actions.opening import Project
from testmettle.core.subjects import Subject
from testmettle.engine.inventory import Inventory
from testmettle.mutation.identity import site_of, sites_in
from testmettle.session.accepted import Acceptance, read_accepted


def provenance(project: Project, folder: Path, inventory: Inventory, is_partial: bool) -> dict[str, object]:
    """`folder` holds the source as it was read. `is_partial` says that more than the selection narrowed the run."""
    return {
        "sources": {path: hashlib.sha256((folder / path).read_bytes()).hexdigest() for path in inventory.paths},
        "retry": project.selection.names_only_mutations,
        "gone": _gone(project, inventory, is_partial),
    }


def _gone(project: Project, inventory: Inventory, is_partial: bool) -> list[str]:
    """The identities of the accepted mutations in the selected code whose statement is no longer there."""
    entries = read_accepted(project.root)
    wanted, sites = {entry.subject for entry in entries}, defaultdict(set)
    for subject in inventory.places:
        if subject.expression in wanted:
            sites[subject.expression].update(sites_in(subject.expression, subject.source))
    selected, paths = {subject.expression for subject in inventory.subjects}, set(project.paths)

    def is_selected(entry: Acceptance) -> bool:
        module, _, name = entry.subject.partition(":")
        was_read = entry.path in paths or not (project.root / entry.path).exists()
        is_named = project.selection.matches(Subject(entry.path, module, name, 0, "", True))
        return entry.subject in selected or (was_read and is_named and not is_partial)

    if project.selection.names_only_mutations:
        return []
    return [one.identity for one in entries if is_selected(one) and site_of(one.identity) not in sites[one.subject]]
