"""Damaged input gives a result or a `UserError`, and nothing else.

The inputs are seeded. For a longer search, raise METTLE_TEST_FUZZ_ROUNDS and change METTLE_TEST_FUZZ_SEED.
"""

import json
import os
import random
import re
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest
from flake.support import RUNNERS
from flake.test_bundles import FOREIGN
from flake.test_reading_other_formats import NUNIT, TRX, go

from testmettle.flake import ingest, queries
from testmettle.flake.bundle.writer import utc
from testmettle.flake.model import LONGEST_MILLISECONDS, UNTIMED
from testmettle.flake.origin import Given
from testmettle.flake.quarantine.edits import edited
from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.quarantine.file import day_of, parse_entries, read_quarantine
from testmettle.flake.readers.cases import Unreadable
from testmettle.flake.readers.json_stream import JsonStream
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.readers.spool import Spool
from testmettle.flake.readers.values import instant, milliseconds
from testmettle.flake.report_set import ReportSet
from testmettle.flake.store.address import Address
from testmettle.flake.store.database import _engine
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError
from testmettle.project.flake_settings import FlakeSettings
from testmettle.project.root import QUARANTINE_NAME as NAME
from testmettle.report.flake.page import gather

ROUNDS = int(os.environ.get("METTLE_TEST_FUZZ_ROUNDS", 100))
FORMAT_1 = Path(__file__).with_name("format_1")

JUNIT = """<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests" id="1">
<testsuite name="s" tests="3" hostname="h" timestamp="2026-03-02T01:00:00+02:00" time="1,200.5">
<testcase classname="c" name="t@g" time="0.5"><flakyFailure message="a" time="2"/><system-out>x</system-out></testcase>
<testcase classname="c" name="u" status="run"><failure type="E"><![CDATA[boom]]></failure><rerunError/></testcase>
<testcase classname="c" name="u"><skipped/><system-err><![CDATA[<a>]]></system-err></testcase>
</testsuite></testsuites>"""
CTRF_TEST = {"name": "t", "status": "failed", "duration": 5, "suite": ["a"], "filePath": "a/b.ts", "browser": "edge 1"}
CTRF_RESULTS = {
    "tool": {"name": "x"},
    "summary": {"start": 1772409600000, "stop": 1772409700000},
    "extra": {"mettle": {"status": "complete"}},
    "tests": [
        CTRF_TEST | {"retries": 1, "retryAttempts": [{"status": "failed", "message": "a", "trace": "b"}]},
        CTRF_TEST | {"status": "passed", "flaky": True, "testId": "1", "parameters": {"a": 1}, "duration": "5ms"},
    ],
}
GO = go(
    ("run", "TestA", {"Time": "2026-03-02T00:00:00Z"}),
    ("output", "TestA", {"Output": "panic: no"}),
    ("fail", "TestA", {"Elapsed": 0.5}),
    ("run", "TestB"),
    ("fail", None),
)
REPORTS = {
    "junit": JUNIT,
    "trx": TRX,
    "nunit": NUNIT,
    "ctrf": json.dumps({"results": CTRF_RESULTS}),
    "go": GO,
    "their bundle": json.dumps(FOREIGN),
    "our bundle": (FORMAT_1 / "bundle.json").read_text(encoding="utf-8"),
} | {path.name: path.read_text(encoding="utf-8") for path in sorted(RUNNERS.glob("*-cart.*"))}
QUARANTINES = [
    (FORMAT_1 / NAME).read_text(encoding="utf-8"),
    'quarantine = [{ test = "a", expires = 2999-01-02 },\n  { test = "b", expires = "2999/1/2" }] # Both.\n',
    '[[quarantine]]\ntest = "a"\nreason = """see\n[[wiki]]"""\nexpires = 2999-01-02\ncontext.os = "mac"\n\n'
    '[[quarantine]]\ntest = "b"\nexpires = 2999-01-02\n[quarantine.context]\nos = "mac"\n',
]

TEXTS = ["", " ", "\0", "\x1b[31m", "é", "\ud800", "\uffff", "²", "٣", "-1", "1e999", "nan", "9" * 5_000, "a::b", "@"]
TEXTS += ["9999-12-31T23:59:59-23:59", "0001-01-01", "(?u)(?a)", "(", "[[a]", "%", "%00", "a\nb", "failed", "\\"]
VALUES = [*map(json.dumps, TEXTS), "null", "true", "0", "-1", "1.5", "1e999", "NaN", "9" * 25, "9" * 400, "[]", "{}"]
VALUES += ["[null]", '{"a":1}', "[" * 300 + "]" * 300, "2999-01-02T00:00:00Z", "10:00:00"]
MARKS = [*"<>&\"'{}[],:=/\\#\n\r?.", "]]>", "<![CDATA[", "<!--", "-->", "&#0;", "&#xD800;", "<system-out>", "\ufeff"]
VALUE = re.compile(r'(?:(?<=[:=\[])|(?<=[:=] ))(?:"[^"\n]*"|[\w.+-]+)')
TOKEN = re.compile(r'"[^"\n]*"|[\w.+-]+|</?|.', re.DOTALL)
PIECE = re.compile(r"<[^<>]*>|\{[^{}]*\}|\[[^][]*\]|.*\n")


@pytest.fixture
def chance(request):
    return random.Random(os.environ.get("METTLE_TEST_FUZZ_SEED", "") + request.node.name)


def damaged(text, chance):
    """Mostly in ways that leave the syntax whole, so that the code behind the parser is reached."""
    for _ in range(chance.choice([1, 1, 2, 4])):
        spans = [match.span() for match in chance.choice([VALUE, VALUE, TOKEN, PIECE]).finditer(text)] or [(0, 0)]
        start, end = chance.choice(spans)
        other = text[slice(*chance.choice(spans))]
        new = [chance.choice(VALUES), f'"{chance.choice(TEXTS)}"', other, "", text[start:end] * 2, chance.choice(MARKS)]
        text = text[:start] + chance.choices(new, [5, 4, 2, 1, 1, 1])[0] + text[end:]
    return text


def saved(text, chance):
    data = text.encode(chance.choices(["utf-8", "utf-8-sig", "utf-16"], [10, 1, 1])[0], "surrogatepass")
    return data[: chance.randrange(len(data) + 1)] if chance.random() < 0.05 else data


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON.")


@pytest.mark.parametrize("kind", REPORTS)
def test_a_report_is_read_or_refused(kind, chance, tmp_path, monkeypatch):
    path, read = tmp_path / "report.json", 0
    for _ in range(ROUNDS):
        path.write_bytes(saved(damaged(REPORTS[kind], chance), chance))
        monkeypatch.setattr("testmettle.flake.readers.report_file._CHUNK", chance.choice([64, 201, 2**20]))
        with Spool() as spool, suppress(UserError):
            report_set = ReportSet(spool, [path])
            assert sum(len(partition.tests) for partition in report_set.partitions()) <= report_set.counts.tests
            read += 1

    assert 0 < read < ROUNDS


@pytest.mark.parametrize("kind", REPORTS)
def test_a_report_that_is_stored_can_be_listed_shown_and_exported(kind, chance, tmp_path):
    path, given = tmp_path / "report.json", Given(revision="c1", branch="main")
    for number in range(ROUNDS // 100):
        workspace = Workspace.of(tmp_path, FlakeSettings(), str(tmp_path / f"{number}.db"))
        for content in [REPORTS[kind].encode(), *(saved(damaged(REPORTS[kind], chance), chance) for _ in range(15))]:
            path.write_bytes(content)
            with suppress(UserError):
                ingest.ingest(workspace, [str(path)], given)

        path.write_text("".join(queries.bundle(workspace)))
        tests = json.loads(path.read_text(), parse_constant=refuse)["tests"]
        assert len(ReportFile(path).read_bundle().tests) == len(tests) > 0
        assert len(queries.list_tests(workspace, with_stable=True).summaries) == len(tests)
        assert "Flake history of" in gather.page_of_history(workspace)


def test_the_json_stream_reads_what_the_library_does(chance):
    for _ in range(ROUNDS):
        text, size = damaged(REPORTS["ctrf"], chance), chance.choice([1, 3, 50])
        stream, expected, read = JsonStream(text[at : at + size] for at in range(0, len(text), size)), None, None
        with suppress(ValueError):
            expected = json.loads(text, strict=False)
        with suppress(Unreadable):
            members = {key: stream.value() for key in stream.members()}
            stream.end()
            read = members

        assert repr(read) == repr(expected if isinstance(expected, dict) else None), text


@pytest.mark.parametrize("number", range(len(QUARANTINES)))
def test_a_quarantine_file_that_is_read_can_be_edited_without_harm(number, chance, tmp_path):
    path, new = tmp_path / NAME, Entry("new", "why", "me", date(2999, 1, 2), {"os": "mac"})
    for _ in range(ROUNDS // 2):
        path.write_bytes(saved(damaged(QUARANTINES[number], chance), chance))
        try:
            entries = read_quarantine(tmp_path)
        except UserError:
            continue
        dropped, added = chance.choice([None, *entries]), chance.choice([[], [new]])
        expected = [entry for entry in entries if entry != dropped] + added

        after = parse_entries(edited(path, [dropped].__contains__, added), path)

        assert sorted(map(repr, after)) == sorted(map(repr, expected)), path.read_bytes()


@pytest.mark.parametrize(
    "address", ["postgresql://me:hunter2@localhost:5432/db?connect_timeout=5&host=a:1", "sqlite:///a/b.db", "~/b.db"]
)
def test_an_address_is_understood_or_refused_without_its_password(address, chance):
    for _ in range(ROUNDS):
        # No argument or variable can hold a null or a lone high surrogate.
        text = re.sub('["\0]', "", damaged(address, chance)).replace("\ud800", "\udce9")
        try:
            parsed = Address.parse(text)
            _engine(parsed)  # It does not connect.
            said = f"{parsed} {parsed.may_exist}"
        except UserError as error:
            said = str(error)

        assert "hunter2" not in said or text.count("hunter2") > 1 or "//me:hunter2@" not in text, text


@pytest.mark.parametrize("value", ["2026-03-02T10:00:00.5+02:00", "2026/3/2", "1.00:01:02.5", "1,200.058 ms"])
def test_a_time_or_a_duration_is_usable_or_unknown(value, chance):
    for _ in range(ROUNDS):
        text = damaged(value, chance).replace('"', "")

        assert UNTIMED <= milliseconds(text) <= LONGEST_MILLISECONDS
        assert instant(text) is None or instant(utc(instant(text))) == int(instant(text))
        assert isinstance(day_of(text), date | None)
