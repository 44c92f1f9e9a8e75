"""The report, `mettle show` and `mettle apply`."""

import os
import re
import subprocess

from harness import METTLE, clean_environment, not_on_windows


def test_the_report_has_a_finding_for_each_line_and_each_unreached_block(first_run):
    _, result = first_run

    headings = re.findall(r"^(\S+)  (survived|unreached)  ", result.stdout, re.MULTILINE)

    assert headings == [("voting.py:3", "survived"), ("voting.py:6", "survived"), ("voting.py:7-8", "unreached")]
    assert "+    return age > 18\n  Check the outcome when `age` equals 18.\n  also " in result.stdout
    assert result.exit_code == 1


def test_show_gives_the_diff_the_tests_and_what_they_lack(voting):
    shown = voting.mettle("show", voting.boundary[:5].upper()).stdout

    assert "  2 | def can_vote(age):\n- 3 |     return age >= 18\n+   |     return age > 18\n" in shown
    assert "Check the outcome when `age` equals 18" in shown
    assert "Inputs seen: `can_vote(age=30)`, `can_vote(age=3)`." in shown
    assert re.findall(r"::(test_\w+)\n", shown) == ["test_adult", "test_child"]


def test_a_place_shows_its_most_telling_survivor_from_any_folder(voting):
    shown = voting.mettle("show", "voting.py:3", "--json", cwd="tests").json

    assert (shown["id"], shown["operator"]) == (voting.boundary, "shift_boundary")


def test_an_unknown_id_is_refused(voting):
    result = voting.mettle("show", "0123abcd")

    assert result.exit_code == 2
    assert "No session has a mutation with the id `0123abcd`" in result.stderr


def test_apply_changes_only_the_edit_and_revert_restores_every_byte(voting):
    voting.mettle("apply", voting.boundary)

    assert (voting.root / "voting.py").read_bytes() == voting.before["voting.py"].replace(b">=", b">")
    assert "applied to voting.py already" in voting.mettle("apply", voting.nineteen).stderr
    assert voting.mettle("apply", "--revert").exit_code == 0
    assert voting.changed_files() == []


def test_apply_refuses_a_file_that_changed_anywhere(voting):
    voting.write({"voting.py": voting.before["voting.py"] + b"LATER = 1\r\n"})

    result = voting.mettle("apply", voting.boundary)

    assert (result.exit_code, voting.changed_files()) == (2, [])
    assert "has changed since the mutation was made" in result.stderr


def test_revert_loses_no_edit_that_was_made_meanwhile(voting):
    voting.mettle("apply", voting.boundary)
    voting.write({"voting.py": (voting.root / "voting.py").read_bytes() + b"LATER = 1\r\n"})

    result = voting.mettle("apply", "--revert")

    assert (result.exit_code, voting.changed_files()) == (2, [])
    assert "has changed since the mutation" in result.stderr


def test_a_newer_record_of_an_applied_mutation_is_refused_by_its_format(voting):
    voting.write({".mettle/applied/later.json": '{"format": 2, "edits": []}'})

    result = voting.mettle("apply", "--revert")

    assert result.exit_code == 2
    assert "later.json has format 2, and this mettle reads 1" in result.stderr
    assert (voting.root / ".mettle/applied/later.json").read_text() == '{"format": 2, "edits": []}'


@not_on_windows("has no pseudo-terminals")
def test_a_quiet_run_draws_no_bar_and_a_reason_stays_on_its_line(voting):
    voting.mettle("accept", voting.boundary, "--reason", "one\ntwo")
    screen, terminal = os.openpty()
    command, environment = [METTLE, "run", "--quiet", voting.boundary], clean_environment(TERM="xterm")

    done = subprocess.run(command, cwd=voting.root, env=environment, stdout=subprocess.PIPE, stderr=terminal, text=True)

    os.write(terminal, b"end")
    assert os.read(screen, 1000) == b"end"
    assert f"{voting.boundary}  accepted: one\\ntwo\n" in done.stdout
    os.close(terminal)
    os.close(screen)
