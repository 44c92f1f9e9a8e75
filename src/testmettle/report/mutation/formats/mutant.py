"""The session, in a form that Ruby's mutant loads. It parses each source as Ruby, which ends at `__END__`."""

from collections.abc import Iterator

from testmettle.report.mutation.formats._report import Report
from testmettle.results.session_file.exporter import session_pieces

FILE_NAME = "{id}.json"
END_OF_RUBY = "__END__\n"


def render(report: Report) -> Iterator[str]:
    review = report.review
    yield from map(bytes.decode, session_pieces(review.entries, _hidden if review.run.is_ours else str))
    yield "\n"


def _hidden(source: str) -> str:
    return END_OF_RUBY + source.removeprefix(END_OF_RUBY)
