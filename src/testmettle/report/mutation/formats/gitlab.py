"""GitLab's Code Quality report: an issue for each open mutation."""

from testmettle.model.trials import Verdict
from testmettle.report.mutation.formats._report import Report, as_json, line_of, message

FILE_NAME = "gl-code-quality-report.json"
SEVERITIES = {Verdict.SURVIVED: "major", Verdict.UNREACHED: "minor", Verdict.INCONCLUSIVE: "info"}


def render(report: Report) -> str:
    return as_json(
        [
            {
                "description": message(mutant),
                "check_name": f"mettle/{mutant.verdict.value}",
                "fingerprint": fingerprint,
                "severity": SEVERITIES[mutant.verdict],
                "location": {"path": report.path(mutant), "lines": {"begin": line_of(mutant)}},
            }
            for mutant, fingerprint in report.fingerprinted()
        ]
    )
