"""What `show`, `apply` and `accept` will need to know of a run, for its journal."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from testmettle.model.subjects import Subject
from testmettle.mutation.identity import site_of, sites_in
from testmettle.results.accepted import read_accepted
from testmettle.run.inventory import Inventory
from testmettle.run.project import Project


def review_facts(project: Project, inventory: Inventory, copy: Path) -> dict[str, object]:
    """`copy` is the folder that the run took its source from."""
    return {
        "retry": project.selection.names_only_mutations,
        "sources": {path: hashlib.sha256((copy / path).read_bytes()).hexdigest() for path in inventory.paths},
        "gone": list(_gone(project, inventory.places)),
    }


def _gone(project: Project, subjects: Iterable[Subject]) -> Iterator[str]:
    """The accepted mutations whose statement is no more. Of a file that the run did not read, nothing is known."""
    namesakes = defaultdict(list)
    for subject in subjects:
        namesakes[subject.expression].append(subject)
    read, known = {source.module for source in project.discovery.sources}, set(project.modules.values())
    for entry in read_accepted(project.root):
        module = entry.subject.partition(":")[0]
        if module in read:
            sites = (site for one in namesakes[entry.subject] for site in sites_in(entry.subject, one.source))
            is_gone = site_of(entry.identity) not in sites
        else:
            is_gone = module not in known and not (project.root / entry.path).exists()
        if is_gone:
            yield entry.identity
