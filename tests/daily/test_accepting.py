"""`mettle accept`, and the list that it keeps."""

import random

import pytest

from testmettle.model.errors import UserError
from testmettle.mutation.identity import identity
from testmettle.results.accepted import FILE_NAME, Acceptance, read_accepted, update_accepted


def entry(number, reason="fine"):
    return Acceptance(subject=f"shop:f{number}", path="shop.py", reason=reason, identity=f"{number:08x}-00000000")


def test_accepting_part_of_a_finding_names_the_rest(voting):
    result = voting.mettle("accept", voting.boundary, "--reason", "by law")

    assert "Still open at voting.py:3: 1." in result.stderr
    assert [(one.subject, one.reason) for one in read_accepted(voting.root)] == [("voting:can_vote", "by law")]
    assert voting.changed_files() == [FILE_NAME]


def test_a_reason_is_required(voting):
    result = voting.mettle("accept", "--all", "--reason", " ")

    assert (result.exit_code, voting.changed_files()) == (2, [])


def test_a_run_finds_stale_only_what_it_can_know_of(voting):
    voting.mettle("accept", "--all", "--reason", "old")
    elsewhere = Acceptance(subject="other:f", path="other.py", reason="unread", identity="0000000a-00000000")
    update_accepted(voting.root, add=[elsewhere, entry(1, "its file is deleted")])
    edited = voting.before["voting.py"].replace(b"extra = days + 2", b"extra = days")
    voting.write({"voting.py": edited, "other.py": "def f(): return 1"})
    before = read_accepted(voting.root)

    result = voting.mettle("run", "voting:can_vote", "--fail-fast", "--json")
    voting.mettle("accept", "--prune")

    stale = [one for one in before if one.identity in result.json["stale"]]
    assert (result.exit_code, result.json["accepted"], result.json["complete"]) == (0, 2, True)
    assert {one.subject for one in stale} == {"voting:fee", "shop:f1"}
    assert not any("`late`" in one.change or "`extra` ->" in one.change for one in stale)
    assert read_accepted(voting.root) == [one for one in before if one not in stale]


ORIGINAL = "def f(a, b):\n    log(a)\n    if a > 1:\n        return g(a, 'x', b + 1)\n    return g(a, 'x', b + 1)"


def identity_in(source):
    return identity("shop:f", source, source.replace("b + 1", "b - 1", 1))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("'x'", '"x"'),
        ("    ", "\t"),
        ("g(a, 'x', b + 1)", "g(\n a,  # why\n 'x',\n b + 1,\n)"),
        ("if a > 1", "if (a > 1)"),
        ("    log(a)\n", '    """Docs."""\n\n    other(b)\n'),
        ("def f(a, b)", "def f(a: int, b: int = 0)"),
    ],
)
def test_an_identity_outlives_reformatting_and_other_edits(before, after):
    assert identity_in(ORIGINAL.replace(before, after)) == identity_in(ORIGINAL)


def test_an_identity_tells_statements_and_edits_apart():
    head, _, tail = ORIGINAL.rpartition("b + 1")
    others = [f"{head}b - 1{tail}", ORIGINAL.replace("b + 1", "b * 1", 1)]

    found = {identity("shop:f", ORIGINAL, mutated) for mutated in others}

    assert len({*found, identity_in(ORIGINAL), identity_in(ORIGINAL.replace("'x'", "'y'"))}) == 4


def test_any_reason_is_read_back_as_it_was_written(tmp_path):
    chance = random.Random(7)
    parts = ['"', "'''", "\\", "\n", "\r\n", "\t", "\x00", "\x7f", "\x1b", "é", "😀", "\u2028", "#", "[[accepted]]"]
    entries = [entry(n, "x" + "".join(chance.choices(parts, k=6))) for n in range(10, 60)]

    for start in range(0, 50, 10):
        update_accepted(tmp_path, add=entries[start : start + 10])

    assert read_accepted(tmp_path) == entries


def test_comments_and_line_ends_outlast_an_update(tmp_path):
    update_accepted(tmp_path, add=[entry(2), entry(3)])
    path = tmp_path / FILE_NAME
    text = path.read_text().replace("[[accepted]]", "# Ask the auditors.\n[[accepted]]", 1)
    path.write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())

    update_accepted(tmp_path, add=[entry(1)], remove=[entry(3).identity])

    assert read_accepted(tmp_path) == [entry(1), entry(2)]
    assert b'# Ask the auditors.\r\n[[accepted]]\r\nsubject = "shop:f2"' in path.read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD\n=======\n>>>>>>> main\n", "unresolved merge conflict"),
        ("[[accepted]]\nreason = ''", "empty or damaged at `accepted[0].reason`"),
        ("format = 3", "Upgrade mettle"),
        ("[[accepted]]\nsubject = 'a:b'", "missing required field `path`"),
    ],
)
def test_a_damaged_list_is_explained_and_kept(tmp_path, text, message):
    (tmp_path / FILE_NAME).write_text(text)

    with pytest.raises(UserError) as raised:
        update_accepted(tmp_path, add=[entry(1)])

    assert message in raised.value.problem + raised.value.remedy
    assert (tmp_path / FILE_NAME).read_text() == text


def test_the_first_format_is_still_read(voting):
    """Never regenerate this: its identity must match in every later release."""
    text = """
        format = 1

        [[accepted]]
        subject = "voting:can_vote"
        path = "voting.py"
        change = "`age >= 18` -> `age > 18`"
        reason = "by law"
        identity = "09c381b6-4b0a1b47"
    """

    assert voting.write({FILE_NAME: text}).mettle("show", voting.boundary, "--json").json["accepted"] == "by law"


def test_one_entry_covers_a_statement_or_an_operator_in_a_subject(voting):
    voting.mettle("accept", "voting.py:3", "--whole", "--reason", "by law")
    voting.mettle("accept", "voting:fee", "--operator", "force_condition", "--reason", "never late")
    voting.write({"voting.py": b"\xef\xbb\xbf# Moved.\r\n" + voting.before["voting.py"][3:]})

    result = voting.mettle("run", "--operator", "default", "--operator", "loosen_equality", "--json")

    changes = [one.change for one in read_accepted(voting.root)]
    assert changes == ["every edit of `return age >= 18`", "every edit by force_condition"]
    assert "format = 2" in (voting.root / FILE_NAME).read_text()
    findings = voting.mettle("session", "show", "--json").json["findings"]
    accepted = {(one["line"], one["accepted"]) for one in findings}
    assert accepted == {(4, "by law"), (7, "never late"), (8, None), (9, None)}
    assert result.json["stale"] == []
