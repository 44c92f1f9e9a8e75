"""Reads a session file into the model. Its flags give a verdict only where there is no journal to give one."""

import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.results import Result
from testmettle.model.trials import HarnessError, Verdict
from testmettle.mutation.text import edit_between
from testmettle.project.settings import Criteria
from testmettle.results.entries import Details, Entries, Imported, RunInfo, SubjectEntry
from testmettle.results.evidence import Evidence, Outcome
from testmettle.results.session_file import schema
from testmettle.results.versions import UPGRADE, later_writer

LARGEST_FILE = 2 << 30  # Decoding takes about three times a file's size in memory.
_HEAD_SIZE = 1024  # Bytes. Our own files have their id within the first 250.
_SESSION_ID = re.compile(rf'"session_id":"({schema.SESSION_ID})"'.encode())


class DamagedSession(UserError):
    def __init__(self, path: Path, cause: str, remedy: str = "Restore the file, or delete it.") -> None:
        super().__init__(f"{path} is not a readable session: {cause}.", remedy)


def peek_session_id(path: Path) -> str | None:
    """Find a session's id, in lower case, at the start of its file. Give None if it is not there."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                found = _SESSION_ID.search(file.read(_HEAD_SIZE))
            return found[1].decode().lower() if found else None
    return None


def read_session(path: Path) -> schema.Session:
    """Decode the whole file."""
    try:
        if not path.is_file():
            raise DamagedSession(path, "it is not a regular file")
        if path.stat().st_size > LARGEST_FILE:
            raise DamagedSession(path, f"it is larger than the limit of {LARGEST_FILE >> 30} GiB")
        text = path.read_text("utf-8-sig")
        return msgspec.json.decode(text, type=schema.Session)
    except OSError as error:
        raise DamagedSession(path, str(error.strerror)) from error
    except UnicodeDecodeError as error:
        raise DamagedSession(path, "it is not UTF-8 text") from error
    except RecursionError as error:
        raise DamagedSession(path, "it is nested too deeply") from error
    except msgspec.DecodeError as error:
        if isinstance(error, msgspec.ValidationError) and (writer := later_writer(text)):
            raise DamagedSession(path, f"it was written by mettle {writer}, which is newer", UPGRADE) from error
        raise DamagedSession(path, str(error)) from error


def import_session(session: schema.Session, journal: Entries | None = None) -> Entries:
    """Make entries of a session. `journal` is one that lacks its subjects and edits, as the first release's do."""
    run = RunInfo(session.mutant_version, session.ruby_version, session.pid, session.runtime, session.killtime)
    entries = Entries(session.session_id, run=run)
    for subject in session.subject_results:
        _import_subject(entries, subject)
    return _with_journal(entries, journal) if journal and run.is_ours else entries


def _import_subject(entries: Entries, subject: schema.SubjectResult) -> None:
    key, records = _unused(subject.identification, entries.subjects), subject.coverage_results
    controls = sum(record.mutation_result.mutation_type != "evil" for record in records)
    controls = controls or int(subject.amount_mutations > len(records))  # One that has not run is still owed.
    entries.subjects[key] = SubjectEntry(
        identification=subject.identification,
        expression=subject.expression_syntax,
        path=subject.source_path,
        source=subject.source,
        tests=subject.tests,
        mutations=subject.amount_mutations - controls,
        controls=controls,
    )
    codes: set[str] = set()
    for record in records:
        mutation, seen = record.mutation_result, _evidence(record.mutation_result.isolation_result)
        codes.add(code := _unused(mutation.mutation_identification.rpartition(":")[2], codes))
        verdict = _verdict(record, seen, entries.run.is_ours)
        result = Result(mutation.mutation_type, key, code, verdict, None, mutation.runtime)
        name, bare = result.identification, record.with_source("")
        entries.results[name] = result
        entries.details[name] = Details(edit_between(subject.source, mutation.mutation_source))
        entries.imported[name] = Imported(mutation.mutation_identification, mutation.mutation_diff, seen, bare)


def _unused(name: str, taken: Container[str]) -> str:
    """Tell namesakes apart. Mutant's codes have five digits, so two mutations of a subject can share one."""
    while name in taken:
        name += "'"
    return name


def _verdict(record: schema.CoverageResult, seen: Evidence, is_ours: bool) -> Verdict:
    flags, is_evil = record.criteria_result, record.mutation_result.mutation_type == "evil"
    if flags.test_result:
        return Verdict.KILLED if is_evil else Verdict.SURVIVED
    if flags.timeout:
        return Verdict.TIMED_OUT
    if flags.process_abort:
        return Verdict.CRASHED
    if not is_evil:
        return Verdict.INCONCLUSIVE if seen.error else Verdict.KILLED
    if not is_ours:
        return Verdict.SURVIVED  # Mutant calls alive whatever met none of its enabled criteria.
    if seen.error or (seen.outcome and not seen.outcome.passed):
        return Verdict.INCONCLUSIVE
    has_run = seen.outcome or seen.limit is not None or seen.status is not None or seen.is_signalled
    return Verdict.SURVIVED if has_run else Verdict.UNREACHED


def _evidence(seen: schema.IsolationResult) -> Evidence:
    outcome = error = None
    if value := seen.value:
        output = schema.log_bytes(value.output).decode(errors="backslashreplace")
        outcome = Outcome(value.passed, output, value.runtime, value.job_index)
    if exception := seen.exception:
        error = HarnessError(exception.original_class, exception.message, tuple(exception.backtrace))
    status = seen.process_status.exitstatus if seen.process_status else None
    is_signalled = seen.process_status is not None and status is None
    return Evidence(outcome, schema.log_bytes(seen.log), seen.timeout, status, is_signalled, error)


def _with_journal(entries: Entries, journal: Entries) -> Entries:
    """Take verdicts, trials and places from the journal, and only what it lacks from the file."""
    discounted = set()  # Such a journal does not hold the criteria. They show in the flags that the file withheld.
    for name in entries.results.keys() & journal.results.keys():
        result = entries.results[name] = journal.results[name]
        flags = entries.imported[name].record.criteria_result
        if not (flags.test_result or flags.timeout or flags.process_abort):
            discounted.add(result.verdict)
        if details := journal.details.get(name):
            entries.details[name] = replace(details, edit=entries.details[name].edit)
    criteria = Criteria(timeout=Verdict.TIMED_OUT not in discounted, process_abort=Verdict.CRASHED not in discounted)
    return replace(
        journal,
        subjects=entries.subjects,
        results=entries.results,
        details=entries.details,
        imported=entries.imported,
        run=replace(entries.run, criteria=criteria),
        exported_size=None,
    )
