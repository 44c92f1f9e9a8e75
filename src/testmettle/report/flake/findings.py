"""A hunt's findings in words and as JSON."""

from collections.abc import Iterator

from testmettle.flake.status.probability import interval
from testmettle.model.findings import VARIABLES, Finding, Hunted
from testmettle.model.wording import counted, one_line
from testmettle.report.flake.text import Line, headline, percent

_POLLUTERS_SHOWN = 5  # The sentence stays readable, and --json has them all.
_TESTS_SHOWN = 50  # About a screen.


def finding_sentence(finding: Finding) -> str:
    """Describe a finding, in words that follow the test's name."""
    if variable := VARIABLES.get(finding.cause):
        return f"passes with {variable}={finding.passes_with} and fails with {variable}={finding.fails_with}"
    if finding.cause == "random":
        low, high = map(percent, interval(finding.failures, finding.runs))
        rate = f"{percent(finding.failures / finding.runs)}, 95% interval {low} to {high}"
        return f"failed in {finding.failures:,} of {counted(finding.runs, 'run')} with nothing changed: {rate}"
    polluters = ", ".join(finding.culprits[:_POLLUTERS_SHOWN])
    if len(finding.culprits) > _POLLUTERS_SHOWN:
        polluters += f" and {len(finding.culprits) - _POLLUTERS_SHOWN:,} more"
    after = f"after {polluters}" if "::" in polluters else f"once pytest has imported {polluters}"
    if finding.relation == "needs":
        return f"fails by itself, and passes {after}"
    often = f" in {finding.failures:,} of {counted(finding.runs, 'run')}" if finding.failures < finding.runs else ""
    return f"passes by itself, and fails{often} {after}"


def finding_lines(finding: Finding) -> Iterator[Line]:
    yield f"{finding.cause:11}{one_line(finding.test)}", "yellow"
    details = [finding_sentence(finding), headline(finding.message), finding.command]
    yield from ((f"{'':11}{one_line(detail)}", None) for detail in details if detail)


def hunt_lines(hunted: Hunted) -> Iterator[Line]:
    """Yield the lines that follow the findings."""
    for test, message in list(hunted.failing.items())[:_TESTS_SHOWN]:
        yield f"{'failing':11}{one_line(test)}", "red"
        yield f"{'':11}never passed: {headline(message) if '::' in test else 'it cannot be collected'}", None
    if len(hunted.failing) > _TESTS_SHOWN:
        yield f"{'failing':11}{counted(len(hunted.failing) - _TESTS_SHOWN, 'more test')}", "red"
    for test in hunted.unexplained:
        yield f"{'unclear':11}{one_line(test)}", "yellow"
        yield f"{'':11}passed and failed, and no cause held up. Hunt it by name, with -j 1 and more --rounds", None
    for finding in hunted.lapsed:
        yield f"{'cleared':11}{one_line(finding.test)}", "green"
        yield f"{'':11}the code has changed, and its earlier finding ({finding.cause}) no longer shows", None
    for finding in hunted.kept:
        yield f"{'kept':11}{one_line(finding.test)}", None
        yield f"{'':11}its earlier finding ({finding.cause}) did not show, but stands until the code changes", None
    if hunted.findings or hunted.failing or hunted.unexplained or hunted.lapsed or hunted.kept:
        yield "", None
    if not (hunted.tests or hunted.failing):
        yield "No test is new or changed.", None
        return
    effort = counted(hunted.rounds, "round") if hunted.rounds else counted(hunted.runs, "run")
    others = {"failing": len(hunted.failing), "unclear": len(hunted.unexplained), "skipped": hunted.skipped}
    counts = [f"{len(hunted.findings):,} flaky", *(f"{count:,} {word}" for word, count in others.items() if count)]
    yield f"{counted(hunted.tests, 'test')} in {effort}: {', '.join(counts)}.", None
    if hunted.not_alone:
        yield (
            f"There was no time to run {hunted.not_alone:,} of them by themselves. Name a test to hunt it fully.",
            None,
        )
    if hunted.is_out_of_time:
        before = f", before {counted(hunted.not_run, 'test')} had run" if hunted.not_run else ""
        yield f"The budget ran out{before}. A longer hunt may find more.", "yellow"
    if hunted.went_serial:
        yield "Tests failed beside another worker and passed without it, so one worker did the rest.", None
    if not hunted.is_complete:
        yield "Interrupted, so these findings are incomplete. They are stored.", "yellow"


def finding_json(finding: Finding) -> dict[str, object]:
    """Describe a finding. Every key is always there, whatever the cause."""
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
