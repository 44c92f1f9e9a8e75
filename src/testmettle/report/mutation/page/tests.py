"""The mutation page's view by test: what each one catches, catches alone, and misses."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from testmettle.model.test_ids import node_ending
from testmettle.model.trials import TestId, Verdict
from testmettle.report.pages.numbering import Numbering
from testmettle.results.mutants import Mutant

CATCHES_LISTED = 100  # For each test, besides its sole catches.


@dataclass(frozen=True)
class FlakeNote:
    status: str
    reason: str


def killers_of(mutant: Mutant) -> Sequence[TestId]:
    """Name all its killing tests after `--matrix`, else the first. A session file tells that only if no other ran."""
    if not mutant.is_caught:
        return ()
    if killers := mutant.killers:
        return killers
    if killer := mutant.killer:
        return [killer]
    return mutant.tests if mutant.verdict is Verdict.KILLED and len(mutant.tests) == 1 else ()


def tests_part(
    mutants: Sequence[Mutant], tests: Numbering[TestId], flake_notes: Mapping[str, FlakeNote]
) -> list[dict[str, object]]:
    """Describe each test, citing mutations by their place in `mutants`."""
    catches = Counter[TestId]()
    alone, others = defaultdict[TestId, list[int]](list), defaultdict[TestId, list[int]](list)
    missing, survivors = dict[int, Sequence[TestId]](), Counter[int]()  # Many survivors share one list of tests.
    for number, mutant in enumerate(mutants):
        catches.update(killers := killers_of(mutant))
        if len(killers) == 1 and (mutant.killers or mutant.tests == killers):
            alone[killers[0]].append(number)
        else:
            for test in killers:
                if len(others[test]) < CATCHES_LISTED:
                    others[test].append(number)
        if mutant.verdict is Verdict.SURVIVED and mutant.is_open:
            survivors[id(missing.setdefault(id(mutant.tests), mutant.tests))] += 1
    misses = Counter[TestId]()
    for key, names in missing.items():
        misses.update(dict.fromkeys(names, survivors[key]))
    entries = []
    for test in tests:
        entry = {
            "id": test,
            "catches": catches[test],
            "misses": misses[test],
            "alone": alone[test],
            "others": others[test],
        }
        note = flake_notes.get(node_ending(test)) if flake_notes else None
        entries.append(entry | ({"status": note.status, "reason": note.reason} if note else {}))
    return entries
