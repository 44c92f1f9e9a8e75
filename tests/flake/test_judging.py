"""The documented rules of each status, on both sides of their limits. `histories.py` explains the letters."""

import msgspec
import pytest
from flake.histories import Story, commits

from testmettle.flake.status.rules import Judgement, Pair, Regression

LINUX, MAC = {"os": "linux"}, {"os": "mac"}


@pytest.mark.parametrize(
    ("letters", "status"),
    [
        ("PPPP", "stable"),
        ("SSS", "stable"),
        ("PRP", "flaky"),
        ("PAP", "flaky"),
        ("PFPFP", "flaky"),
        ("PFSPSFP", "flaky"),
        ("PFP", "stable"),
        ("PF", "broken"),
        ("PFS", "broken"),
        ("F", "broken"),
        ("PFF|P", "stable"),
        ("PF|F", "broken"),
        ("PF|S", "stable"),
    ],
)
def test_the_plain_cases(letters, status):
    assert commits(letters).status() == status


@pytest.mark.parametrize(
    ("letters", "status"),
    [
        pytest.param("PFPFFP", "stable", id="two commits are half a flip"),
        pytest.param("PFPFFPFFP", "flaky", id="and two halves are a whole"),
        pytest.param("PFPFFPFFFP", "stable", id="three commits are a quarter"),
        pytest.param("PFPFFPFFFPFFFP", "flaky", id="and two quarters are a half"),
        pytest.param("PFPXP", "stable", id="failing every retry is a half"),
        pytest.param("PFPXPXP", "flaky", id="two of those"),
        pytest.param("PFPXPXFP", "stable", id="in either commit of two"),
        pytest.param("FPFP", "stable", id="no pass before it is a half"),
        pytest.param("PFPF", "broken", id="no pass after it is a half"),
        pytest.param("FPFPF", "flaky", id="both of those"),
        pytest.param("P" + "FFFFP" * 16, "flaky", id="four commits are an eighth"),
        pytest.param("P" + "FFFFFP" * 40, "stable", id="five commits are nothing"),
    ],
)
def test_flips_must_weigh_two(letters, status):
    assert commits(letters).status() == status


def test_a_failure_that_a_rerun_repeats_is_half_a_flip():
    assert commits("PFPFP", "-F---").status() == "stable"
    assert commits("PFPFPFP", "-F-F---").status() == "flaky"


@pytest.mark.parametrize(
    ("letters", "status"),
    [
        ("PFPFP|PFP", "flaky"),
        ("PFPXP|PFP", "stable"),
        ("PFPFPXP|PXP", "flaky"),
        ("PFPFPFP|PFFFP", "stable"),
        ("PFPFPFP|P", "stable"),
        ("PRPRP|PFP", "flaky"),
        ("PRP|PFP", "stable"),
        ("PFPFPFPF|FP", "flaky"),
    ],
)
def test_old_evidence_counts_once_it_has_flipped_again(letters, status):
    assert commits(letters).status() == status


def test_a_flaky_test_has_only_its_recent_evidence_and_the_latest_three_proofs():
    pairs = tuple(Pair(f"c{number}", LINUX, f"r{number}", f"r{number}") for number in (7, 6, 5))

    assert commits(linux="RPFP|RRRRPFP").judgement() == Judgement("flaky", proofs=4, latest_proofs=pairs, flips=1)


def test_each_failure_at_a_commit_is_paired_with_its_latest_pass():
    pairs = (Pair("c0", {}, "r2", "r3"), Pair("c0", {}, "r0", "r3"))

    assert commits(*"FPXP").judgement() == Judgement("flaky", proofs=2, latest_proofs=pairs)


def test_proofs_of_both_kinds_and_of_several_commits_are_in_order_of_time():
    judgement = commits("FFR", "PP-").judgement()

    assert [pair.failed_run_id for pair in judgement.latest_proofs] == ["r4", "r2", "r0"]


def test_a_run_that_went_both_ways_is_one_proof_and_a_pass_for_other_runs():
    assert commits("A", "P").judgement().proofs == 1
    assert commits("F", "R").judgement().proofs == 2


@pytest.mark.parametrize(
    ("failing", "passing", "status"),
    [
        ({"commit": "c1"}, {"commit": "c1"}, "flaky"),
        ({"commit": "c1"}, {"commit": "c2"}, "stable"),
        ({}, {}, "stable"),
        ({"commit": "c1", "dirty": True}, {"commit": "c1"}, "stable"),
        ({"commit": "c1"}, {"commit": "c1", "dirty": True}, "stable"),
        ({"commit": "c1", "labels": LINUX}, {"commit": "c1", "labels": MAC}, "stable"),
    ],
)
def test_proof_needs_the_same_clean_commit_and_context_on_any_branch(failing, passing, status):
    assert Story().run("F", branch="topic", **failing).run("P", branch="topic", **passing).status() == status


@pytest.mark.parametrize(
    ("failing", "passing", "is_proof"),
    [
        ({"job": "unit"}, {"job": "unit"}, True),
        ({"job": "unit"}, {"job": "other"}, False),
        ({"job": "unit", "labels": LINUX}, {"job": "other", "labels": LINUX}, True),
        ({"execution": "1"}, {"execution": "2"}, True),
        ({"execution": "1"}, {"execution": "1"}, False),
        ({"execution": "1", "labels": LINUX}, {"execution": "1", "labels": LINUX}, False),
    ],
)
def test_jobs_that_may_differ_in_an_unknown_way_prove_only_that_a_label_is_missing(failing, passing, is_proof):
    pair = Pair("c1", failing.get("labels", {}), "r0", "r1")

    assert Story().run("F", "c1", **failing).run("P", "c1", **passing).judgement() == (
        Judgement("flaky", proofs=1, latest_proofs=(pair,)) if is_proof else Judgement("stable", missing_label=pair)
    )


def test_each_job_that_passed_when_run_again_is_a_proof():
    story = Story()
    for job, letter in zip("abab", "FFPP", strict=True):
        story.run(letter, "c1", job=job)

    assert story.judgement().proofs == 2


def test_running_a_matrix_again_proves_nothing_if_its_jobs_ever_disagreed():
    story = Story().run("F", "c1", execution="1").run("P", "c1", execution="1").run("P", "c1", execution="2")

    assert story.status() == "stable"


def test_a_commit_that_passed_twice_is_the_last_good_one():
    assert commits("PPF", "PPF").judgement().regressions == (Regression("c2", "c1", [{}], 2),)


def test_evidence_that_a_status_does_not_have_is_zero_and_left_out_of_a_bundle():
    judgement = commits("PFPFP").judgement()

    assert (judgement.passes_since, judgement.proofs) == (0, 0)
    assert msgspec.to_builtins(judgement) == {"status": "flaky", "flips": 2}


def test_the_missing_label_is_the_latest_disagreement_and_only_a_recent_one():
    story = Story()
    for commit in ("x", "y", "z"):
        for job, letter in zip("abcd", "FFFP", strict=True):
            story.run(letter, commit, job=job)

    assert story.judgement().missing_label == Pair("z", {}, "r10", "r11")
    assert story.commits("|P").judgement().missing_label is None


def test_where_unlabelled_jobs_disagree_flips_do_not_count():
    def muddled():
        return Story().run("F", "x", job="a").run("P", "x", job="b")

    assert muddled().commits("PFPFP").status() == "stable"
    assert muddled().commits(linux="PFPFP").status() == "flaky"


def test_a_commit_at_which_jobs_disagreed_is_not_the_last_good_one():
    story = commits("P").run("F", "x", job="a").run("P", "x", job="b").commits("FF")

    assert story.judgement().regressions == (Regression("c1", "c0", [{}], 2),)


@pytest.mark.parametrize(
    ("systems", "regressions"),
    [
        ({"linux": "PPFF", "mac": "PPPP"}, [("c2", "c1", [LINUX], 2)]),
        ({"linux": "PPFF", "mac": "PPFF"}, [("c2", "c1", [LINUX, MAC], 4)]),
        ({"linux": "FF"}, [("c0", None, [LINUX], 2)]),
        ({"linux": "P--F", "mac": "-PF-"}, [("c2", "c1", [MAC, LINUX], 2)]),
        ({"linux": "-P-F", "mac": "P-F-"}, [("c2", "c1", [MAC, LINUX], 2)]),
        ({"linux": "-FF", "mac": "PFF"}, [("c1", "c0", [MAC, LINUX], 4)]),
        ({"linux": "PFFF", "mac": "PPFF"}, [("c1", "c0", [LINUX], 3), ("c2", "c1", [MAC], 2)]),
        ({"linux": "PFP", "mac": "PFF"}, [("c1", "c0", [MAC], 2)]),
        ({"linux": "PFF", "mac": "PFP"}, [("c1", "c0", [LINUX], 2)]),
        ({"linux": "PFP", "mac": "P-F"}, [("c2", "c0", [MAC], 1)]),
        ({"linux": "PFP", "mac": "PF-"}, []),
        ({"linux": "PF-", "mac": "PFP"}, []),
    ],
)
def test_failures_that_one_commit_would_explain_are_one_regression(systems, regressions):
    assert commits(**systems).judgement().regressions == tuple(Regression(*one) for one in regressions)


def test_a_third_context_joins_a_spell_only_if_it_fits_both_the_others():
    def failing(**systems):
        return [[one["os"] for one in regression.contexts] for regression in commits(**systems).judgement().regressions]

    assert failing(a="PF--", b="PFF-", c="PFP-") == [["a", "b"]]
    assert failing(a="PF--", b="PFP-", c="PFF-") == [["c"]]
    assert failing(a="PFFF", b="PPFF", c="PPFF") == [["a"], ["b", "c"]]


def test_one_bad_commit_in_many_contexts_is_no_flakiness_but_lone_failures_in_each_are():
    assert commits(linux="PFPPP", mac="PFPPP").status() == "stable"
    assert commits(linux="PFPPP", mac="PPPFP").judgement() == Judgement("flaky", flips=2)


def test_an_old_commit_that_is_run_again_keeps_its_place():
    assert commits("PPFF").run("P", "c0").judgement().regressions == (Regression("c2", "c1", [{}], 2),)
    assert commits(linux="PP-", mac="PP-").run("F", "new", LINUX).run("P", "c1", LINUX).status() == "broken"
    assert commits(linux="PP").run("P", "c1", MAC).run("F", "c0", MAC).status() == "stable"


@pytest.mark.parametrize(
    ("letters", "status"),
    [
        ("PfPfPfP", "stable"),
        ("PrP", "stable"),
        ("PPfff", "stable"),
        ("PPffff", "broken"),
        ("PFPfP", "stable"),
        ("PFPrP", "stable"),
        ("PFPf", "stable"),
        ("PFp", "stable"),
    ],
)
def test_outages_prove_nothing_unless_they_last(letters, status):
    assert commits(letters).status() == status


def test_lasting_outages_are_no_flips():
    assert commits("PFPFFPFFFPFFFFP" + "FFFFP").status() == "flaky"
    assert commits("PFPFFPFFFPFFFFP" + "ffffP").status() == "stable"


def test_in_an_outage_a_pass_counts_and_a_failure_does_not():
    assert commits("F", "p").judgement().proofs == 1
    assert commits("F", "f", "P").judgement().proofs == 1


@pytest.mark.parametrize(
    ("before", "failures"),
    [("PRP", 5), ("R" + "P" * 50, 3), ("R" * 10, 4), ("A" * 10, 17), ("PFPFP", 7)],
)
def test_the_more_a_test_flakes_the_more_failures_it_takes_to_call_it_broken(before, failures):
    assert commits(before + "F" * (failures - 1)).status() == "flaky"
    assert commits(before + "F" * failures).status() == "broken"


def test_a_test_that_flaked_long_ago_is_broken_at_its_first_failure():
    assert commits("PRP|PF").status() == "broken"


@pytest.mark.parametrize(("before", "passes"), [("R", 95), ("PPPPPR", 140), ("RRPRR", 20), ("R" * 40, 10), ("R|", 10)])
def test_the_rarer_the_flake_the_more_passes_it_takes_to_call_it_fixed(before, passes):
    assert commits(before + "P" * (passes - 1)).status() == ("stable" if "|" in before else "flaky")
    fixed = commits(before + "P" * passes).judgement()
    assert (fixed.status, fixed.was, fixed.passes_since, fixed.proofs) == ("fixed", "flaky", passes, before.count("R"))


def test_a_test_that_only_flipped_is_fixed_too():
    assert commits("PFPF|" + "P" * 10).judgement() == Judgement("fixed", "flaky", 10, flips=2)


def test_only_passes_where_it_flaked_count_and_a_failure_of_another_cause_does_not_undo_them():
    assert commits(linux="R|" + "P" * 9, mac="P|" + "P" * 9).status() == "stable"
    assert commits("R|" + "P" * 10).run("F", "x", branch="topic").judgement().passes_since == 10


def test_a_regression_is_fixed_after_ten_passes():
    regression = Regression("c4", "c3", [{}], 3)

    assert commits("PFFPFFF" + "P" * 9).status() == "stable"
    assert commits("PFFPFFF" + "P" * 10).judgement() == Judgement("fixed", "broken", 10, regressions=(regression,))


@pytest.mark.parametrize(
    ("story", "status"),
    [
        pytest.param(commits("PF" + "P" * 10), "stable", id="one failure may have been anything"),
        pytest.param(commits("PFF" + "P" * 10), "fixed", id="two may not"),
        pytest.param(commits("PFFPPF" + "P" * 9), "stable", id="passes count from the last failure"),
        pytest.param(commits(linux="PFF" + "P" * 9, mac="P" * 12), "stable", id="and only where it failed"),
        pytest.param(commits("PFF" + "P" * 9).run("P", "x", branch="topic"), "stable", id="and on the main branch"),
        pytest.param(commits("FP").commits("P" * 8).run("F", "c0").run("P"), "stable", id="even after the first"),
        pytest.param(commits(linux="PFFF" + "P" * 4, mac="PFF" + "P" * 5), "stable", id="nor at a failing commit"),
        pytest.param(commits("PFF" + "P" * 9 + "f"), "stable", id="an outage is no pass"),
        pytest.param(commits(linux="PFF" + "P" * 5, mac="PFF" + "P" * 5), "fixed", id="contexts add up"),
    ],
)
def test_which_passes_repair_a_regression(story, status):
    assert story.status() == status


@pytest.mark.parametrize(
    ("letters", "later", "status"), [("F", 2, "broken"), ("F", 3, "stable"), ("FFFF", 2, "broken"), ("PF", 5, "stable")]
)
def test_a_test_is_no_longer_broken_after_three_commits_whose_runs_lack_it(letters, later, status):
    story = commits(letters).run("F", "x", branch="topic")
    for number in range(later):
        story.run({"other": "P"}, f"later{number}")

    assert story.status() == status


def test_one_burst_after_a_long_quiet_is_not_soon_called_fixed():
    assert commits("P" * 30 + "RRPRR" + "P" * 100).status() == "flaky"
    assert commits("P" * 30 + "RRPRR|" + "P" * 10).status() == "fixed"
