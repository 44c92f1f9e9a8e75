"""What is open across partial runs, and how a partial score is labelled."""

import re

import pytest
from results.support import edit, run, subject

from testmettle.report.mutation.sessions import TOP_FINDINGS, findings

ON_THE_LIMIT = "from voting import can_vote\ndef test_limit():\n    assert can_vote(18)\n"


def test_a_retry_is_labelled_and_the_standing_view_has_the_rest(voting):
    before = voting.mettle("session", "show", "--json").json
    moved = b"\xef\xbb\xbfimport os\r\n" + voting.before["voting.py"][3:]
    voting.write({"tests/test_added.py": ON_THE_LIMIT, "voting.py": moved})

    retried = voting.mettle("run", voting.boundary)

    left = len(before["findings"]) - 1
    assert "Score: 100.0% (1 caught of 1), partial: 1 retried mutation" in retried.stdout
    assert f"With the earlier runs: {left} open" in voting.mettle("session", "show").stdout
    standing = voting.mettle("session", "show", "--standing", "--json").json
    assert (standing["partial"], standing["mutations"]) == (None, before["mutations"])
    assert {one["id"] for one in standing["findings"]} == {one["id"] for one in before["findings"]} - {voting.boundary}
    lines = voting.mettle("report", "--format", "editor").stdout.splitlines()
    assert f"voting.py:4:19: survived {voting.nineteen}: `18` changed to `19`. Check the outcome" in "".join(lines)
    assert all(re.match(r"voting\.py:\d+:\d+: ", line) for line in lines)

    again = voting.mettle("run", "--open", "--json").json

    assert (again["mutations"], again["caught"], again["partial"]) == (left, 1, f"{left} retried mutations")
    assert voting.mettle("report", "--format", "mutant").json["session_id"] == again["session_id"]


def test_an_edited_subject_is_not_counted_twice(voting):
    before = voting.mettle("session", "show", "--json").json
    voting.write({"voting.py": voting.before["voting.py"].replace(b"days + 2", b"days + 3")})

    narrowed = voting.mettle("run", "voting:fee", "--operator", "increment_number", "--json").json

    standing = voting.mettle("session", "show", "--standing", "--json").json
    assert narrowed["partial"] == "only voting:fee; only `increment_number`"
    assert [one["operator"] for one in standing["findings"] if one["line"] == 7] == ["increment_number"]
    others = [
        sorted((one["line"], one["operator"]) for one in data["findings"] if one["line"] != 7)
        for data in (before, standing)
    ]
    assert others[0] == others[1]


@pytest.mark.parametrize(
    ("facts", "label"),
    [
        ({}, None),
        ({"since": {"changed": 3, "guarded": 0}}, "2 changed lines"),
        ({"shard": {"number": 1, "of": 4}}, "shard 1 of 4"),
        ({"narrowed": {"operators": ["all"]}}, None),
        (
            {"narrowed": {"operators": ["-remove_call"], "functions_only": True}},
            "without `remove_call`; only functions",
        ),
    ],
)
def test_a_partial_score_says_what_it_is_limited_to(facts, label):
    two_lines = subject("def f():\n    a(b)\n    c()")

    assert run({edit(two_lines, name, "z"): "killed" for name in "abc"}, facts=facts).partial == label


def test_only_the_top_findings_are_shown_by_default():
    review = run({edit(subject(f"A{n} = 0", f"A{n}", n), " 0", " 1"): "survived" for n in range(1, TOP_FINDINGS + 3)})

    top, everything = ([text for text, _ in findings(review, shows_all=shows_all)] for shows_all in (False, True))

    assert [sum("  survived  " in text for text in lines) for lines in (top, everything)] == [10, 12]
    assert f"2 more findings: `mettle session show --all --session-id {review.session_id}`" in top
