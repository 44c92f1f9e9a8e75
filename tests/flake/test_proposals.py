"""`flake quarantine propose`, and entries that match by glob."""

import re
from datetime import date

import pytest
from flake.support import junit
from flake.test_digest import play
from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.flake.quarantine.entries import Entry
from testmettle.flake.quarantine.patterns import pattern_of
from testmettle.project.root import QUARANTINE_NAME as NAME


def entries(*tests):
    return "".join(f'# About {test}.\n[[quarantine]]\ntest = "s::c::{test}"\nexpires = 2999-01-01\n' for test in tests)


def test_proven_flakes_are_added_and_fixed_or_gone_tests_removed(flake):
    flake.run({"gone": "R", "left": "R"}, "first")
    play(
        flake,
        proven="PPPPPPPPPPPRPP",
        kept="PPPPPPPPPPRPPP",
        flips="PFPPPFPPPPFPPP",
        broken="PRPPPPPFFFFFFF",
        fixed="PFFPPPPPPPPPPP",
    )
    flake.run({"unmerged": "R"}, "b1", branch="topic")
    flake.write("CODEOWNERS", "c.py @pay\n")
    flake.write("c.py", "")
    flake.write(NAME, before := entries("kept", "fixed", "gone"))

    dry = flake("quarantine", "propose", "--dry-run", "--json").json
    assert (flake.project.root / NAME).read_text() == before
    done = flake("quarantine", "propose", "--json").json

    assert dry == done
    assert [(one["test_id"], one["owner"], one["pattern"]) for one in done["add"]] == [("s::c::proven", "@pay", "boom")]
    assert [(one["test_id"], one["status"]) for one in done["remove"]] == [
        ("s::c::fixed", "fixed"),
        ("s::c::gone", "gone"),
    ]
    assert done["unproven"] == ["s::c::flips"]
    assert [one["test_id"] for one in flake("quarantine", "list", "--json").json] == ["s::c::kept", "s::c::proven"]
    assert "# About kept." in (flake.project.root / NAME).read_text()
    assert "nothing to propose" in flake("quarantine", "propose").stdout


def test_a_real_failure_on_a_branch_is_no_part_of_the_pattern(flake):
    flake.commits("PRP")
    flake.run({"t": '<failure message="wrong total"/>'}, "b1", branch="topic")

    flake("quarantine", "propose")

    assert "not the known failure" in flake("gate", "report.xml", "--exit-code", 1, exit_code=1).stdout


@pytest.mark.parametrize(
    ("seen", "same", "other"),
    [
        (["assert 503 == 200\n +  where 503 = get()"], "assert 503 == 200", "assert 404 == 200"),
        (["timed out after 30 s on port 50123"], "timed out after 31 s on port 41000", "refused on port 50123"),
        (["got 3 rows", "got 4 rows"], "got 12 rows", "got no answer"),
        (
            ["toBe\n\nExpected: 2\nReceived: 1\nmore"],
            "toBe\n\nExpected: 2\nReceived: 1",
            "toBe\n\nExpected: 2\nReceived: 10",
        ),
    ],
)
def test_a_pattern_allows_for_what_varies_and_no_more(seen, same, other):
    assert [bool(re.search(pattern_of(seen), one)) for one in (same, other)] == [True, False]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab 01.x\n\t([\\+#é-", max_size=12), max_size=4))
def test_a_pattern_matches_the_messages_that_it_was_made_from(messages):
    if pattern := pattern_of(messages):
        assert all(re.search(pattern, one) for one in messages if one.partition("\n + ")[0].strip())


@pytest.mark.parametrize(
    ("glob", "named"),
    [
        ("pytest::tests.e2e.*", "ab"),
        ("tests/e2e/*", "ab"),
        ("tests/e2e/test_pay.py", "ab"),
        ("tests/e2e/test_pay.py::TestCard::*", "b"),
        ("tests/*.py::test_?[1]", "ac"),
        ("*[1]", "ac"),
        ("test_a*", ""),
    ],
)
def test_a_glob_matches_whole_ids_or_node_ids(glob, named):
    nodes = {
        "a": "tests/e2e/test_pay.py::test_a[1]",
        "b": "tests/e2e/test_pay.py::TestCard::test_b",
        "c": "tests/test_e2e.py::test_c[1]",
    }
    entry = Entry(glob, "", "", date.max, is_glob=True)

    assert "".join(letter for letter, node in nodes.items() if entry.names_node(node)) == named


def test_a_glob_is_added_applied_and_removed_and_a_star_in_a_test_is_only_a_star(flake):
    flake.run({"pay_a": "R", "pay_b": "P"})
    report = flake.write("new.xml", junit({"pay_a": "F", "pay_b": "F"}))
    flake.write(NAME, entries("pay_*"))
    flake("gate", report, "--exit-code", 1, exit_code=1)

    added = flake("quarantine", "add", "--glob", "s::*::pay_*", "--reason", "slow", "--owner", "me")

    assert "It matches 2 tests" in added.stderr
    assert 'glob = "s::*::pay_*"' in (flake.project.root / NAME).read_text()
    flake("gate", report, "--exit-code", 1)
    flake("quarantine", "remove", "s::*::pay_*")
    flake("gate", report, "--exit-code", 1, exit_code=1)
