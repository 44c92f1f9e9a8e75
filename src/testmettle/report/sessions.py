"""One session's findings and score, for the terminal."""

import math
from collections.abc import Iterator

from testmettle.report.text import counted
from testmettle.session.findings import LocatedResult, located_findings
from testmettle.session.schema import IsolationResult, Session, log_text
from testmettle.session.tally import Tally, tally, untried

Line = tuple[str, str | None]
"""Text and its colour."""

BLANK: Line = ("", None)
DIFF_COLOURS = {"-": "red", "+": "green"}
LONGEST_DIFF = 24
LONGEST_LOG = 15


def findings(session: Session, *, verbose: bool = False) -> Iterator[Line]:
    """Each ends with a blank line. `verbose` adds the logs, and shortens nothing."""
    for found in located_findings(session):
        is_control = found.mutation.mutation_type != "evil"
        place = found.subject.source_path + ("" if found.line is None else f":{found.line}")
        heading = f"{place}  {_label(found, session)}  {found.mutation.mutation_identification}"
        yield one_line(heading), "magenta" if is_control or found.verdict == "inconclusive" else "yellow"
        for text in found.diff if verbose else _shortened(found.diff, LONGEST_DIFF):
            yield text, DIFF_COLOURS.get(text[:1])
        seen = found.mutation.isolation_result
        notes = list(_mishaps(seen))
        if verbose:
            notes += seen.exception.backtrace if seen.exception else []
            notes += _logs(seen)
        elif is_control:
            notes += _shortened(_logs(seen), LONGEST_LOG)
        yield from ((f"  | {text}".rstrip(), None) for note in notes for text in note.split("\n"))
        yield BLANK


def summary(session: Session) -> Iterator[Line]:
    counts = tally(session)
    subjects = session.subject_results
    yield f"{counted(counts.mutations, 'mutation')} of {counted(len(subjects), 'subject')}: {_verdicts(counts)}", None
    if failed := counts.failed_controls:
        yield (
            f"{counted(failed, 'control')} failed: tests that fail on unchanged code cannot judge a change.",
            "magenta",
        )
    if not counts.complete:
        missing = counted(sum(map(untried, subjects)), "planned trial")
        yield f"Incomplete: the run stopped with {missing} to go. The score covers only what was tried.", "yellow"
    if counts.score is None:
        yield "No score: no mutation was judged.", "yellow"
        return
    left_out = f", {counts.inconclusive:,} inconclusive left out" if counts.inconclusive else ""
    is_clean = counts.complete and counts.caught == counts.mutations and not failed
    yield (
        f"Score: {percent(counts.score)} ({counts.caught:,} caught of {counts.caught + counts.alive:,}{left_out})",
        "green" if is_clean else "yellow",
    )


def percent(score: float) -> str:
    """Rounded down, so that 100% is never shown beside a survivor."""
    return f"{math.floor(round(score * 10, 6)) / 10:.1f}%"


def one_line(text: str) -> str:
    return text.replace("\n", "\\n")


def _verdicts(counts: Tally) -> str:
    caught = _breakdown({"killed": counts.killed, "timed out": counts.timed_out, "crashed": counts.crashed})
    alive = _breakdown({"survived": counts.survived, "unreached": counts.unreached})
    return f"{counts.caught:,} caught{caught}, {counts.alive:,} alive{alive}, {counts.inconclusive:,} inconclusive"


def _breakdown(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items() if count)
    return f" ({parts})" if parts else ""


def _label(found: LocatedResult, session: Session) -> str:
    if found.mutation.mutation_type != "evil":
        return f"{found.mutation.mutation_type} failed"
    return found.verdict if session.is_ours else "alive"


def _mishaps(seen: IsolationResult) -> Iterator[str]:
    if seen.timeout is not None:
        yield f"Ran past the limit of {seen.timeout:g} s."
    elif seen.value is None and seen.process_status:
        status = seen.process_status.exitstatus
        yield "The process was ended by a signal." if status is None else f"The process exited with status {status}."
    if seen.exception:
        yield f"{seen.exception.original_class}: {seen.exception.message}"


def _logs(seen: IsolationResult) -> list[str]:
    logs = [seen.value.output, seen.log] if seen.value else [seen.log]
    texts = dict.fromkeys(log_text(log).replace("\r\n", "\n").strip("\n") for log in logs)
    return [line for text in texts if text for line in text.split("\n")]


def _shortened(lines: list[str], longest: int) -> list[str]:
    if len(lines) <= longest:
        return lines
    kept = (longest - 1) // 2
    return [*lines[:kept], f" ... {counted(len(lines) - 2 * kept, 'more line')} ...", *lines[-kept:]]
