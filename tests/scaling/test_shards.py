"""`--shard` and `session merge`."""

import json
import shutil
from pathlib import Path

import pytest
from harness import Project
from hypothesis import given, settings
from hypothesis import strategies as st
from verdicts import newest_session, verdict

from testmettle.model.subjects import Edit, Mutation, Subject
from testmettle.results.journal import read_journal
from testmettle.results.shards import Shard

FILES = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "shop.py": """
        def band(n):
            return [n > 1, n > 2, n > 3, n > 4, n > 5, n > 6, n > 7, n > 8, n > 9, n > 10, n > 11]


        def is_adult(age):
            return age >= 18


        def unused(n):
            return n < 3
    """,
    "test_shop.py": """
        from shop import band, is_adult

        def test_band():
            assert [sum(band(n)) for n in (2, 5, 9)] == [1, 4, 8]

        def test_adult():
            assert is_adult(18)
    """,
}
RUN = ("run", "-j", "1", "--operator", "shift_boundary", "--no-cache")
SHARDS = 3


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    """Each shard ran in a checkout of its own. The first entry ran everything."""
    folder = tmp_path_factory.mktemp("machines")
    projects = [Project(folder / f"machine-{number}").write(FILES) for number in range(SHARDS + 1)]
    for number, project in enumerate(projects):
        shard = ("--shard", f"{number}/{SHARDS}") if number else ()
        result = project.mettle(*RUN, *shard, env={"PYTHONHASHSEED": "7"})
        assert result.exit_code in (0, 1), result.output
    return projects


@pytest.fixture
def gatherer(make_project):
    return make_project(FILES)


def session_file(project):
    return max(project.root.glob(".mutant/results/*.json"))


def without_journals(projects, folder, change=lambda session: None):
    """`change` edits the last one."""
    sessions = list(map(newest_session, projects))
    change(sessions[-1])
    for number, session in enumerate(sessions):
        (folder / f"shard-{number}.json").write_text(json.dumps(session))
    return sorted(folder.glob("shard-*.json"))


def essence(session):
    """All but ids and timings."""
    return [
        subject
        | {"coverage_results": [(one["mutation_result"]["mutation_identification"], verdict(one)) for one in results]}
        for subject in session["subject_results"]
        for results in [subject["coverage_results"]]
    ]


def journal_essence(project):
    entries = read_journal(max(project.root.glob(".mettle/sessions/*.jsonl")))
    return (
        entries.tests,
        entries.ending,
        {
            name: (entries.results[name].verdict, details.operator, details.span, list(details.reached_by))
            for name, details in entries.details.items()
        },
    )


def test_merged_shards_equal_one_run(machines, gatherer):
    whole, *shards = machines

    result = gatherer.mettle(
        "session", "merge", *map(session_file, reversed(shards)), session_file(shards[0]), "--json"
    )

    assert (result.exit_code, result.json["mutations"], result.json["caught"]) == (0, 13, 4)
    assert Path(result.json["path"]) == session_file(gatherer)
    assert essence(newest_session(gatherer)) == essence(newest_session(whole))
    assert journal_essence(gatherer) == journal_essence(whole)
    assert "Warning" not in result.stderr


def test_the_session_files_alone_are_enough(machines, gatherer, tmp_path):
    result = gatherer.mettle("session", "merge", *without_journals(machines[1:], tmp_path))

    assert essence(newest_session(gatherer)) == essence(newest_session(machines[0]))
    assert "a missing shard could go unnoticed" in result.stderr


def test_a_missing_shard_is_named(machines, gatherer):
    result = gatherer.mettle("session", "merge", session_file(machines[1]), session_file(machines[3]))

    assert result.exit_code == 2
    assert "Shard 2/3 is missing" in result.stderr
    assert not list(gatherer.root.glob(".mutant/results/*"))


@pytest.mark.parametrize(("pattern", "kind"), [(".mutant/results", "folder"), (".mettle/sessions/*.jsonl", "journal")])
def test_what_lies_beside_a_session_is_not_taken_for_one(machines, gatherer, pattern, kind):
    result = gatherer.mettle("session", "merge", *machines[1].root.glob(pattern))

    assert result.exit_code == 2
    assert f"is a {kind}, not a session" in result.stderr


def edit_adult(session):
    subject = session["subject_results"][1]
    subject["source"] = subject["source"].replace("18", "21")


def move_by(lines):
    def move(session):
        for subject in session["subject_results"]:
            name, _, line = subject["identification"].rpartition(":")
            subject["identification"] = f"{name}:{int(line) + lines}"

    return move


@pytest.mark.parametrize("change", [edit_adult, move_by(1), move_by(100)])
def test_sessions_of_different_source_are_refused(machines, gatherer, tmp_path, change):
    files = without_journals([machines[0], machines[0]], tmp_path, lambda session: (change(session), renew(session)))

    result = gatherer.mettle("session", "merge", *files)

    assert result.exit_code == 2
    assert "(shop.py) has different source in" in result.stderr
    assert all(file.name in result.stderr for file in files)


def renew(session):
    session["session_id"] = "f" + session["session_id"][1:]


def cut_short(session):
    renew(session)
    del max(session["subject_results"], key=lambda subject: len(subject["coverage_results"]))["coverage_results"][-1]


def test_an_unfinished_shard_leaves_the_whole_incomplete_until_its_retry_is_given(machines, gatherer, tmp_path):
    files = without_journals(machines[1:], tmp_path, cut_short)

    unfinished = gatherer.mettle("session", "merge", *files, "--json").json
    retried = gatherer.mettle("session", "merge", *files, session_file(machines[3]), "--json").json

    assert (unfinished["complete"], unfinished["mutations"]) == (False, 12)
    assert (retried["complete"], retried["mutations"]) == (True, 13)
    assert essence(newest_session(gatherer)) == essence(newest_session(machines[0]))


def test_an_empty_shard_succeeds_and_merges(gatherer, tmp_path):
    statuses = [
        gatherer.mettle(*RUN, "shop:is_adult", "--shard", f"{k}/2", "--fail-under", "90").exit_code for k in (1, 2)
    ]
    files = [shutil.copy(path, tmp_path) for path in gatherer.root.glob(".mutant/results/*.json")]

    merged = gatherer.mettle("session", "merge", *files, "--json").json

    assert statuses == [0, 0]
    assert (len(files), merged["mutations"], merged["score"]) == (2, 1, 100)


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "1/0", "a/b", "-1/2", ""])
def test_a_shard_must_be_one_of_its_number(text):
    with pytest.raises(ValueError, match="K/N"):
        Shard.parse(text)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(1, 30), st.booleans()), max_size=12), st.integers(1, 9))
def test_shards_cover_every_mutation_once_and_evenly(subjects, count):
    mutations = [
        Mutation(
            Subject("a.py", "a", f"f{line}", line, "", is_function), "", Edit(0, 0, ""), str(code), (1, 0), (1, 0), 1
        )
        for line, (size, is_function) in enumerate(subjects)
        for code in range(size)
    ]

    parts = [Shard(number, count).take(mutations) for number in range(1, count + 1)]

    assert sorted(one.identification for part in parts for one in part) == sorted(
        one.identification for one in mutations
    )
    for sizes in (list(map(len, parts)), [sum(not one.subject.is_function for one in part) for part in parts]):
        assert max(sizes) - min(sizes) <= 1
