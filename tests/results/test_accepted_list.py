import pytest

from testmettle.model.errors import UserError
from testmettle.results.accepted import HEADING, Acceptance, read_accepted, update_accepted


def entry(number, reason="fine", path="a.py"):
    return Acceptance(subject=f"a:f{number}", path=path, reason=reason, identity=f"{number:08}-00000000")


def table(number):
    fields = f'subject = "a:f{number}"\npath = "a.py"\nchange = ""\nreason = "fine"\nidentity = "{number:08}-00000000"'
    return f"[[accepted]]\n{fields}\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mettle-accepted.toml"


def test_nothing_to_do_makes_no_file(path):
    update_accepted(path.parent)

    assert (read_accepted(path.parent), path.exists()) == ([], False)


def test_a_new_list_says_what_it_is(path):
    update_accepted(path.parent, [entry(2), entry(1)])

    assert path.read_text() == f"{HEADING}\n{table(1)}\n{table(2)}"
    assert HEADING.endswith("\nformat = 1\n")


def test_entries_are_replaced_removed_and_kept_in_order(path):
    update_accepted(path.parent, [entry(1, path="b.py"), entry(2), entry(3)])
    update_accepted(path.parent, [entry(2, 'é "\x7f\n\udce9')])
    update_accepted(path.parent, remove=[entry(3).identity])

    assert read_accepted(path.parent) == [entry(2, 'é "\x7f\n?'), entry(1, path="b.py")]
    assert "é" in path.read_text("utf-8")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("header", ["[[accepted]]", "  [[ accepted ]]  # Spaced."])
def test_a_comment_stays_with_its_entry(path, header, line_end):
    second = "# Ask\n  # Ann.\n" + table(2).replace("[[accepted]]", header)
    path.write_bytes(f"\ufeff# Ours.\n\n# Goes.\n{table(3)}{second}".replace("\n", line_end).encode())

    update_accepted(path.parent, [entry(1)], [entry(3).identity])

    assert path.read_bytes().decode() == f"# Ours.\n\n{table(1)}\n{second}".replace("\n", line_end)


def test_a_list_without_a_heading_gets_one(path):
    path.write_text(f"# Why.\n{table(1)}")

    update_accepted(path.parent, [entry(2)])

    assert path.read_text() == f"{HEADING}\n# Why.\n{table(1)}\n{table(2)}"


@pytest.mark.parametrize(
    "text",
    [
        "accepted = []",
        'accepted = [{subject = "a:f3", path = "a.py", reason = "fine", identity = "00000003-00000000"}]',
        table(3).replace("accepted", '"accepted"'),
        table(3).replace('"fine"', '"""\n[[accepted]]\n"""'),
        table(3).replace('"fine"', '"""\n[[accepted]]\n"""') + table(1).replace("accepted", '"accepted"'),
    ],
)
def test_any_layout_that_toml_allows_can_be_added_to(path, text):
    path.write_text(text)
    before = read_accepted(path.parent)

    update_accepted(path.parent, [entry(2)])

    assert read_accepted(path.parent) == sorted([*before, entry(2)], key=lambda one: one.subject)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# Ours.\n<<<<<<< HEAD\n", r"toml: it holds an unresolved merge conflict\. Correct it\."),
        (table(1).replace("fine", " "), r"toml: a value is empty or damaged at `accepted\[0\]\.reason`"),
        (table(1).replace("-0", "0"), r"damaged at `accepted\[0\]\.identity`"),
        (table(1) + "reasons = 1", "unknown field `reasons`"),
        ("[[acepted]]", "unknown field `acepted`"),
        ("format = '2'", "Expected `int`"),
        ("format = 3\nnew = 1", r"toml has format 3, and this mettle reads format 2\. Upgrade mettle\."),
        ("\nreason", "line 2|end of document"),
        pytest.param("a = " + "[" * 2000, "Cannot read", id="deep"),
        (table(1).encode("utf-16"), r"Cannot read .*toml: .* saved as UTF-8"),
    ],
)
def test_a_list_that_cannot_be_read_is_explained_and_left_untouched(path, content, message):
    path.write_bytes(raw := content if isinstance(content, bytes) else content.encode())

    with pytest.raises(UserError, match=message):
        update_accepted(path.parent, [entry(2)])
    assert path.read_bytes() == raw


def test_a_folder_in_its_place_is_explained(path):
    path.mkdir()

    with pytest.raises(UserError, match="Make it a readable file"):
        read_accepted(path.parent)
