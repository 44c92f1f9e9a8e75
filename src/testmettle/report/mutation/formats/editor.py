"""One line for each finding, the best first, as compilers write them: `path:line:column: message`."""

from testmettle.model.wording import one_line, printable
from testmettle.report.mutation.formats._report import Report, edit_of, line_of
from testmettle.report.mutation.formats.markdown import ranked_findings
from testmettle.results.findings import Finding

FILE_NAME = "mettle-findings.txt"


def render(report: Report) -> str:
    return "".join(f"{_line(finding)}\n" for finding in ranked_findings(report))


def _line(finding: Finding) -> str:
    lead = finding.lead
    line, column = change.start if (change := lead.change) else (line_of(lead), 0)
    edit = "" if finding.is_block else f"{edit_of(lead)}. "
    words = f"{lead.verdict.value} {lead.id}: {edit}{finding.explanation}"
    return printable(one_line(f"{lead.path}:{line}:{column + 1}: {words}"))
