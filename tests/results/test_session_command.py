import csv
import json
import shutil

import msgspec
import pytest
from results.support import saved

from testmettle.results.ids import new_session_id


@pytest.fixture
def project(make_project):
    return make_project({"src/voting.py": ""})


@pytest.fixture
def results(project):
    folder = project.root / ".mutant/results"
    folder.mkdir(parents=True)
    return folder


def with_plain_logs(node):
    """As old versions of mutant wrote them."""
    return node["content"] if node.keys() == {"type", "content"} else node


def test_mutants_own_sessions_are_counted_as_it_counts_them(project, results, shared):
    samples = shared / "samples/mutant-sessions"
    for path in samples.glob("*.json"):
        shutil.copyfile(path, results / path.name)
    rows = csv.DictReader((samples / "expected.tsv").read_text().splitlines(), delimiter="\t")
    keys = ("session_id", "alive", "mutations", "subjects")

    result = project.mettle("session", "list", "--json")

    assert [[str(row[key]) for key in keys] for row in result.json] == sorted(
        ([row[key] for key in keys] for row in rows), reverse=True
    )
    assert result.stderr == ""


def test_an_old_ruby_session_is_read(project, results, make_session):
    session = make_session({"Tiny.adult?": ["failed_neutral", "survived", "timed_out"]}, tool="0.15.0", untried=2)
    old = json.dumps(json.loads(msgspec.json.encode(session), object_hook=with_plain_logs))
    old = old.replace('"exitstatus": 137', '"exitstatus": null').replace('"killtime": 0.0', '"killtime": 0')
    (results / f"{session.session_id}.json").write_text(old)

    listed = project.mettle("session", "list").stdout.splitlines()[1]
    shown = project.mettle("session", "subject", "Tiny.adult?", "--verbose").stdout

    assert listed.split()[:3] == ["2", "5", "1"]
    assert listed.endswith("incomplete, 1 failed control")
    assert "-    return age >= 18\n+    return age > 18\n  | 1 passed" in shown


def test_show_gives_the_newest_session_or_the_one_asked_for(project, results, make_session):
    older, newer = (
        make_session({"voting:a": ["neutral", "killed", "unreached"]}),
        make_session({"voting:b": ["survived"]}),
    )
    saved(results, newer)
    saved(results, older)

    newest = project.mettle("session", "show", cwd="src")
    asked = project.mettle("session", "show", "--session-id", older.session_id[:30].upper(), "--json").json

    assert newest.exit_code == 0
    assert "voting.py:13  survived" in newest.stdout and "voting:b" in newest.stdout
    assert newest.stdout.endswith("Score: 0.0% (0 caught of 1)\n")
    assert (asked["session_id"], asked["score"], asked["complete"]) == (older.session_id, 50, True)
    assert [(found["verdict"], found["path"], found["line"]) for found in asked["findings"]] == [
        ("unreached", "voting.py", 13)
    ]


def test_subjects_are_listed_most_alive_first_and_can_be_picked(project, results, make_session):
    subjects = {"voting:Poll.open": ["killed"], "voting:Poll.close": ["survived"] * 2, "voting:Poller": ["survived"]}
    saved(results, make_session(subjects))

    table = project.mettle("session", "subject").stdout.splitlines()[4:]
    picked = project.mettle("session", "subject", "voting:Poll", "--json", "--verbose").json
    misspelled = project.mettle("session", "subject", "voting:Poll.clse")

    assert [row.split()[3] for row in table] == ["voting:Poll.close", "voting:Poller", "voting:Poll.open"]
    assert [(each["expression"], each["alive"]) for each in picked] == [
        ("voting:Poll.close", 2),
        ("voting:Poll.open", 0),
    ]
    assert picked[0]["findings"][0]["output"] == "1 passed"
    assert misspelled.exit_code == 2
    assert "Did you mean `voting:Poll.close`" in misspelled.stderr


def test_damaged_files_are_named_and_skipped_and_never_deleted(project, results, make_session):
    good = saved(results, make_session({"voting:a": ["survived"]}))
    whole = good.read_bytes()
    contents = [
        *(whole[:-20], b"", b"[]", b"\xff\xfe", b'{"x":' + b"[" * 200_000),
        whole.replace(b'"pid":1', b'"pid":"1"'),
        whole.replace(good.stem.encode(), b"../../elsewhere"),
    ]
    damaged = {results / f"{new_session_id()}.json": content for content in contents} | {results / "notes.json": b"{}"}
    for path, content in damaged.items():
        path.write_bytes(content)

    listed = project.mettle("session", "list", "--json")
    shown = project.mettle("session", "show", "--json")
    asked = project.mettle("session", "show", "--session-id", next(iter(damaged)).stem)
    project.mettle("session", "gc", "--keep", "0")

    assert [row["session_id"] for row in listed.json] == [shown.json["session_id"]] == [good.stem]
    assert all(path.name in listed.stderr and path.name in shown.stderr for path in damaged)
    assert (listed.exit_code, shown.exit_code, asked.exit_code) == (0, 0, 2)
    assert set(results.iterdir()) == set(damaged)


def test_gc_keeps_the_newest_with_their_journals(project, results, make_session):
    paths = [saved(results, make_session({})) for _ in range(102)]
    ids = [path.stem for path in paths]
    project.write({f".mettle/sessions/{each}.jsonl": "" for each in ids})
    shutil.copyfile(paths[0], results / "release.json")
    (results / f"{new_session_id()}.json").write_text("{")

    by_default = project.mettle("session", "gc", "--json").json
    asked = project.mettle("session", "gc", "--keep", "2")

    assert (by_default["deleted"], len(by_default["kept"])) == ([ids[1], ids[0]], 100)
    assert asked.stdout == "Deleted 98 sessions, and kept 2.\n"
    assert [path for path in paths if path.exists()] == paths[-2:]
    assert sorted(path.stem for path in (project.root / ".mettle/sessions").iterdir()) == ids[-2:]
    assert (results / "release.json").exists()


def test_without_sessions_nothing_is_made(project):
    listed, shown = project.mettle("session", "list", "--json"), project.mettle("session", "show")

    assert (listed.exit_code, listed.json) == (0, [])
    assert shown.exit_code == 2
    assert "`mettle run` records one" in shown.stderr
    assert not (project.root / ".mutant").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "--session-id", "../x"], "There is no file ../x"),
        (["subject", "--session-id", "0"], "2 sessions have an id that begins with `0`"),
        (["gc", "--keep", "-1"], "--keep"),
    ],
)
def test_bad_arguments_are_refused(project, results, make_session, arguments, message):
    paths = {saved(results, make_session({})) for _ in range(2)}

    result = project.mettle("session", *arguments)

    assert result.exit_code == 2
    assert message in result.stderr
    assert set(results.iterdir()) == paths


def test_text_from_a_session_cannot_command_the_terminal(make_project, make_session):
    project = make_project({"pyproject.toml": '[tool.mettle]\nresults-dir = "out"', "out/README": ""})
    saved(project.root / "out", make_session({"voting:\x1b[2J[red]": ["survived"]}, log=b"\x1b]0;title\x07"))

    output = project.mettle("session", "subject", "--verbose").stdout

    assert "\x1b" not in output
    assert "voting:\\x1b[2J[red]" in output
    assert "\\x1b]0;title\\x07" in output
