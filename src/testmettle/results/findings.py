"""The open mutations of a session, gathered so that each finding asks for one test, and ranked. Pure."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Literal

from testmettle.model.trials import Verdict
from testmettle.model.wording import counted
from testmettle.mutation.statements import Statement, statements_in
from testmettle.mutation.weighing import DOUBTED
from testmettle.results.mutants import Mutant
from testmettle.results.review import Review

# The widest gap first: a test that notices a line's absence tends to notice its smaller faults too.
# Of the edits that remain, those whose sentence names the very case to test come before the rest.
MOST_TELLING = (
    *("remove_raise", "remove_call", "remove_assignment", "return_none", "assign_none", "yield_nothing", "skip_loop"),
    *("disable_handler", "remove_case", "remove_with", "force_condition", "force_filter", "negate_comparison"),
    *("drop_not", "drop_operand", "swap_and_or", "shift_boundary", "swap_arithmetic", "swap_augmented"),
)
# Each finding of a subject counts for this much of the one before, since one test tends to settle several.
REPEATED = 0.8
UNREACHED = 0.7  # Of the worth of the same edit in code that runs.
EACH_OTHER = 0.1  # Several survivors in one place are less likely to be equivalent to the original.
NEW_CASE = 0.95  # The worth of a branch that no test enters. An edit that shuts it off cannot be equivalent.
INDIRECT = 0.75  # A fault in a private function, or in a constant, may never show to a caller.
PRIVATE_NAME = re.compile(r"(^|[.:])_(?!_\w+__\b)")
FUNCTION = re.compile(r"\s*(@|def |async def )")


@dataclass(frozen=True)
class Finding:
    """The open mutations of one line, of a block that no test reaches, or of a function in which none is caught."""

    lead: Mutant  # The most telling.
    others: Sequence[Mutant]
    first_line: int | None
    last_line: int | None
    kind: Literal["line", "block", "function"] = "line"
    is_new_case: bool = False  # Its line is the condition of a branch that no test enters.

    @property
    def is_block(self) -> bool:
        """Whether no test runs any of its lines."""
        return self.kind == "block"

    @property
    def mutants(self) -> list[Mutant]:
        return [self.lead, *self.others]

    @property
    def minor(self) -> str | None:
        """Why it ranks last, if all its mutations do."""
        return self.lead.minor if all(mutant.minor for mutant in self.others) else None

    @property
    def explanation(self) -> str:
        if self.kind == "block":
            return f"No test runs {'this line' if self.first_line == self.last_line else 'these lines'}."
        if self.kind == "function":
            count = counted(len(self.mutants), "mutation")
            return f"None of this function's {count} is caught. {self.lead.explanation}"
        return self.lead.explanation


def findings_of(review: Review, only: Iterable[Mutant] | None = None) -> list[Finding]:
    """Gather the findings, the best first. `only` narrows them to some of the review's open mutations."""
    wanted = set(review.open if only is None else only)
    if not review.run.is_ours:  # There the lines are not known.
        return [Finding(one, (), one.line, one.line) for one in review.open if one in wanted]
    found: list[Finding] = []
    for _, group in groupby(review.mutants, key=lambda mutant: mutant.subject.identification):
        if wanted.isdisjoint(mutants := list(group)):
            continue
        here = list(_with_guards_joined(sorted(_in_subject(mutants, wanted), key=lambda one: one.first_line or 0)))
        found += [_whole_function(mutants)] if here[1:] and _is_unchecked(review, mutants, wanted) else here
    return _ranked(found)


def by_telling(mutants: Iterable[Mutant]) -> list[Mutant]:
    """Sort mutations so that the one that says most about the missing test comes first."""

    def rank(mutant: Mutant) -> tuple[bool, bool, bool, bool, int]:
        place = MOST_TELLING.index(mutant.operator) if mutant.operator in MOST_TELLING else len(MOST_TELLING)
        if not mutant.is_open:
            return True, True, True, True, place
        return False, bool(mutant.minor), mutant.verdict is not Verdict.SURVIVED, mutant.weight.is_doubtful, place

    return sorted(mutants, key=rank)


def _ranked(findings: Iterable[Finding]) -> list[Finding]:
    seen: Counter[str] = Counter()
    ranks = []
    for finding in sorted(findings, key=lambda one: (bool(one.minor), -_worth(one))):
        lead = finding.lead
        worth = _worth(finding) * REPEATED ** seen[lead.expression]
        seen[lead.expression] += 1
        ranks.append(((bool(finding.minor), not lead.is_alive, -worth, lead.path, finding.first_line or 0), finding))
    return [finding for _, finding in sorted(ranks, key=lambda pair: pair[0])]


def _worth(finding: Finding) -> float:
    """Guess what its test is worth. Coverage tools find unreached code too, so survivors count for more."""
    lead = finding.lead
    visible = 1 if FUNCTION.match(lead.subject.source) and not PRIVATE_NAME.search(lead.expression) else INDIRECT
    if lead.verdict is not Verdict.SURVIVED:
        return visible * lead.weight.worth * UNREACHED
    if finding.is_new_case:
        return visible * NEW_CASE
    doubt = DOUBTED if _has_two_ways(finding) and not lead.weight.is_doubtful else 1
    return visible * doubt * lead.weight.worth * (1 + EACH_OTHER * min(len(finding.others), 3))


def _has_two_ways(finding: Finding) -> bool:
    """Whether the tests pass by either branch of its line, as they do where one is only the quicker."""
    survivors = [one for one in finding.mutants if one.verdict is Verdict.SURVIVED]
    forced = {change.replacement for one in survivors if one.operator == "force_condition" and (change := one.change)}
    is_handled_anyway = finding.lead.operator == "disable_handler"
    return is_handled_anyway or forced >= {"True", "False"} or any(one.weight.skips_shortcut for one in survivors)


def _is_unchecked(review: Review, mutants: list[Mutant], wanted: set[Mutant]) -> bool:
    """Whether these are all the mutations of a function that runs, and every one of them is open."""
    is_function = FUNCTION.match(mutants[0].subject.source)
    are_open = all(mutant in wanted and mutant.is_alive for mutant in mutants)
    has_run = any(mutant.verdict is Verdict.SURVIVED for mutant in mutants)
    return bool(is_function) and are_open and has_run and review.has_whole_subjects


def _whole_function(mutants: list[Mutant]) -> Finding:
    lead, *others = by_telling(mutants)
    lines = [mutant.line or 0 for mutant in mutants]
    return Finding(lead, others, min(lines), max(lines), "function")


def _with_guards_joined(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Make one finding of a condition that is never true, and the `raise` under it that is never reached."""
    held: Finding | None = None
    for finding in findings:
        if held and (last := _end_of_branch(held, finding)):
            held = replace(held, is_new_case=True)
            if last.words.startswith("raise"):
                lead, *others = by_telling([*held.mutants, *finding.mutants])
                held = replace(held, lead=lead, others=others, last_line=finding.last_line)
                continue
        yield from [held] if held else ()
        held = finding
    yield from [held] if held else ()


def _end_of_branch(guard: Finding, block: Finding) -> Statement | None:
    """Give the last statement of an unreached block, if it lies under the guard's condition."""
    if guard.is_block or not block.is_block or not guard.lead.is_alive:
        return None
    subject = guard.lead.subject
    statements = _by_line(subject.source, subject.first_line or 0)
    header, body, end = (statements.get(line or 0) for line in (guard.first_line, block.first_line, block.last_line))
    if not (header and body and end and header.words.startswith(("if ", "elif ", "except"))):
        return None
    between = [one for one in statements.values() if header.last < one.first <= end.first]
    is_under = all(one.indent > header.indent for one in between)
    return end if is_under and body.indent == min(one.indent for one in [body, *between]) else None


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
            yield Finding(inside[0], inside[1:], start + first.first, start + last.last, "block")


@lru_cache(maxsize=8)
def _by_line(source: str, first_line: int) -> dict[int, Statement]:
    statements = reversed(list(statements_in(source)))
    return {first_line + line: one for one in statements for line in range(one.first, one.last + 1)}


def _leaves_block(statements: dict[int, Statement], first: int, last: int) -> bool:
    between = (statements[line] for line in range(first, last + 1) if line in statements)
    return any(statement.indent < statements[first].indent for statement in between)
