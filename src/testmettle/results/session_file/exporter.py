"""Writes a run as a session file. Its flags are derived from the verdicts here, and nowhere else."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.results import Result
from testmettle.model.trials import Verdict
from testmettle.project.settings import Criteria
from testmettle.project.writing import replacing
from testmettle.results.entries import Entries, Entry, RunInfo, Section
from testmettle.results.evidence import Evidence, evidence_of
from testmettle.results.journal import note_export
from testmettle.results.session_file import schema
from testmettle.results.versions import OUR_TOOL, our_version

Wrap = Callable[[str], str]
"""Is given each source on its way out."""


def export_session(folder: Path, entries: Entries, criteria: Criteria, python_version: str, runtime: float) -> Path:
    """Write the session file of the run that this process made. The entries and their journal get its facts too."""
    run = RunInfo(f"{OUR_TOOL} {our_version()}", f"python {python_version}", os.getpid(), runtime, criteria=criteria)
    outcomes = (evidence_of(result).outcome for result in entries.results.values())
    entries.run = replace(run, killtime=sum(outcome.seconds for outcome in outcomes if outcome))
    return write_session(folder, entries)


def write_session(folder: Path, entries: Entries) -> Path:
    """Stream the entries into a file that appears whole or not at all."""
    path = folder / f"{entries.session_id}.json"
    try:
        with replacing(path) as file:
            size = sum(map(file.write, session_pieces(entries)))
            file.flush()
            note_export(entries, size)
    except OSError as error:
        raise UserError(
            f"Cannot write the session to {path}: {error.strerror}.",
            "Free some disk space, or make the folder writable.",
        ) from error
    return path


def session_pieces(entries: Entries, wrap: Wrap = str) -> Iterator[bytes]:
    """Encode a result at a time. Each repeats its subject's source, so the whole grows with the square of that."""
    run = entries.run
    # Mutant refuses an integer in place of a float.
    session = schema.Session(
        killtime=float(run.killtime),
        mutant_version=run.tool,
        pid=run.pid,
        ruby_version=run.language,
        runtime=float(run.runtime),
        session_id=entries.session_id,
        subject_results=[],
    )
    opening, closing = _around(session, b"subject_results")
    yield opening
    for place, section in enumerate(entries.sections().values()):
        yield b"," * bool(place)
        yield from _subject_pieces(section, run.criteria, wrap)
    yield closing


def _subject_pieces(section: Section, criteria: Criteria, wrap: Wrap) -> Iterator[bytes]:
    subject = section.subject
    without_results = schema.SubjectResult(
        amount_mutations=section.planned,
        coverage_results=[],
        expression_syntax=subject.expression,
        identification=subject.identification,
        source=wrap(subject.source),
        source_path=subject.path,
        tests=list(subject.tests),
    )
    opening, closing = _around(without_results, b"coverage_results")
    yield opening
    for place, entry in enumerate(section.entries):
        yield b"," * bool(place) + _encoded(_record(entry, criteria, wrap(entry.source)))
    yield closing


def _around(part: msgspec.Struct, key: bytes) -> tuple[bytes, bytes]:
    """Encode what stands before and after the items of a list that is empty here."""
    before, opening, after = _encoded(part).partition(b'"' + key + b'":[')
    return before + opening, after


def _encoded(part: msgspec.Struct) -> bytes:
    try:
        return msgspec.json.encode(part)
    except UnicodeError:  # A test id or a message may hold half a surrogate pair.
        return json.dumps(msgspec.to_builtins(part), ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _record(entry: Entry, criteria: Criteria, source: str) -> schema.CoverageResult:
    if entry.imported:
        return entry.imported.record.with_source(source)
    mutation = schema.MutationResult(
        isolation_result=_isolation(entry.evidence),
        mutation_diff=entry.diff,
        mutation_identification=entry.identification,
        mutation_source=source,
        mutation_type=entry.result.kind,
        runtime=float(entry.result.runtime),
    )
    return schema.CoverageResult(mutation_result=mutation, criteria_result=_flags(entry.result, criteria))


def _flags(result: Result, criteria: Criteria) -> schema.CoverageCriteria:
    hoped_for = Verdict.KILLED if result.kind == "evil" else Verdict.SURVIVED
    return schema.CoverageCriteria(
        test_result=result.verdict is hoped_for,
        timeout=criteria.timeout and result.verdict is Verdict.TIMED_OUT,
        process_abort=criteria.process_abort and result.verdict is Verdict.CRASHED,
    )


def _isolation(seen: Evidence) -> schema.IsolationResult:
    value = exception = None
    if outcome := seen.outcome:
        output, seconds = schema.LogCapture(type="string", content=outcome.output), float(outcome.seconds)
        value = schema.TestResult(job_index=outcome.worker, output=output, passed=outcome.passed, runtime=seconds)
    if error := seen.error:
        lines = list(error.backtrace)
        exception = schema.ExceptionRecord(backtrace=lines, message=error.message, original_class=error.kind)
    return schema.IsolationResult(
        exception=exception,
        log=schema.LogCapture.of(seen.raw_log),
        process_status=None if seen.status is None else schema.ProcessStatus(exitstatus=seen.status),
        timeout=None if seen.limit is None else float(seen.limit),
        value=value,
    )
