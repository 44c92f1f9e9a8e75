"""A hunt's findings in words and as JSON."""

from collections.abc import Iterator

from testmettle.core.findings import Finding
from testmettle.flake.judging.chances import interval
from testmettle.report.flake_text import Line, one_line, percent
from testmettle.report.text import counted

_VARIABLES = {"hash_seed": "PYTHONHASHSEED", "timezone": "TZ"}
_CULPRITS_SHOWN = 5


def finding_sentence(finding: Finding) -> str:
    """Follows the test's name."""
    if variable := _VARIABLES.get(finding.cause):
        return f"passes with {variable}={finding.passes_with} and fails with {variable}={finding.fails_with}"
    if finding.cause == "random":
        low, high = map(percent, interval(finding.failures, finding.runs))
        rate = f"{percent(finding.failures / finding.runs)}, 95% interval {low} to {high}"
        return f"failed in {finding.failures:,} of {counted(finding.runs, 'run')} with nothing changed: {rate}"
    culprits = ", ".join(finding.culprits[:_CULPRITS_SHOWN])
    if len(finding.culprits) > _CULPRITS_SHOWN:
        culprits += f" and {len(finding.culprits) - _CULPRITS_SHOWN:,} more"
    if finding.relation == "needs":
        return f"fails by itself, and passes after {culprits}"
    return f"passes by itself, and fails after {culprits}"


def finding_lines(finding: Finding) -> Iterator[Line]:
    yield f"{finding.cause:11}{one_line(finding.test)}", "yellow"
    details = [finding_sentence(finding), finding.message.strip().partition("\n")[0][:200], finding.command]
    yield from ((f"{'':11}{one_line(detail)}", None) for detail in details if detail)


def finding_json(finding: Finding) -> dict[str, object]:
    """Every key is always there, whatever the cause."""
    is_random = finding.cause == "random"
    bounds = [round(bound, 4) for bound in interval(finding.failures, finding.runs)]
    return {
        "test_id": finding.test,
        "cause": finding.cause,
        "culprits": list(finding.culprits),
        "relation": finding.relation,
        "passes_with": finding.passes_with,
        "fails_with": finding.fails_with,
        "runs": finding.runs,
        "failures": finding.failures,
        "failure_rate": round(finding.failures / finding.runs, 4) if is_random else None,
        "failure_rate_interval": bounds if is_random else None,
        "message": finding.message or None,
        "command": finding.command,
    }
