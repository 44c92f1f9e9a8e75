"""GitLab's Code Quality report: an issue for each open mutation."""

from testmettle.report.mutation.formats._report import Report, as_json, line_of, message

FILE_NAME = "gl-code-quality-report.json"
SEVERITIES = {"survived": "major", "unreached": "minor", "inconclusive": "info"}


def render(report: Report) -> str:
    return as_json(
        [
            {
                "description": message(mutant),
                "check_name": f"mettle/{mutant.verdict}",
                "fingerprint": fingerprint,
                "severity": SEVERITIES[mutant.verdict],
                "location": {"path": report.path(mutant), "lines": {"begin": line_of(mutant)}},
            }
            for mutant, fingerprint in report.fingerprinted()
        ]
    )
