"""SARIF 2.1.0, with all that GitHub's code scanning requires: a result for each open mutation."""

from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from testmettle.model.trials import Verdict
from testmettle.report.mutation.formats._report import TITLES, Report, as_json, line_of, message
from testmettle.results.mutants import Mutant

FILE_NAME = "mettle.sarif"
MOST_RESULTS = 5_000  # GitHub keeps no more of a run.
RULES = {
    Verdict.SURVIVED: (
        "warning",
        "The tests ran this code after it was changed, and none failed.",
        "Add a test that fails with this change. If the change does no harm, record that with `mettle accept`.",
    ),
    Verdict.UNREACHED: (
        "warning",
        "No test runs this code, so any change to it goes unnoticed.",
        "Add a test that runs it, or delete it.",
    ),
    Verdict.INCONCLUSIVE: (
        "note",
        "The tests failed with this change, but cannot be trusted to pass without it.",
        "Run `mettle test` to see what fails unmutated.",
    ),
}


def render(report: Report) -> str:
    new_first = sorted(report.fingerprinted(), key=lambda pair: pair[0] not in report.new)
    results = [_result(report, *pair) for pair in new_first[:MOST_RESULTS]]
    notes = [] if report.review.tally.complete else ["The run stopped before it had tried every mutation."]
    if left_out := len(report.review.open) - len(results):
        notes.append(f"{left_out:,} results are left out, to keep within {MOST_RESULTS:,}.")
    notifications = [{"level": "warning", "message": {"text": note}} for note in notes]
    run = {
        "tool": {"driver": {"name": "mettle", "version": version("testmettle"), "rules": list(map(_rule, RULES))}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return as_json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _rule(verdict: Verdict) -> dict[str, Any]:
    level, meaning, remedy = RULES[verdict]
    return {
        "id": verdict.value,
        "shortDescription": {"text": TITLES[verdict]},
        "fullDescription": {"text": meaning},
        "help": {"text": remedy},
        "defaultConfiguration": {"level": level},
    }


def _result(report: Report, mutant: Mutant, fingerprint: str) -> dict[str, Any]:
    region = {"startLine": line_of(mutant)}
    if change := mutant.change:
        (line, column), (end_line, end_column) = change.start, change.end
        region = {
            "startLine": max(line, 1),
            "startColumn": column + 1,
            "endLine": end_line,
            "endColumn": end_column + 1,
        }
    artifact = {"uri": quote(report.path(mutant), errors="replace")}
    result = {
        "ruleId": mutant.verdict.value,
        "ruleIndex": list(RULES).index(mutant.verdict),
        "level": RULES[mutant.verdict][0],
        "message": {"text": _literal(message(mutant))},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
        # GitHub's uploader adds a `primaryLocationLineHash` of its own, and warns of any other.
        "partialFingerprints": {"mettleMutation/v1": fingerprint},
    }
    return result | ({"baselineState": "new" if mutant in report.new else "unchanged"} if report.base else {})


def _literal(words: str) -> str:
    """Escape `{0}`, which SARIF reads as a placeholder, and `[a](1)`, which it reads as a link."""
    words = words.replace("{", "{{").replace("}", "}}")
    return words.replace("[", "\\[").replace("]", "\\]") if "](" in words else words
