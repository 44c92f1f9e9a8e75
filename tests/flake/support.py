"""Writes reports, and runs `mettle flake` on them in this process, which saves loading SQLAlchemy each time."""

from datetime import datetime, timedelta, timezone
from pathlib import Path
from xml.sax.saxutils import quoteattr

from click.testing import CliRunner
from harness import Result, require

from testmettle.cli.main import mettle

START = datetime(2026, 3, 2, tzinfo=timezone.utc)
RUNNERS = Path(__file__).with_name("runners")  # What real runners wrote for tiny suites.
BODIES = {
    "P": "",
    "F": '<failure message="boom"/>',
    "R": '<flakyFailure message="boom"/>',
    "X": '<failure message="boom"/><rerunFailure message="boom"/>',
    "S": "<skipped/>",
}
COUNTS = ("tests", "passed", "failed", "skipped", "passed_on_retry")


def hours_ago(hours):
    return datetime.now(timezone.utc) - timedelta(hours=hours)


def junit(outcomes, time=None, suite="s"):
    """Outcomes by name: Passed, Failed, passed on Retry, failed twice (X), Skipped; or a case's own children."""
    cases = "".join(
        f'<testcase classname="c" name={quoteattr(name)} time="0.5">{BODIES.get(outcome, outcome)}</testcase>'
        for name, outcome in outcomes.items()
    )
    stamp = f' timestamp="{time.isoformat()}" time="7"' if time else ""
    return f'<testsuite name="{suite}"{stamp}>{cases}</testsuite>'


class Flake:
    def __init__(self, project):
        self.project = project
        self.time = START

    def __call__(self, *arguments, env=None, exit_code=0):
        if "sh" in arguments:
            require("sh")
        done = CliRunner().invoke(mettle, ["flake", *map(str, arguments)], env=env, catch_exceptions=False)
        assert done.exit_code == exit_code, done.output
        return Result(done.exit_code, done.stdout, done.stderr)

    def write(self, name, content):
        path = self.project.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def counts(self, *arguments):
        printed = self("ingest", *arguments, "--json").json
        return tuple(printed[key] for key in COUNTS)

    def read(self, content, *flags, name="report.xml"):
        return self.counts(self.write(name, content), *flags)

    def run(self, outcomes, revision=None, *flags, branch="main", hours=1, env=None):
        """Ingest a report of a run that started some hours after the last one."""
        self.time += timedelta(hours=hours)
        origin = ["--revision", revision, "--branch", branch] if revision else []
        return self("ingest", self.write("report.xml", junit(outcomes, self.time)), *origin, *flags, env=env)

    def commits(self, letters, *flags, first=0, **options):
        """A commit for each letter: the outcome of the test `t`."""
        for number, letter in enumerate(letters, first):
            self.run({"t": letter}, f"c{number}", *flags, **options)

    def listed(self, *flags):
        return {entry["test_id"]: entry for entry in self("list", "--all", "--json", *flags).json}

    def status(self, name="t", *flags):
        return self.listed(*flags)[f"s::c::{name}"]["status"]

    def show(self, name="s::c::t"):
        return self("show", name, "--json").json

    def attempts(self, name):
        [result] = self.show(name)["results"]
        return [(attempt["outcome"], attempt["seconds"], attempt["message"]) for attempt in result["attempts"]]

    def bundle(self, *flags):
        return self("bundle", *flags).json

    def runs(self, *flags):
        return self.bundle(*flags)["runs"]
