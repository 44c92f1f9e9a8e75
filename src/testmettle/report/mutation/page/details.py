"""What the mutation page says of one mutation."""

import dataclasses
from collections.abc import Sequence

from testmettle.model.observations import Observation
from testmettle.model.trials import TestId, Verdict
from testmettle.mutation.text import shared_length
from testmettle.report.mutation.page.tests import killers_of
from testmettle.report.mutation.sessions import mishaps
from testmettle.report.pages.budget import shortened
from testmettle.report.pages.numbering import Numbering
from testmettle.results.diffs import find_hunk
from testmettle.results.mutants import Mutant
from testmettle.results.tally import verdict_key

# These keep a page of tens of thousands of mutations to a size that opens at once. `mettle show` has the rest.
TESTS_SHOWN = 50
LONGEST_OUTPUT = 2_000
_CHARACTERS_OF_OUTPUT = 8_000_000
_LINES_OF_A_KIND = 30
_LONGEST_LINE = 400


def details_of(mutants: Sequence[Mutant], tests: Numbering[TestId], is_ours: bool) -> list[dict[str, object]]:
    outputs = shortened([_output(mutant) for mutant in mutants], _CHARACTERS_OF_OUTPUT)
    return [_detail(mutant, output, tests, is_ours) for mutant, output in zip(mutants, outputs, strict=True)]


def _detail(mutant: Mutant, output: str, tests: Numbering[TestId], is_ours: bool) -> dict[str, object]:
    hunk = find_hunk(mutant.subject.source, mutant.source, context=2)
    first = mutant.subject.first_line
    named = killers_of(mutant) if mutant.is_caught else mutant.tests
    detail = {
        "id": mutant.id,
        "subject": mutant.expression,
        "line": mutant.line,
        "verdict": verdict_key(mutant.verdict),
        "diff": hunk and _clipped(hunk.lines),
        "diffLine": hunk and is_ours and first and first + hunk.start,
        "explanation": mutant.explanation,
        "accepted": mutant.accepted,
        "tests": [tests[test] for test in named[:TESTS_SHOWN]],
        "testCount": len(named),
        "controls": [dataclasses.asdict(control) for control in mutant.controls],
        "mishaps": _mishaps(mutant),
        "output": output,
        "observation": (seen := mutant.observation) and _observation(seen),
    }
    return {key: value for key, value in detail.items() if value}


def _mishaps(mutant: Mutant) -> list[str]:
    """Say how a trial ended if no test did. An inconclusive mutation's explanation says it already."""
    return [] if mutant.verdict is Verdict.INCONCLUSIVE else list(mishaps(mutant.evidence))


def _observation(seen: Observation) -> dict[str, object]:
    return {
        "sentences": [seen.sentence, *seen.details],
        "suggestion": seen.suggestion and dataclasses.asdict(seen.suggestion),
        "excuse": seen.excuse,
    }


def _output(mutant: Mutant) -> str:
    """Give what the failing tests said. Ruby's test runners say it in the log."""
    if mutant.is_alive:
        return ""
    seen = mutant.evidence
    text = (seen.outcome.output.strip() if seen.outcome else "") or seen.log.strip()
    return text if len(text) <= LONGEST_OUTPUT else f"{text[:LONGEST_OUTPUT]}…"


def _clipped(lines: list[str]) -> list[str]:
    """Cut very long lines to the part around the change, and very long blocks to their start."""
    old, new = (next((line for line in lines if line[0] == mark), mark) for mark in "-+")
    skip = max(shared_length(old[1:], new[1:]) - _LONGEST_LINE // 4, 0) if len(old) > _LONGEST_LINE else 0
    kept, seen = [], {"-": 0, "+": 0, " ": 0}
    for line in lines:
        mark, text = line[0], line[1:]
        seen[mark] += 1
        if skip and line in (old, new):
            text = f"…{text[skip:]}"
        if seen[mark] <= _LINES_OF_A_KIND:
            kept.append(mark + (text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"))
        elif seen[mark] == _LINES_OF_A_KIND + 1:
            kept.append(f"{mark}…")
    return kept
