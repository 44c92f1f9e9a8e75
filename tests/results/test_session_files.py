import errno
import os
import time
import uuid

import pytest
from results.support import edit, exported, result, review_of, run, saved, subject

from testmettle.model.errors import UserError
from testmettle.model.trials import Trial
from testmettle.project.settings import Settings
from testmettle.results.diffs import find_hunk, unified_diff
from testmettle.results.files import results_folder, session_files
from testmettle.results.ids import new_session_id, started_at
from testmettle.results.session_file import importer
from testmettle.results.session_file.exporter import session_pieces, write_session
from testmettle.results.session_file.importer import import_session, read_session
from testmettle.results.store import past_sessions

EVERY_KIND = ["neutral", "killed", "timed_out", "crashed", "survived", "unreached", "inconclusive", "harness_error"]


def test_a_session_that_is_imported_and_exported_again_is_the_same(make_session, tmp_path):
    session = make_session({"voting:can_vote": EVERY_KIND, "voting:a": []}, untried=2, log=b"\xff")

    path = write_session(tmp_path, import_session(session))

    assert os.listdir(tmp_path) == [f"{session.session_id}.json"]
    assert read_session(path) == session


def test_floats_are_written_for_integers():
    hung, slow = (edit(subject("n = 1"), "1", new) for new in "23")
    outcomes = {
        hung: result(hung, "timed_out", trial=Trial("warm", exceeded="wall", limit=2), runtime=4),
        slow: result(slow, "survived", trial=Trial("warm", status=0, runtime=5)),
    }

    text = b"".join(session_pieces(run(outcomes, runtime=3, killtime=0).entries)).decode()

    for field in ('"killtime":0.0', '"runtime":3.0', '"timeout":2.0', '"runtime":4.0', '"runtime":5.0'):
        assert field in text


def test_half_a_surrogate_pair_does_not_lose_the_session():
    review = run({edit(subject("n = 1", "caf\udce9"), "1", "2"): "killed"})

    assert exported(review).subject_results[0].expression_syntax == "shop:caf?"


def test_mutations_and_subjects_that_share_a_name_are_all_kept(make_session):
    session = make_session({"Voting#can_vote": ["survived"]}, tool="0.16.3")
    session.subject_results[0].coverage_results.extend(session.subject_results[0].coverage_results * 2)
    session.subject_results.extend(session.subject_results)

    review = review_of(session)

    assert [one.identification for one in review.open] == ["evil:Voting#can_vote:voting.py:10:00000"] * 6
    assert exported(review) == session


def test_a_full_disk_leaves_nothing_behind(make_session, tmp_path, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)

    with pytest.raises(UserError, match=r"No space left on device\. Free some disk space"):
        write_session(tmp_path, import_session(make_session({})))
    assert os.listdir(tmp_path) == []


def test_only_our_own_folder_is_hidden_from_git(tmp_path):
    assert results_folder(tmp_path, Settings()) == tmp_path / ".mutant/results"
    assert results_folder(tmp_path, Settings(results_dir="out/python")).is_dir()
    assert list(tmp_path.rglob(".gitignore")) == [tmp_path / ".mutant/.gitignore"]


def test_a_gitignore_that_a_full_disk_left_empty_is_written_again_and_an_edited_one_is_kept(tmp_path):
    ignore = results_folder(tmp_path, Settings()).parent / ".gitignore"

    for left, then in [("", "*\n"), ("*.json\n", "*.json\n")]:
        ignore.write_text(left)
        results_folder(tmp_path, Settings())
        assert ignore.read_text() == then


def test_ids_sort_in_order_even_if_the_clock_steps_back(monkeypatch):
    before = time.time()
    ids = [new_session_id() for _ in range(500)]
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    ids += [new_session_id() for _ in range(500)]

    assert ids == sorted(set(ids))
    assert {(uuid.UUID(each).version, uuid.UUID(each).variant) for each in ids} == {(7, uuid.RFC_4122)}
    assert started_at(ids[0]).timestamp() >= before - 0.002


def test_a_diff_shows_three_lines_around_the_change():
    source = "\n".join(map(str, range(1, 5001)))

    assert unified_diff(source, source.replace("\n2500\n", "\nx\n")) == (
        "@@ -2497,7 +2497,7 @@\n 2497\n 2498\n 2499\n-2500\n+x\n 2501\n 2502\n 2503\n"
    )
    assert unified_diff(source, source) is None


@pytest.mark.parametrize(
    ("old", "new", "diff"),
    [
        ("a b c", "x b y", "@@ -1,3 +1,3 @@|-a|+x| b|-c|+y|"),
        ("a b", "b c", "@@ -1,2 +1,2 @@|-a| b|+c|"),
        ("a b c", "b", "@@ -1,3 +1,1 @@|-a|-b|-c|+b|"),
        ("a a", "a a a", "@@ -1,2 +1,3 @@| a| a|+a|"),
        ("a b c", "a c", "@@ -1,3 +1,2 @@| a|-b| c|"),
    ],
)
def test_a_diff_keeps_what_stayed_between_two_changes(old, new, diff):
    assert unified_diff(old.replace(" ", "\n"), new.replace(" ", "\n")) == diff.replace("|", "\n")


@pytest.mark.parametrize(("between", "removed"), [(198, 2), (199, 201)])
def test_a_long_change_is_not_aligned(between, removed):
    middle = "".join(f"{number}\n" for number in range(between))

    assert unified_diff(f"a\n{middle}b", f"x\n{middle}y").count("\n-") == removed


@pytest.mark.parametrize(("mutated", "line"), [("a\nx\nc", 1), ("a\nb\nc\nd", 2)])
def test_the_first_change_is_on_a_line_of_the_original(mutated, line):
    assert find_hunk("a\nb\nc", mutated, 0).first_change == line


@pytest.mark.parametrize(
    ("session_id", "time"),
    [
        ("017f22e2-79b0-7cc3-98c4-dc0c0c07398f", "2022-02-22 19:22:22+00:00"),
        ("919108f7-52d1-4320-9bac-f847db4148a8", "None"),
        ("ffffffff-ffff-7fff-bfff-ffffffffffff", "None"),
    ],
)
def test_an_id_may_hold_its_time(session_id, time):
    assert str(started_at(session_id)) == time


def test_an_id_holds_the_clocks_time_and_differs_from_another_machines(monkeypatch):
    made = []
    for _ in range(2):
        monkeypatch.setattr("testmettle.results.ids._last_tick", 0)
        monkeypatch.setattr(time, "time_ns", lambda: 1_645_557_742_000_500_000)
        made.append(new_session_id())

    assert [each[:19] for each in made] == ["017f22e2-79b0-7800-"] * 2
    assert made[0] != made[1]


def test_a_session_is_utf_8_with_or_without_a_mark(make_session, tmp_path):
    session = make_session({"voting:é": ["killed"], "voting:b": [], "voting:c": []})

    path = write_session(tmp_path, import_session(session))

    assert "voting:é" in path.read_text("utf-8")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    assert read_session(path) == session


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"]}", b"", r"json is not a readable session: .*\. Restore the file, or delete it\."),
        (b"python", b"\xff", "not UTF-8"),
        pytest.param(b'"pid"', b'"x":' + b"[" * 5_000_000, "nested too deeply", id="deep"),
        (b'"pid"', b'"process"', r"missing required field `pid`\. Restore"),
        (b'"session_id":"', b'"session_id":"../', "session_id"),
        (b'"amount_mutations":1', b'"amount_mutations":-1', "amount_mutations"),
        (b'testmettle 0.1.0","pid"', b'100.0","process"', "Restore"),
        (b'0.1.0","pid"', b'0.0.9","process"', "Restore"),
        (b'0.1.0","pid"', b'100.0rc1","process"', r"written by mettle 100\.0rc1, which is newer\. Upgrade mettle\.$"),
    ],
)
def test_a_session_that_cannot_be_read_is_explained(make_session, tmp_path, old, new, message):
    path = saved(tmp_path, make_session({"voting:a": ["killed"]}))
    path.write_bytes(path.read_bytes().replace(old, new))

    with pytest.raises(UserError, match=message):
        read_session(path)


def test_a_later_versions_session_is_read_if_it_fits_the_schema(make_session, tmp_path):
    session = make_session({}, tool="testmettle 100.0")

    assert read_session(saved(tmp_path, session)) == session


def test_only_a_regular_file_of_a_sane_size_is_opened(make_session, tmp_path, monkeypatch):
    path = saved(tmp_path, make_session({}))
    monkeypatch.setattr(importer, "LARGEST_FILE", path.stat().st_size - 1)

    with pytest.raises(UserError, match="larger than the limit"):
        read_session(path)
    with pytest.raises(UserError, match="not a regular file"):
        read_session(tmp_path)


def test_sessions_are_found_newest_first_whatever_their_names(make_session, tmp_path):
    sessions = [make_session({}) for _ in range(3)]
    old, middle, new = (saved(tmp_path, session) for session in sessions)
    renamed, upper = old.rename(tmp_path / "release.json"), new.rename(new.with_stem(new.stem.upper()))
    torn = tmp_path / f"{new_session_id()}.json"
    for path in (torn, tmp_path / "notes.json", tmp_path / ".hidden.json", tmp_path / "README"):
        path.write_text("{")
    damages = []

    found = list(past_sessions(tmp_path, Settings(results_dir="."), damages.append))

    assert [entries.session_id for entries in found] == [session.session_id for session in sessions[::-1]]
    assert [damage.problem.partition(" is not")[0] for damage in damages] == [str(tmp_path / "notes.json"), str(torn)]
    files = [(file.path, file.is_renamed) for file in session_files(tmp_path, damages.append)]
    assert files == [(torn, False), (upper, False), (middle, False), (renamed, True)]


def test_a_results_folder_may_be_missing_but_not_a_file(tmp_path):
    assert session_files(tmp_path / "out", print) == []
    (tmp_path / "out").touch()

    with pytest.raises(UserError, match=r"Cannot read the results folder .*`results-dir`"):
        session_files(tmp_path / "out", print)
    with pytest.raises(UserError, match=r"Cannot make the results folder .*`results-dir`"):
        results_folder(tmp_path, Settings(results_dir="out"))


@pytest.mark.parametrize(("name", "is_hidden"), [(".mettle/results", True), ("out", False)])
def test_a_results_folder_can_be_used_again(tmp_path, name, is_hidden):
    assert [results_folder(tmp_path, Settings(results_dir=name)) for _ in range(2)] == [tmp_path / name] * 2
    assert any(tmp_path.rglob(".gitignore")) is is_hidden
