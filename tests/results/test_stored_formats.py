"""Files that the first release wrote must always open. Never regenerate them."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from testmettle.results.accepted import FILE_NAME, Acceptance, read_accepted
from testmettle.results.journal import read_journal
from testmettle.results.journal_lines import StoredResult
from testmettle.results.review import Review
from testmettle.results.sampling import Sample
from testmettle.results.session_file.exporter import session_pieces
from testmettle.results.session_file.importer import import_session, read_session
from testmettle.results.tally import verdict_key

FORMAT_1 = Path(__file__).with_name("format_1")
[SESSION] = FORMAT_1.glob("*.json")
JOURNAL = SESSION.with_suffix(".jsonl")


def holds(read, stored):
    """Whether all that was stored is in what was read. A later version may add keys."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def test_a_session_opens_whole():
    assert holds(msgspec.to_builtins(read_session(SESSION)), json.loads(SESSION.read_bytes()))


@pytest.mark.parametrize("path", [JOURNAL, FORMAT_1 / "out_of_time.jsonl"], ids=["complete", "out of time"])
def test_a_journal_opens_whole(path):
    header, tests, *lines, last = map(json.loads, path.read_bytes().splitlines())
    stored = [line for line in lines if "result" in line]

    entries = read_journal(path)

    written_again = msgspec.to_builtins(list(map(StoredResult.of, entries.results.values())))
    assert holds(written_again, [line["result"] for line in stored])
    assert [result.verdict.value for result in entries.results.values()] == [line["verdict"] for line in stored]
    assert (entries.facts, entries.tests, entries.ending) == (header["facts"], tests["tests"], last["ending"])


def test_a_journal_with_edits_gives_its_session_without_the_file():
    [path] = FORMAT_1.glob("with_edits/*.jsonl")

    entries = read_journal(path)

    assert json.loads(b"".join(session_pieces(entries))) == json.loads(path.with_suffix(".json").read_bytes())
    assert [verdict_key(one.verdict) for one in Review(entries).mutants] == [
        *("survived", "killed", "unreached"),
        "survived",  # It timed out, which this run's criteria did not count.
    ]


def test_a_journal_keeps_its_sample():
    assert read_journal(FORMAT_1 / "out_of_time.jsonl").samples == [Sample(("evil:a:f:a.py:1:33333333",), 7)]


def test_an_accepted_list_opens_whole():
    assert read_accepted(FORMAT_1) == [
        Acceptance(
            subject="voting:may_vote",
            path="voting.py",
            change="`age >= 18` -> `age > 18`",
            reason='The law says "18", and so does the code.',
            identity="a347cc53-4b0a1b47",
        )
    ]


def test_the_three_files_still_fit_together():
    review = Review(import_session(read_session(SESSION), read_journal(JOURNAL)), read_accepted(FORMAT_1))

    found = [(m.line, m.operator, m.change.replacement, verdict_key(m.verdict), m.tests) for m in review.mutants]
    assert found == [
        (5, "shift_boundary", "age > 18", "survived", ["test_voting.py::test_voting"]),
        (9, "shift_boundary", "age > 21", "killed", ["test_voting.py::test_standing"]),
        (13, "shift_boundary", "age > 67", "unreached", []),
        (18, "swap_augmented", "ballots += 1", "timed_out", ["test_voting.py::test_counting"]),
        (22, "shift_boundary", "hour >= 20", "crashed", ["test_voting.py::test_closing"]),
    ]
    assert [one.id for one in review.mutants if one.accepted] == ["b304b575"]
    assert review.tally.score == 75


@pytest.fixture
def project(make_project):
    project = make_project({})
    for path, folder in ((SESSION, ".mutant/results"), (JOURNAL, ".mettle/sessions"), (FORMAT_1 / FILE_NAME, ".")):
        (project.root / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, project.root / folder)
    return project


def test_the_command_shows_them(project):
    shown = project.mettle("session", "show", "--json").json

    assert (shown["session_id"], shown["score"]) == (SESSION.stem, 75)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        (
            SESSION.name,
            {b"testmettle 0.1.0": b"testmettle 99.0", b'"pid"': b'"process"'},
            "mettle 99.0, which is newer",
        ),
        (JOURNAL.name, {b'"format":1': b'"format":99'}, "has format 99"),
        (FILE_NAME, {b"format = 1": b"format = 99"}, "has format 99"),
    ],
    ids=["session", "journal", "accepted list"],
)
def test_a_newer_file_is_refused_by_name_and_left_untouched(project, name, changes, message):
    [path] = project.root.rglob(name)
    content = path.read_bytes()
    for old, new in changes.items():
        content = content.replace(old, new)
    path.write_bytes(content)

    result = project.mettle("accept", "--all", "--reason", "fine")

    said = " ".join(result.stderr.split())
    assert result.exit_code == 2
    assert name in said and message in said
    assert path.read_bytes() == content
