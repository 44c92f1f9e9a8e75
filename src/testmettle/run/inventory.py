"""The selected subjects and their mutations, as the project's own interpreter reads them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from testmettle import protocol
from testmettle.model.errors import UserError
from testmettle.model.plan import Reach
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.wording import some
from testmettle.pool.workers import Worker, share_out
from testmettle.project.selection import Selection
from testmettle.run.cache.listings import Listings

# Mutating this many lines takes about a tenth of a second, so workers get even shares.
LINES_PER_REQUEST = 200

Workers = Callable[[], Sequence[Worker]]
"""Gives the workers, and starts them if need be."""


@dataclass
class Inventory:
    listings: dict[str, protocol.Listing] = field(default_factory=dict)
    subjects: list[Subject] = field(default_factory=list)  # The selected ones.
    mutations: list[Mutation] = field(default_factory=list)
    siblings: dict[Subject, list[Mutation]] = field(default_factory=dict)  # All its mutations, selected or not.
    reaches: dict[Mutation, Reach] = field(default_factory=dict)  # With the sites numbered within the file.
    places: dict[Subject, int] = field(default_factory=dict)  # Of every subject, among those of its file.
    unreadable: dict[str, str] = field(default_factory=dict)  # With the problem.
    version: str = ""  # Of the Python that has read them.

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(subject.path for subject in self.subjects))

    def sites_of(self, subject: Subject) -> list[int]:
        return self.listings[subject.path].sites[self.places[subject]]

    def notices(self) -> list[str]:
        problems = some(list(self.unreadable.values()))
        return [f"Skipped what Python {self.version} cannot read: {problems}."] if problems else []

    def require_readable(self, imported_in: str | None = None) -> None:
        """Refuse the files that cannot be read: all of them, or those that this traceback names."""
        traceback = None if imported_in is None else imported_in.replace("\\", "/")
        found = [item for item in self.unreadable.items() if traceback is None or f"/{item[0]}" in traceback]
        if found:
            (path, problem), *others = found
            raise UserError(
                f"Python {self.version} cannot read {problem}.",
                f'Fix the syntax error, or leave the file out with `exclude = ["{path}"]` '
                "under [tool.mettle] in pyproject.toml.",
                "".join(f"Nor {problem}\n" for _, problem in others[:20]),
            )


@dataclass(frozen=True)
class Numbering:
    """Numbers the sites of all the files with probes, from 1."""

    first_sites: dict[str, int]
    units: list[str]  # For each site, a digest of the function that it is in, or else of the rest of its file.
    headings: dict[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, listings: dict[str, protocol.Listing]) -> "Numbering":
        first_sites, units = {}, [""]
        for path in sorted(listings):
            first_sites[path] = len(units)
            units += listings[path].units
        return cls(first_sites, units, {path: listing.headings for path, listing in listings.items()})

    def numbered(self, reach: Reach) -> Reach:
        first = self.first_sites[reach.path]
        definition = None if reach.definition is None else first + reach.definition
        return replace(reach, sites=tuple(first + site for site in reach.sites), definition=definition)


def read_listings(
    workers: Workers, paths: Sequence[str], cache: Listings
) -> dict[str, protocol.Listing | protocol.Unreadable]:
    found: dict[str, protocol.Listing | protocol.Unreadable | None] = {path: cache.listing(path) for path in paths}
    due = [path for path in paths if not found[path]]
    answers = share_out(workers(), due, lambda worker, path: worker.ask(protocol.ListSubjects(path))) if due else []
    for path, answer in zip(due, answers, strict=True):
        found[path] = answer
        if isinstance(answer, protocol.Listing):
            cache.keep_listing(path, answer)
    return {path: answer for path, answer in found.items() if answer}


def find_subjects(
    workers: Workers, paths: Sequence[str], selection: Selection, version: str, cache: Listings
) -> Inventory:
    inventory = Inventory(version=version)
    for path, answer in read_listings(workers, paths, cache).items():
        if isinstance(answer, protocol.Unreadable):
            inventory.unreadable[path] = f"{path}{f':{answer.line}' if answer.line else ''}: {answer.problem}"
        else:
            inventory.listings[path] = answer
            inventory.places.update((subject, place) for place, subject in enumerate(answer.subjects))
    # A template is no reason to stop, unless it is all that was asked for, or the tests turn out to import it.
    if not (inventory.places and all(any(map(term.matches, inventory.places)) for term in selection.terms)):
        inventory.require_readable()
    selection.require_matches(list(inventory.places))
    inventory.subjects = list(filter(selection.matches, inventory.places))
    return inventory


def add_mutations(
    inventory: Inventory,
    workers: Workers,
    selection: Selection,
    choice: tuple[Sequence[str], bool],
    cache: Listings,
    subjects: Sequence[Subject] | None = None,
) -> None:
    """Mutate all the inventory's subjects, or only these. `choice` is the operators, and whether only functions."""
    chosen = inventory.subjects if subjects is None else subjects
    found = {subject: cache.mutations(subject, inventory.places[subject], choice) for subject in chosen}

    def mutate(worker: Worker, batch: list[Subject]) -> None:
        made: dict[Subject, list[tuple[Mutation, Reach]]] = {subject: [] for subject in batch}
        for pair in worker.ask(
            protocol.ListMutations(batch[0].path, [inventory.places[one] for one in batch], *choice)
        ):
            made[pair[0].subject].append(pair)
        found.update(made)

    if due := [subject for subject in chosen if found[subject] is None]:
        share_out(workers(), list(_batches(due)), mutate)
    for subject in due:
        cache.keep_mutations(subject, inventory.places[subject], choice, found[subject] or [])
    for subject, pairs in found.items():
        inventory.siblings[subject] = [mutation for mutation, _ in pairs or ()]
        inventory.reaches.update(pairs or ())
    mutations = [mutation for subject in chosen for mutation in inventory.siblings[subject]]
    selection.require_matches(list(inventory.places), mutations if subjects is None else None)
    inventory.mutations = list(filter(selection.keeps, mutations))


def _batches(subjects: Sequence[Subject]) -> Iterator[list[Subject]]:
    batch: list[Subject] = []
    for subject in subjects:
        if batch and (batch[0].path != subject.path or subject.first_line - batch[0].first_line > LINES_PER_REQUEST):
            yield batch
            batch = []
        batch.append(subject)
    yield batch
