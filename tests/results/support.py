"""Builds what a run would leave, without running anything."""

import hashlib
import os
from collections import Counter
from pathlib import Path

import msgspec

from testmettle.model.results import Result
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import HarnessError, Trial, Verdict, judge
from testmettle.mutation.text import edit_between
from testmettle.results.entries import Details, Entries, RunInfo, SubjectEntry
from testmettle.results.ids import new_session_id
from testmettle.results.review import Review
from testmettle.results.session_file.exporter import session_pieces
from testmettle.results.session_file.importer import import_session
from testmettle.results.session_file.schema import Session

TESTS = ["t.py::one", "t.py::two", "t.py::three"]
TRIALS = {
    "killed": Trial("warm", status=1, finished=True, failed=(TESTS[1],), killer=1, runtime=2.0),
    "timed_out": Trial("warm", status=137, exceeded="wall", limit=5.0, killer=2),
    "crashed": Trial("warm", status=139),
    "survived": Trial("warm", status=0, finished=True, started=3, runtime=1.0),
    "unreached": None,
    "inconclusive": Trial("warm", error=HarnessError("OSError", "no fork")),
}


def subject(source, name="f", line=10, path="shop.py"):
    return Subject(path, path.removesuffix(".py"), name, line, source, "def " in source)


def edit(subject, old, new, operator="shift_boundary"):
    """The mutation that replaces the first `old`."""
    before = subject.source[: subject.source.index(old)]
    start, end = (
        (subject.first_line + text.count("\n"), len(text.rpartition("\n")[2].encode()))
        for text in (before, before + old)
    )
    source = subject.source.replace(old, new, 1)
    code = hashlib.sha256(source.encode()).hexdigest()[:8]
    return Mutation(subject, operator, edit_between(subject.source, source), code, start, end, start[0])


def result(mutation, verdict, **more):
    more.setdefault("trial", TRIALS[verdict])
    return Result("evil", mutation.subject.identification, mutation.code, Verdict[verdict.upper()], **more)


def neutral(subject, verdict="survived", kind="neutral"):
    return Result(kind, subject.identification, "0", judge(TRIALS[verdict]), TRIALS[verdict])


def run(outcomes, *, controls=None, tests=TESTS, reach=None, facts=None, accepted=(), **info):
    """`outcomes` gives each mutation a verdict, a result, or None if it was not tried. `info` is for `RunInfo`."""
    planned = Counter(mutation.subject for mutation in outcomes)
    tried = {one: result(one, end) if isinstance(end, str) else end for one, end in outcomes.items() if end}
    results = [*(map(neutral, planned) if controls is None else controls), *tried.values()]
    entries = Entries(new_session_id(), "", tests, facts or {}, journal=Path(os.devnull))
    entries.run = RunInfo(**{"tool": "testmettle 0.1.0", "language": "python", "pid": 1, "runtime": 1.0} | info)
    for one, count in planned.items():
        name = one.identification
        entries.subjects[name] = SubjectEntry(name, one.expression, one.path, one.source, tests, count)
    for one in tried:
        entries.details[one.identification] = Details(one.edit, one.operator, one.line, (one.start, one.end), reach)
    entries.results = {one.identification: one for one in results}
    return Review(entries, accepted)


def exported(review):
    """Its session file, decoded."""
    return msgspec.json.decode(b"".join(session_pieces(review.entries)), type=Session)


def review_of(session):
    """Of a session file alone."""
    return Review(import_session(session))


def without_journal(review):
    return review_of(exported(review))


def saved(folder, session):
    """Write a session file as another program would."""
    path = folder / f"{session.session_id}.json"
    path.write_bytes(msgspec.json.encode(session))
    return path
