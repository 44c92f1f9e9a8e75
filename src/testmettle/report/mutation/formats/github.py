"""GitHub Actions' annotations, to be printed in a step, and that step's summary."""

from testmettle.model.wording import counted, inert, printable
from testmettle.report.mutation.formats._report import TITLES, Report, diff_lines, line_of
from testmettle.report.mutation.formats.markdown import document, ranked_findings
from testmettle.results.findings import Finding

FILE_NAME = "mettle-annotations.txt"
HAS_COMMANDS = True
MOST_ANNOTATIONS = 10  # GitHub drops a step's other warnings without a word.
SUMMARY_LIMIT = 900_000  # Bytes, of the 1 MiB that the step may share with other commands.
APPENDS = {"GITHUB_STEP_SUMMARY": lambda report: document(report, SUMMARY_LIMIT)}


def render(report: Report) -> str:
    findings = ranked_findings(report)
    lines = [_annotation(report, finding) for finding in findings[:MOST_ANNOTATIONS]]
    if more := len(findings) - len(lines):
        lines.append(
            f"::notice title=mettle::GitHub shows no more warnings. See the summary for {counted(more, 'other')}."
        )
    return "".join(f"{line}\n" for line in lines)


def _annotation(report: Report, finding: Finding) -> str:
    lead = finding.lead
    first = finding.first_line or line_of(lead)
    properties = {"file": report.path(lead), "line": first, "endLine": finding.last_line or first}
    properties["title"] = TITLES[lead.verdict]
    diff = [] if finding.is_block else diff_lines(lead)
    body = "\n".join([finding.explanation, *diff, f"mettle show {lead.id}"])
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items())
    return f"::warning {listed}::{_data(body)}"


def _data(words: str) -> str:
    return inert(printable(words)).replace("%", "%25").replace("\n", "%0A")


def _property(words: str) -> str:
    return _data(words).replace(":", "%3A").replace(",", "%2C")
