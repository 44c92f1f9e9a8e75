"""Files that the first release wrote must always open. Never regenerate them."""

import shutil
from pathlib import Path

from testmettle.session.journal import read_journal

FORMAT_1 = Path(__file__).with_name("format_1")


def test_a_journal_of_format_1_opens_whole():
    [path] = FORMAT_1.glob("*.jsonl")

    entries = read_journal(path)

    evil = [result for result in entries.results.values() if result.kind == "evil"]
    assert (entries.session_id, entries.ending, len(entries.results)) == (path.stem, "complete", 6)
    assert sorted(result.verdict.value for result in evil) == ["killed", "survived", "unreached"]
    assert [test for result in evil if result.trial for test in result.trial.failed] == [
        "tests/test_voting.py::test_standing"
    ]


def test_a_session_of_format_1_opens_whole(make_project):
    project = make_project({})
    shutil.copytree(FORMAT_1, project.root / ".mutant" / "results")

    [session] = project.mettle("session", "list", "--json").json

    assert (session["alive"], session["mutations"], session["subjects"]) == (2, 6, 3)
