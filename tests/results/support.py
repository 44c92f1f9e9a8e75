"""Builds what a run would leave, without running anything."""

import hashlib

from testmettle.model.results import Result
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.trials import HarnessError, Trial
from testmettle.results.ids import new_session_id
from testmettle.results.journal import Details, Entries
from testmettle.results.recording import ALL_CRITERIA, subject_results
from testmettle.results.review import Review
from testmettle.results.schema import Session

TESTS = ["t.py::one", "t.py::two", "t.py::three"]
TRIALS = {
    "killed": Trial("warm", status=1, finished=True, failed=(TESTS[1],), culprit=1, runtime=2.0),
    "timed_out": Trial("warm", status=137, exceeded="wall", limit=5.0, culprit=2),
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
    return Mutation(subject, operator, source, hashlib.sha256(source.encode()).hexdigest()[:8], start, end, start[0])


def result(mutation, verdict, **more):
    return Result("evil", mutation.subject.identification, mutation.code, **{"trial": TRIALS[verdict], **more})


def neutral(subject, verdict="survived", kind="neutral"):
    return Result(kind, subject.identification, "0", TRIALS[verdict])


def run(outcomes, *, controls=None, tests=TESTS, reach=None, criteria=ALL_CRITERIA, facts=None, accepted=(), **fields):
    """`outcomes` gives each mutation a verdict, a result, or None if it was not tried."""
    planned = {}
    for mutation in outcomes:
        planned.setdefault(mutation.subject, []).append(mutation)
    tried = {one: result(one, end) if isinstance(end, str) else end for one, end in outcomes.items() if end}
    results = [*(map(neutral, planned) if controls is None else controls), *tried.values()]
    usual = {"killtime": 0.0, "mutant_version": "testmettle 0.1.0", "pid": 1, "ruby_version": "python", "runtime": 1.0}
    session = Session(
        **usual | fields,
        session_id=new_session_id(),
        subject_results=subject_results(planned, dict.fromkeys(planned, tests), results, criteria),
    )
    details = {one.identification: Details(one.operator, one.line, (one.start, one.end), reach) for one in tried}
    by_name = {one.identification: one for one in results}
    return Review(session, Entries(session.session_id, "", by_name, details, tests, facts or {}), accepted)
