"""One session's findings and score, for the terminal."""

import math
import re
from collections.abc import Iterator, Sequence

from testmettle.model.wording import counted, one_line
from testmettle.report.mutation.estimates import estimate_basis
from testmettle.results.accepted import FILE_NAME
from testmettle.results.diffs import find_hunk
from testmettle.results.findings import Finding, findings_of
from testmettle.results.review import Mutant, Review, change_text
from testmettle.results.schema import IsolationResult, log_text
from testmettle.results.tally import Tally, is_failed_control, untried

Line = tuple[str, str | None]
"""Text and its colour."""

BLANK: Line = ("", None)
DIFF_COLOURS = {"-": "red", "+": "green"}
LONGEST_DIFF = 24
LONGEST_LOG = 15
LONGEST_BLOCK = 7
STALE_SHOWN = 10
IDLE_CONTEXT = re.compile(r"""( \s*("{3}|'{3})?)?\s*""")  # An empty line, or the end of a docstring.


def findings(review: Review, *, verbose: bool = False) -> Iterator[Line]:
    """Each ends with a blank line. `verbose` gives each mutation by itself, with its logs, and shortens nothing."""
    yield from _failed_controls(review, verbose)
    each = [Finding(one, (), one.line, one.line) for one in review.open] if verbose else findings_of(review)
    for finding in each:
        mutant = finding.lead
        colour = "magenta" if mutant.verdict == "inconclusive" else "yellow"
        yield one_line(_heading(finding, review.session.is_ours, verbose)), colour
        if finding.is_block:
            yield from ((text, None) for text in _shortened(_block(finding), LONGEST_BLOCK))
        else:
            diff = _diff(mutant)
            yield from (
                (one, DIFF_COLOURS.get(one[:1])) for one in (diff if verbose else _shortened(diff, LONGEST_DIFF))
            )
        if review.session.is_ours and mutant.is_alive:
            yield one_line(f"  {finding.explanation}"), "cyan"
        if not finding.is_block:
            yield from ((f"  also {one.id}  {one_line(change_text(one))}", None) for one in finding.others)
        seen = mutant.record.isolation_result
        yield from notes([*mishaps(seen), *(_details(seen) if verbose else ())])
        yield BLANK


def summary(review: Review) -> Iterator[Line]:
    counts, subjects = review.tally, review.session.subject_results
    yield from _stale(review)
    yield f"{counted(counts.mutations, 'mutation')} of {counted(len(subjects), 'subject')}: {_verdicts(counts)}", None
    if failed := counts.failed_controls:
        yield (
            f"{counted(failed, 'control')} failed: tests that fail on unchanged code cannot judge a change.",
            "magenta",
        )
    if estimate := review.estimate:
        yield f"Estimated score: {percent(estimate.score)} {estimate_basis(estimate)}", "yellow"
        return
    if not counts.complete:
        missing = counted(sum(map(untried, subjects)), "planned trial")
        yield f"Incomplete: the run stopped with {missing} to go. The score covers only what was tried.", "yellow"
    if counts.score is None:
        yield "No score: no mutation was judged.", "yellow"
        return
    apart = {"accepted": counts.accepted, "inconclusive": counts.inconclusive}
    left_out = " and ".join(f"{count:,} {kind}" for kind, count in apart.items() if count)
    yield (
        f"Score: {percent(counts.score)} ({counts.caught:,} caught of {counts.scored:,}"
        f"{f', {left_out} left out' if left_out else ''})",
        "green" if counts.complete and not counts.open and not failed else "yellow",
    )


def percent(score: float) -> str:
    """Rounded down, so that 100% is never shown beside a survivor."""
    return f"{math.floor(round(score * 10, 6)) / 10:.1f}%"


def place(path: str, first: int | None, last: int | None = None) -> str:
    return path + ("" if first is None else f":{first}") + ("" if last in (None, first) else f"-{last}")


def mishaps(seen: IsolationResult) -> Iterator[str]:
    if seen.timeout is not None:
        yield f"Ran past the limit of {seen.timeout:g} s."
    elif seen.value is None and seen.process_status:
        status = seen.process_status.exitstatus
        yield "The process was ended by a signal." if status is None else f"The process exited with status {status}."
    if seen.exception:
        yield f"{seen.exception.original_class}: {seen.exception.message}"


def notes(texts: Sequence[str]) -> Iterator[Line]:
    return ((f"  | {text}".rstrip(), None) for note in texts for text in note.split("\n"))


def _heading(finding: Finding, is_ours: bool, verbose: bool) -> str:
    mutant = finding.lead
    where = place(mutant.path, finding.first_line, finding.last_line)
    if not is_ours:
        return f"{where}  alive  {mutant.identification}"
    more = f" and {len(finding.others):,} more" if finding.is_block and finding.others else ""
    return f"{where}  {mutant.verdict}  {mutant.id}{more}  {mutant.identification if verbose else mutant.expression}"


def _diff(mutant: Mutant) -> list[str]:
    hunk = find_hunk(mutant.subject.source, mutant.record.mutation_source, context=1)
    if mutant.change is None and mutant.record.mutation_diff:
        return [text for text in mutant.diff.removesuffix("\n").split("\n") if not text.startswith("@@")]
    return [text for text in hunk.lines if not IDLE_CONTEXT.fullmatch(text)] if hunk else []


def _block(finding: Finding) -> list[str]:
    subject = finding.lead.subject
    start, end = ((line or 0) - (subject.first_line or 0) for line in (finding.first_line, finding.last_line))
    return [f" {line}" for line in subject.source.split("\n")[start : end + 1]]


def _failed_controls(review: Review, verbose: bool) -> Iterator[Line]:
    for subject in review.session.subject_results:
        for control in (one.mutation_result for one in subject.coverage_results if is_failed_control(one)):
            where, seen = place(subject.source_path, subject.first_line), control.isolation_result
            yield one_line(f"{where}  {control.mutation_type} failed  {control.mutation_identification}"), "magenta"
            yield from notes([*mishaps(seen), *(_details(seen) if verbose else _shortened(_logs(seen), LONGEST_LOG))])
            yield BLANK


def _stale(review: Review) -> Iterator[Line]:
    if not (stale := review.stale):
        return
    yield f"Stale in {FILE_NAME}: {len(stale):,}. `mettle accept --prune` removes what is stale.", "yellow"
    for entry, why in stale[:STALE_SHOWN]:
        yield one_line(f"  {entry.subject}  {entry.change}  ({why})"), None
    yield from [(f"  and {len(stale) - STALE_SHOWN:,} more", None)] if len(stale) > STALE_SHOWN else ()
    yield BLANK


def _verdicts(counts: Tally) -> str:
    caught = _breakdown({"killed": counts.killed, "timed out": counts.timed_out, "crashed": counts.crashed})
    alive = _breakdown({"survived": counts.survived, "unreached": counts.unreached})
    accepted = counts.accepted + counts.accepted_inconclusive
    return f"{counts.caught:,} caught{caught}, {counts.alive:,} alive{alive}, {counts.inconclusive:,} inconclusive" + (
        f"; {accepted:,} accepted, {counts.open:,} not" if accepted else ""
    )


def _breakdown(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items() if count)
    return f" ({parts})" if parts else ""


def _details(seen: IsolationResult) -> list[str]:
    return [*(seen.exception.backtrace if seen.exception else ()), *_logs(seen)]


def _logs(seen: IsolationResult) -> list[str]:
    logs = [seen.value.output, seen.log] if seen.value else [seen.log]
    texts = dict.fromkeys(log_text(log).replace("\r\n", "\n").strip("\n") for log in logs)
    return [line for text in texts if text for line in text.split("\n")]


def _shortened(lines: list[str], longest: int) -> list[str]:
    if len(lines) <= longest:
        return lines
    kept = (longest - 1) // 2
    return [*lines[:kept], f" ... {counted(len(lines) - 2 * kept, 'more line')} ...", *lines[-kept:]]
