"""The selected subjects and their mutations, as the project's own interpreter reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from testmettle.core.errors import UserError
from testmettle.core.subjects import Mutation, Subject
from testmettle.engine.workers import Worker, share_out
from testmettle.project.selection import Selection

LINES_PER_REQUEST = 200


@dataclass
class Inventory:
    subjects: list[Subject] = field(default_factory=list)
    mutations: list[Mutation] = field(default_factory=list)
    places: dict[Subject, int] = field(default_factory=dict)  # Among the subjects of its file.
    sites: dict[Subject | Mutation, list[int]] = field(default_factory=dict)  # Numbered within the file.
    in_uncounted_loops: set[Mutation] = field(default_factory=set)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(subject.path for subject in self.subjects))


def find_subjects(workers: Sequence[Worker], paths: Sequence[str], selection: Selection, version: str) -> Inventory:
    inventory, problems = Inventory(), []
    answers = share_out(workers, paths, lambda worker, path: worker.ask("subjects", path=path))
    for path, answer in zip(paths, answers, strict=True):
        if "problem" in answer:
            problems.append((path, f"{path}{':' + str(answer['line']) if answer['line'] else ''}: {answer['problem']}"))
            continue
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
    workers: Sequence[Worker],
    selection: Selection,
    operators: Sequence[str],
    functions_only: bool,
) -> None:
    def mutate(worker: Worker, subjects: list[Subject]) -> list[tuple[Mutation, dict[str, Any]]]:
        at = {inventory.places[subject]: subject for subject in subjects}
        answer: list[dict[str, Any]] = worker.ask(
            "mutations", path=subjects[0].path, places=list(at), operators=operators, functions_only=functions_only
        )
        return [(_mutation(at[fields["subject"]], fields), fields) for fields in answer]

    found = [pair for batch in share_out(workers, _batches(inventory.subjects), mutate) for pair in batch]
    selection.require_matches(list(inventory.places), [mutation for mutation, _ in found])
    inventory.sites.update((mutation, fields["sites"]) for mutation, fields in found)
    inventory.in_uncounted_loops = {mutation for mutation, fields in found if fields["in_uncounted_loop"]}
    inventory.mutations = [mutation for mutation, _ in found if selection.keeps(mutation)]


def _mutation(subject: Subject, fields: dict[str, Any]) -> Mutation:
    start, end = tuple(fields["start"]), tuple(fields["end"])
    return Mutation(subject, fields["operator"], fields["source"], fields["code"], start, end, fields["line"])


def _batches(subjects: Sequence[Subject]) -> list[list[Subject]]:
    batches: list[list[Subject]] = []
    for subject in subjects:
        first = batches[-1][0] if batches else None
        if not first or first.path != subject.path or subject.first_line - first.first_line > LINES_PER_REQUEST:
            batches.append([])
        batches[-1].append(subject)
    return batches
