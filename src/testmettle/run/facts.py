"""What `show`, `apply` and `accept` will need to know of a run, for its journal."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from testmettle.mutation.identity import short_id, site_of, sites_in
from testmettle.project.settings import load_settings
from testmettle.results.accepted import read_accepted
from testmettle.run.inventory import Inventory
from testmettle.run.project import Project


def review_facts(project: Project, inventory: Inventory, copy: Path) -> dict[str, object]:
    """`copy` is the folder that the run took its source from."""
    return {
        "retry": project.selection.names_only_mutations,
        "narrowed": _narrowed(project),
        "sources": {path: hashlib.sha256((copy / path).read_bytes()).hexdigest() for path in inventory.paths},
        "gone": list(_gone(project, inventory)),
    }


def _narrowed(project: Project) -> dict[str, object]:
    """Name the choices of the command line that differ from the settings, and so make the score partial."""
    usual, given = load_settings(project.root), project.settings
    choices = {
        "selection": ([term.argument for term in project.selection.terms], list(usual.match)),
        "operators": (list(given.operators), list(usual.operators)),
        "functions_only": (given.functions_only, usual.functions_only),
    }
    return {name: chosen for name, (chosen, otherwise) in choices.items() if chosen != otherwise}


def _gone(project: Project, inventory: Inventory) -> Iterator[str]:
    """The accepted mutations whose statement is no more. Of a file that the run did not read, nothing is known."""
    namesakes = defaultdict(list)
    for subject in inventory.places:
        namesakes[subject.expression].append(subject)
    read = {source.module for source in project.discovery.sources if source.path not in inventory.unreadable}
    known = set(project.modules.values())
    for entry in read_accepted(project.root):
        module = entry.subject.partition(":")[0]
        if module in read:
            sites = (site for one in namesakes[entry.subject] for site in sites_in(entry.subject, one.source))
            is_of_subject = namesakes[entry.subject] and site_of(entry.identity) == short_id(entry.subject)
            is_gone = not is_of_subject and site_of(entry.identity) not in sites
        else:
            is_gone = module not in known and not (project.root / entry.path).exists()
        if is_gone:
            yield entry.identity
