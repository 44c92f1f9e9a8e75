"""The session, in a form that Ruby's mutant loads. It parses each source as Ruby, which ends at `__END__`."""

from msgspec.structs import replace

from testmettle.report.mutation.formats._report import Report
from testmettle.results.files import encode_session
from testmettle.results.schema import CoverageResult, SubjectResult

FILE_NAME = "{id}.json"
END_OF_RUBY = "__END__\n"


def render(report: Report) -> str:
    session = report.review.session
    if session.is_ours:
        session = replace(session, subject_results=list(map(_subject, session.subject_results)))
    return encode_session(session).decode() + "\n"


def _subject(subject: SubjectResult) -> SubjectResult:
    return replace(
        subject, source=_hidden(subject.source), coverage_results=list(map(_result, subject.coverage_results))
    )


def _result(result: CoverageResult) -> CoverageResult:
    mutation = result.mutation_result
    return replace(result, mutation_result=replace(mutation, mutation_source=_hidden(mutation.mutation_source)))


def _hidden(source: str) -> str:
    return END_OF_RUBY + source.removeprefix(END_OF_RUBY)
