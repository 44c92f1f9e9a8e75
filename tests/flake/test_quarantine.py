from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.flake.quarantine.edits import edited
from testmettle.flake.quarantine.entries import Entry, today
from testmettle.flake.quarantine.file import parse_entries
from testmettle.model.test_ids import spelled_out
from testmettle.project.root import QUARANTINE_NAME as NAME

ENTRY = '[[quarantine]]\ntest = "s::c::t"\nreason = "a race"\nowner = "web"\nexpires = 2999-01-02\n'


def add(flake, test, *flags, **options):
    return flake("quarantine", "add", test, "--reason", "a race", "--no-cost", *flags, **options)


def entries(flake):
    return flake("quarantine", "list", "--json").json


def test_an_entry_is_added_listed_and_removed(flake):
    flake.run({"t": "R"}, "c0")

    add(flake, "t", "--owner", "web", "--expires", "14d", "--context", "os=linux", "--pattern", "bo+m")

    expires = (today() + timedelta(14)).isoformat()
    assert entries(flake) == [
        {"test_id": "s::c::t", "reason": "a race", "owner": "web", "expires": expires, "stage": "active"}
        | {"context": {"os": "linux"}, "pattern": "bo+m", "even_if_broken": False, "glob": False, "status": "flaky"}
    ]
    assert f"Quarantine: until {expires}, only with os=linux, owner web." in flake("list").stdout
    flake("quarantine", "remove", "t")
    assert entries(flake) == []
    assert "not in quarantine" in flake("quarantine", "remove", "t", exit_code=2).stderr


def test_removing_in_one_context_keeps_the_entry_of_another(flake):
    flake.run({"t": "R"}, "c0")
    for system in ("linux", "macos"):
        add(flake, "t", "--owner", "web", "--context", f"os={system}")

    flake("quarantine", "remove", "t", "--context", "os=linux")

    assert [entry["context"] for entry in entries(flake)] == [{"os": "macos"}]


def test_a_renewal_keeps_comments_line_ends_the_owner_and_the_pattern(flake):
    written = f'# Ask before adding.\n\n# See the ticket.\n{ENTRY}pattern = "boom"\n\n{ENTRY.replace("::t", "::u")}'
    flake.write(NAME, written.replace("\n", "\r\n"))

    assert "Renewed" in add(flake, "s::c::t", "--expires", "2999-03-04").stdout

    text = (flake.project.root / NAME).read_bytes().decode()
    assert "# Ask before adding.\r\n" in text
    assert "# See the ticket.\r\n" in text
    assert text.count("\n") == text.count("\r\n")
    kept = [(one["test_id"], one["owner"], one["expires"], one["pattern"]) for one in entries(flake)]
    assert kept == [("s::c::t", "web", "2999-03-04", "boom"), ("s::c::u", "web", "2999-01-02", None)]


def test_adding_leaves_the_text_of_other_entries_as_it_is(flake):
    written = "format = 1\n\n" + ENTRY.replace('"a race"', '"""See\n[[the wiki]]"""')
    flake.write(NAME, written)

    add(flake, "s::c::u", "--owner", "web", "--expires", "2999-01-02")

    assert (flake.project.root / NAME).read_text() == f"{written}\n{ENTRY.replace('::t', '::u')}"


words = st.text(min_size=1, max_size=12).map(spelled_out).map(str.strip).filter(bool)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.builds(Entry, words, words, words, st.dates(), st.dictionaries(words, words, max_size=2)))
def test_any_entry_reads_as_it_was_written(tmp_path_factory, entry):
    path = tmp_path_factory.getbasetemp() / "no-quarantine"

    assert parse_entries(edited(path, lambda _: False, [entry]), path) == [entry]


@pytest.mark.parametrize(
    "saved",
    [
        ENTRY.replace("\n", "\r\n").encode("utf-8-sig"),
        ENTRY.replace("2999-01-02", '"2999/1/2"'),
        ENTRY.replace("2999-01-02", "2999-01-02T10:00:00Z"),
        ENTRY.replace("test =", "Test ="),
        f'{ENTRY}context = {{}}\npattern = ""',
    ],
)
def test_a_file_as_people_save_it_reads_and_edits_like_a_clean_one(flake, saved):
    flake.write(NAME, ENTRY)
    clean = entries(flake)
    flake.write(NAME, saved)

    assert entries(flake) == clean
    add(flake, "s::c::u")
    flake("quarantine", "remove", "u")
    assert entries(flake) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[quarantine", "not valid TOML"),
        (ENTRY.replace("expires", "expiry"), "unknown key `expiry`, perhaps for `expires`"),
        (ENTRY.replace("2999-01-02", '"01/02/2999"'), "not a date written as YYYY-MM-DD"),
        (ENTRY.replace("expires = 2999-01-02", ""), "has no `expires`"),
        (f'{ENTRY}pattern = "("', "not a regular expression"),
        (f'{ENTRY}pattern = "(?u)(?a)"', "not a regular expression"),
        (f'{ENTRY}context = "linux"', "not labels"),
        (ENTRY.replace("[[quarantine]]", "[quarantine]"), "does not start with [[quarantine]]"),
        (f"format = 2\n{ENTRY}", "Upgrade testmettle"),
    ],
)
def test_a_bad_file_is_refused_and_left_as_it_is(flake, text, cause):
    flake.write(NAME, text)

    assert cause in add(flake, "s::c::u", exit_code=2).stderr
    assert (flake.project.root / NAME).read_text() == text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tests/test_a.py::test_totl"], "Did you mean tests/test_a.py::test_total?"),
        (["nothing"], "has no test `nothing`"),
        (["s::c::t", "--expires", "soon"], "neither a date"),
        (["s::c::t", "--pattern", "("], "not a regular expression"),
        (["s::c::t", "--reason", " "], "empty"),
    ],
)
def test_bad_arguments_write_nothing(flake, arguments, cause):
    flake.write("tests/test_a.py", "def test_total(): pass")

    assert cause in add(flake, *arguments, exit_code=2).stderr
    assert not (flake.project.root / NAME).exists()


def test_the_list_points_out_tests_that_are_gone_or_broken(flake):
    flake.write("tests/test_a.py", "def test_old(): pass\ndef test_kept(): pass")
    flake.run({"t": "P", "dropped": "R"}, "first")
    for test in ("t", "dropped", "tests/test_a.py::test_old", "tests/test_a.py::test_kept"):
        add(flake, test)
    flake.write("tests/test_a.py", "def test_kept(): pass")
    flake.commits("PPPFFFF")

    assert [one["status"] for one in entries(flake)] == ["broken", "gone", "gone", "unknown"]
    assert flake("quarantine", "list").stdout.count("Its test is gone, so the entry can be removed.") == 2


def test_the_markdown_list_keeps_names_as_text_and_fits_a_comment(flake):
    flake.run({"a|b <img> `c`": "R"}, "c0")
    add(flake, "<img>", "--owner", "@web")

    row = flake("list", "--format", "markdown").stdout.splitlines()[-1]
    flake.run({f"test_{number}_{'x' * 500}": "P" for number in range(150)}, "c1")
    printed = flake("list", "--all", "--format", "markdown").stdout

    assert row.startswith("| flaky | `` s::c::a\\|b <img> `c` `` |")
    assert "failed in 1 of 1 recent run" in row
    assert "owner @&#8203;web" in row
    assert len(printed) < 65_536
    assert "There is no room for" in printed
