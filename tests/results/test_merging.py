from dataclasses import replace

import pytest
from results.support import TESTS, edit, exported, neutral, result, run, subject, without_journal

from testmettle.model.errors import UserError
from testmettle.model.trials import Trial
from testmettle.project.settings import Criteria
from testmettle.results.ids import new_session_id
from testmettle.results.merge.checks import require_mergeable
from testmettle.results.merge.merger import Merger, Part
from testmettle.results.review import Review
from testmettle.results.sampling import Sample

F = subject("def f():\n    use(1, 2, 3, 4)")
A, B, C, D = (edit(F, str(number), "0") for number in range(1, 5))
ID = new_session_id()


def part(outcomes, shard=None, *, name="one.json", split="s", journal=True, facts=None, **more):
    if shard:
        facts = {**(facts or {}), "shard": {"number": shard[0], "of": shard[1], "split": split}}
    review = run(outcomes, facts=facts, **more)
    return Part(name, (review if journal else without_journal(review)).entries)


def merged(*parts):
    return Review(Merger(parts).entries(ID, 7))


def test_shards_make_the_session_of_one_run():
    early, other = edit(subject("E = 1", line=9), "1", "0"), edit(subject("G = 1", line=50, path="a.py"), "1", "0")
    first = part({C: "killed", A: "survived", other: "unreached"}, (1, 2), runtime=9.0)
    second = part({B: "timed_out", early: "killed"}, (2, 2), runtime=4.0, language="newer")
    whole = exported(run({other: "unreached", early: "killed", A: "survived", B: "timed_out", C: "killed"}))

    session = exported(merged(second, first))

    assert session.subject_results == whole.subject_results
    assert (session.session_id, session.pid, session.ruby_version) == (ID, 7, "newer")
    assert (session.runtime, session.killtime) == (9, 8)


def test_the_order_is_kept_where_it_is_known_or_cannot_be():
    alone = part({A: "survived", B: "killed"}, journal=False)
    alone.entries.results = dict(reversed(alone.entries.results.items()))
    ruby = [part({one: end}, tool="0.16", journal=False) for one, end in [(B, "killed"), (A, "survived")]]

    for review in (merged(alone), merged(*ruby)):
        assert [one.verdict for one in review.mutants] == ["killed", "survived"]


@pytest.mark.parametrize(
    ("older", "newer", "stands"),
    [("killed", "survived", "survived"), ("killed", "inconclusive", "killed"), ("inconclusive", "crashed", "crashed")],
)
def test_the_newer_verdict_stands_unless_it_is_inconclusive(older, newer, stands):
    parts = [part({A: older}), part({A: newer})]

    assert [one.verdict for one in merged(*reversed(parts)).mutants] == [stands]


@pytest.mark.parametrize("controls", [("killed", "survived"), ("survived", "killed"), ("survived", "inconclusive")])
def test_a_failed_control_always_stands(controls):
    assert merged(*(part({A: "killed"}, controls=[neutral(F, one)]) for one in controls)).tally.failed_controls == 1


@pytest.mark.parametrize(
    ("parts", "left"),
    [
        pytest.param([({A: "killed", B: None}, (1, 2), None), ({C: None, D: None}, (2, 2), None)], 3, id="shards"),
        pytest.param([({A: "killed", B: None}, None, None), ({C: "killed"}, None, None)], 1, id="other work"),
        pytest.param([({A: None, B: None}, (1, 2), None), ({A: "killed", B: None}, (1, 2), None)], 1, id="a retry"),
        pytest.param([({A: "killed", B: None}, None, None), ({A: "killed", B: "killed"}, None, None)], 0, id="overlap"),
        pytest.param([({A: "killed", B: None}, None, None), ({A: "killed"}, None, None)], 1, id="a smaller retry"),
        pytest.param([({A: "killed"}, (1, 1), None), ({B: "killed"}, (1, 1), None)], 0, id="more than was planned"),
        pytest.param([({A: None}, (1, 2), []), ({B: None}, (2, 2), [])], 3, id="one control is owed"),
        pytest.param([({A: None}, (1, 2), []), ({B: "killed"}, (2, 2), None)], 1, id="another ran the control"),
    ],
)
def test_what_is_untried_is_counted_once(parts, left):
    review = merged(*(part(outcomes, shard, controls=controls) for outcomes, shard, controls in parts))
    [done] = exported(review).subject_results

    assert (review.untried, done.amount_mutations) == (left, len(done.coverage_results) + left)


def test_tests_are_numbered_anew():
    trial = Trial("warm", failed=("new",), killer=0, tolerated=(1, 5))
    first = part({A: "survived"}, reach=[1])
    second = part({B: result(B, "killed", trial=trial, killers=(0, 1))}, tests=["new", TESTS[0]], reach=[1])
    third = part({C: "killed"}, journal=False, tests=["a stranger", TESTS[1]])

    review = merged(first, second, third)

    results, details = review.entries.results, review.entries.details
    assert review.entries.tests == [*TESTS, "new"]
    assert review.subjects[0].tests == [*TESTS, "new", "a stranger"]
    assert (results[A.identification], details[A.identification].reached_by) == (result(A, "survived"), (1,))
    moved = replace(trial, killer=3, tolerated=(0,))
    assert results[B.identification] == result(B, "killed", trial=moved, killers=(3, 0))
    assert details[B.identification].reached_by == (0,)


def test_what_a_journal_does_not_know_stays_unknown():
    entries = merged(part({A: "unreached"})).entries

    assert list(entries.results.values()) == [neutral(F), result(A, "unreached")]
    assert [details.reached_by for details in entries.details.values()] == [None]


def test_a_catch_counts_only_if_it_does_in_every_part():
    strict, lenient = part({A: "timed_out"}, criteria=Criteria(timeout=False)), part({B: "timed_out", C: "crashed"})

    assert [one.verdict for one in merged(strict, lenient).mutants] == ["survived", "survived", "crashed"]


def test_only_facts_that_all_share_are_kept():
    parts = [part({}, (1, 1), facts={"matrix": True, "hash_seed": seed}) for seed in (1, 1, 2)]

    assert merged(*parts, part({}, journal=False)).facts == {"matrix": True}
    assert merged(part({}, journal=False)).facts == {}


def test_samples_are_kept_only_if_they_account_for_all_that_is_untried():
    def sampled(outcomes, shard):
        made = part(outcomes, shard)
        made.entries.samples = [Sample((str(shard),), 1)]
        return made

    one, two, finished = sampled({A: None}, (1, 3)), sampled({B: None}, (2, 3)), part({C: "killed"}, (3, 3))

    assert merged(one, two, finished).entries.samples == one.entries.samples + two.entries.samples
    assert merged(one, part({B: None}, (2, 3))).entries.samples == []
    assert merged(one, part({B: None}, journal=False)).entries.samples == []
    assert merged(one, sampled({A: None}, (1, 3))).entries.samples == []


@pytest.mark.parametrize("shard", [(0, 2), (3, 2), (1, 10**6), ("1", 2)])
def test_a_shard_that_cannot_be_is_none(shard):
    assert part({}, shard).shard is None


def holding(source, line=10, name="f", **more):
    return part({edit(subject(source, name, line), "1", "2"): "killed"}, **more)


FUNCTION, METHOD = "def f():\n    return 1", "    @cache\n    async def f(self): 1"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        pytest.param((FUNCTION,), (FUNCTION + "0",), id="edited"),
        pytest.param((FUNCTION,), (FUNCTION + "\n    more()",), id="longer"),
        pytest.param((FUNCTION,), ("G = 1", 11, "G"), id="another subject on its line"),
        pytest.param((FUNCTION,), (FUNCTION, 20), id="moved"),
        pytest.param((METHOD, 10, "A.f"), (METHOD, 20, "A.f"), id="a method moved"),
        pytest.param(("\tdef f(): 1", 10, "A.f"), ("\tdef f(): 1", 20, "A.f"), id="with tabs"),
    ],
)
def test_sessions_of_different_source_are_refused(one, other):
    parts = [holding(*one), replace(holding(*other), name="two.json")]

    with pytest.raises(UserError, match=r"\(shop.py\) has different source in one.json and two.json. Run every shard"):
        require_mergeable(parts)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        pytest.param((FUNCTION,), (FUNCTION,), id="the same"),
        pytest.param(("G = 1", 10, "G"), ("G = 1", 20, "G"), id="statements"),
        pytest.param((METHOD, 10, "A.f"), (METHOD.replace("cache", "f.setter"), 20, "A.f"), id="other decorators"),
        pytest.param(("    def f(): 1",), ("    def f(): 1", 20), id="under an if"),
        pytest.param(("     def f(): 1", 10, "A.f"), ("     def f(): 1", 20, "A.f"), id="under an if in a class"),
    ],
)
def test_namesakes_are_merged(one, other):
    assert require_mergeable([holding(*one), holding(*other)]) is None


def test_shards_of_one_split_are_known_to_share_their_source():
    first = holding(FUNCTION, shard=(1, 2))

    assert require_mergeable([first, holding(FUNCTION, 20, shard=(2, 2))]) is None
    with pytest.raises(UserError, match="different source"):
        require_mergeable([first, holding(FUNCTION, 20, shard=(2, 2), split="other")])


def test_ruby_sessions_merge_with_their_like_only():
    ruby = [replace(holding(FUNCTION, line, tool="0.16"), name="ruby.json") for line in (10, 11)]

    assert require_mergeable(ruby) is None
    with pytest.raises(UserError, match=r"one.json was written by mettle and ruby.json by mutant.* Merge each tool's"):
        require_mergeable([ruby[0], holding(FUNCTION)])


@pytest.mark.parametrize(
    ("shards", "message"),
    [
        ([(1, 2)], r"^Shard 2/2 is missing\. Run `mettle run --shard 2/2`"),
        ([(2, 3)], r"^Shards 1/3, 3/3 are missing\. Run `mettle run --shard 1/3`"),
        ([(2, 3), None], r"are missing\. The files without a journal can be only 1 of them\. Run"),
        ([(1, 21)], r" 20/21, 21/21 are missing"),
        ([(1, 23)], r" 20/23, 21/23 and 2 more are missing"),
    ],
)
def test_missing_shards_are_named(shards, message):
    with pytest.raises(UserError, match=message):
        require_mergeable([part({}, shard, journal=bool(shard)) for shard in shards])


def test_a_file_without_a_journal_may_be_the_missing_shard():
    assert require_mergeable([part({}, (1, 2)), part({}, journal=False)]) is None


def test_shards_of_different_splits_are_told_apart():
    with pytest.raises(UserError, match=r"different lists of mutations.*: 2/2, 1/2\. Run every shard"):
        require_mergeable([part({}, (1, 2)), part({}, (2, 2), split="other")])
