"""The open mutations of a session, gathered so that each finding asks for one test. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from testmettle.model.trials import Verdict
from testmettle.mutation.statements import Statement, statements_in
from testmettle.results.mutants import Mutant
from testmettle.results.review import Review

# The widest gap first: a test that notices a line's absence tends to notice its smaller faults too.
# Of the edits that remain, those whose sentence names the very case to test come before the rest.
MOST_TELLING = (
    *("remove_raise", "remove_call", "remove_assignment", "return_none", "assign_none", "yield_nothing", "skip_loop"),
    *("disable_handler", "remove_case", "remove_with", "force_condition", "force_filter", "negate_comparison"),
    *("drop_not", "drop_operand", "swap_and_or", "shift_boundary", "swap_arithmetic", "swap_augmented"),
)


@dataclass(frozen=True)
class Finding:
    """The open mutations of one line, or of one block that no test reaches."""

    lead: Mutant  # The most telling.
    others: Sequence[Mutant]
    first_line: int | None
    last_line: int | None
    is_block: bool = False  # No test runs any of these lines.

    @property
    def mutants(self) -> list[Mutant]:
        return [self.lead, *self.others]

    @property
    def explanation(self) -> str:
        if not self.is_block:
            return self.lead.explanation
        return f"No test runs {'this line' if self.first_line == self.last_line else 'these lines'}."


def findings_of(review: Review, only: Iterable[Mutant] | None = None) -> list[Finding]:
    """Gather the findings, by path and line. `only` narrows them to some of the review's open mutations."""
    wanted = set(review.open if only is None else only)
    if not review.run.is_ours:  # There the lines are not known.
        return [Finding(one, (), one.line, one.line) for one in review.open if one in wanted]
    found: list[Finding] = []
    for _, group in groupby(review.mutants, key=lambda mutant: mutant.subject.identification):
        if not wanted.isdisjoint(mutants := list(group)):
            found += _in_subject(mutants, wanted)
    return sorted(found, key=lambda finding: (finding.lead.path, finding.first_line or 0))


def by_telling(mutants: Iterable[Mutant]) -> list[Mutant]:
    """Sort mutations so that the one that says most about the missing test comes first."""

    def rank(mutant: Mutant) -> tuple[bool, bool, int]:
        place = MOST_TELLING.index(mutant.operator) if mutant.operator in MOST_TELLING else len(MOST_TELLING)
        return not mutant.is_open, mutant.verdict is not Verdict.SURVIVED, place

    return sorted(mutants, key=rank)


def _in_subject(mutants: list[Mutant], wanted: set[Mutant]) -> Iterator[Finding]:
    by_line = defaultdict(list)
    for mutant in mutants:
        by_line[mutant.line or 0].append(mutant)
    subject = mutants[0].subject
    start = subject.first_line or 0
    has_unreached = any(mutant.verdict is Verdict.UNREACHED for mutant in mutants)
    statements = _by_line(subject.source, start) if has_unreached else {}
    reached = {statements.get(one.line or 0) for one in mutants if one.verdict is not Verdict.UNREACHED}
    blocks: list[list[int]] = [[]]
    for line, here in sorted(by_line.items()):
        if line in statements and statements[line] not in reached:
            # Where only some edits were tried, code that did run may lie between two that did not.
            if blocks[-1] and subject.tests and _leaves_block(statements, blocks[-1][0], line):
                blocks.append([])
            blocks[-1].append(line)
            continue
        blocks.append([])
        alive = by_telling(one for one in here if one in wanted and one.is_alive)
        yield from [Finding(alive[0], alive[1:], line or None, line or None)] if alive else ()
        yield from (Finding(one, (), one.line, one.line) for one in here if one in wanted and not one.is_alive)
    for block in blocks:
        if inside := [one for line in block for one in by_telling(by_line[line]) if one in wanted]:
            first, last = (statements[one.line or 0] for one in (inside[0], inside[-1]))
            yield Finding(inside[0], inside[1:], start + first.first, start + last.last, is_block=True)


def _by_line(source: str, first_line: int) -> dict[int, Statement]:
    statements = reversed(list(statements_in(source)))
    return {first_line + line: one for one in statements for line in range(one.first, one.last + 1)}


def _leaves_block(statements: dict[int, Statement], first: int, last: int) -> bool:
    between = (statements[line] for line in range(first, last + 1) if line in statements)
    return any(statement.indent < statements[first].indent for statement in between)
