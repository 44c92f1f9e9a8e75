"""The selected subjects and their mutations, as the project's own interpreter reads them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from testmettle.engine.cache.listings import Listings
from testmettle.engine.workers import Worker, share_out
from testmettle.model.errors import UserError
from testmettle.model.subjects import Edit, Mutation, Subject
from testmettle.project.selection import Selection

LINES_PER_REQUEST = 200
Workers = Callable[[], Sequence[Worker]]
"""Starts them, if need be."""


@dataclass
class Inventory:
    subjects: list[Subject] = field(default_factory=list)
    mutations: list[Mutation] = field(default_factory=list)
    places: dict[Subject, int] = field(default_factory=dict)  # Among the subjects of its file.
    sites: dict[Subject | Mutation, list[int]] = field(default_factory=dict)  # Numbered within the file.
    siblings: dict[Subject, list[Mutation]] = field(default_factory=dict)  # All its mutations, selected or not.
    in_uncounted_loops: set[Mutation] = field(default_factory=set)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(subject.path for subject in self.subjects))


def find_subjects(
    workers: Workers, paths: Sequence[str], selection: Selection, version: str, listings: Listings | None = None
) -> Inventory:
    inventory, problems = Inventory(), []
    answers = {path: answer for path in paths if listings and (answer := listings.subjects(path))}
    if due := [path for path in paths if path not in answers]:
        answers.update(
            zip(due, share_out(workers(), due, lambda one, path: one.ask("subjects", path=path)), strict=True)
        )
    for path in paths:
        answer = answers[path]
        if "problem" in answer:
            problems.append((path, f"{path}{':' + str(answer['line']) if answer['line'] else ''}: {answer['problem']}"))
            continue
        if listings and path in due:
            listings.keep_subjects(path, answer)
        for place, (fields, sites) in enumerate(zip(answer["subjects"], answer["sites"], strict=True)):
            subject = Subject(**fields)
            inventory.places[subject], inventory.sites[subject] = place, sites
    if problems:
        raise UserError(
            f"Python {version} cannot read {problems[0][1]}.",
            f'Fix the syntax error, or leave the file out with `exclude = ["{problems[0][0]}"]` '
            "under [tool.mettle] in pyproject.toml.",
            "".join(f"Nor {problem}\n" for _, problem in problems[1:20]),
        )
    selection.require_matches(list(inventory.places))
    inventory.subjects = list(filter(selection.matches, inventory.places))
    return inventory


def add_mutations(
    inventory: Inventory,
    workers: Workers,
    selection: Selection,
    operators: Sequence[str],
    functions_only: bool,
    listings: Listings | None = None,
    subjects: Sequence[Subject] | None = None,
) -> None:
    """Of all the inventory's subjects, or of only these."""
    choice, chosen = ascii([operators, functions_only]), inventory.subjects if subjects is None else subjects
    found = {one: listings.mutations(one, inventory.sites[one], choice) if listings else None for one in chosen}

    def mutate(worker: Worker, batch: list[Subject]) -> None:
        at = {inventory.places[subject]: list[dict[str, Any]]() for subject in batch}
        request = {"path": batch[0].path, "places": list(at), "operators": operators, "functions_only": functions_only}
        for fields in worker.ask("mutations", **request):
            at[fields.pop("subject")].append(fields)
        found.update(zip(batch, at.values(), strict=True))

    if due := [subject for subject in chosen if found[subject] is None]:
        share_out(workers(), _batches(due), mutate)
    for subject in due if listings else ():
        listings.keep_mutations(subject, inventory.sites[subject], choice, found[subject] or [])  # type: ignore[union-attr]
    for subject, described in found.items():
        inventory.siblings[subject] = []
        for fields in described or ():
            inventory.siblings[subject].append(mutation := _mutation(subject, fields))
            inventory.sites[mutation] = fields["sites"]
            inventory.in_uncounted_loops.update([mutation] if fields["in_uncounted_loop"] else [])
    mutations = [mutation for subject in chosen for mutation in inventory.siblings[subject]]
    selection.require_matches(list(inventory.places), mutations if subjects is None else None)
    inventory.mutations = list(filter(selection.keeps, mutations))


def _mutation(subject: Subject, fields: dict[str, Any]) -> Mutation:
    start, end = tuple(fields["start"]), tuple(fields["end"])
    return Mutation(subject, fields["operator"], Edit(*fields["edit"]), fields["code"], start, end, fields["line"])


def _batches(subjects: Sequence[Subject]) -> list[list[Subject]]:
    batches: list[list[Subject]] = []
    for subject in subjects:
        first = batches[-1][0] if batches else None
        if not first or first.path != subject.path or subject.first_line - first.first_line > LINES_PER_REQUEST:
            batches.append([])
        batches[-1].append(subject)
    return batches
