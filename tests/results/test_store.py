"""A journal that holds a whole session stands in for its file."""

import json
import random
import tracemalloc

import pytest
from results.support import TESTS, edit, neutral, result, subject

from testmettle.model.errors import UserError
from testmettle.mutation.generate import mutations_in
from testmettle.mutation.operators import select_operators
from testmettle.mutation.source import decode, parse
from testmettle.mutation.subjects import subjects_in
from testmettle.project.settings import Criteria, Settings
from testmettle.results.files import results_folder
from testmettle.results.ids import new_session_id
from testmettle.results.journal import Journal
from testmettle.results.merge.files import merge_sessions
from testmettle.results.session_file.exporter import export_session
from testmettle.results.session_file.importer import read_session
from testmettle.results.store import load_entries, review_of

F = subject("def f(n):\n    return n >= 1")
A, B = (edit(F, "1", new) for new in "23")
EVERY_CRITERION = Criteria()


def finish(root, outcomes, criteria=EVERY_CRITERION):
    """Record a run, and return its journal and its session's file."""
    journal = Journal(root, new_session_id(), "", TESTS)
    for one in dict.fromkeys(mutation.subject for mutation in outcomes):
        journal.add_subject(one, sum(mutation.subject is one for mutation in outcomes), None)
    for mutation, verdict in outcomes.items():
        journal.record(result(mutation, verdict), mutation, [1])
        journal.record(neutral(mutation.subject), None)
    path = export_session(results_folder(root, Settings()), journal.entries, criteria, "3.11.2", 2.5)
    journal.end("complete")
    return journal, path


def mutations_of(text):
    tree = parse(file := decode("shop.py", "shop", text.encode()))
    return list(mutations_in(file, tree, subjects_in(file, tree), select_operators([])))


def verdicts(root, path):
    return [one.verdict.value for one in review_of(root, load_entries(root, path)).mutants]


def blank_all_but_the_head(path):
    content = path.read_bytes()
    path.write_bytes(content[:300].ljust(len(content)))


def test_the_file_is_not_read_where_the_journal_serves(tmp_path):
    journal, path = finish(tmp_path, {A: "killed", B: "survived"})
    session = read_session(path)
    blank_all_but_the_head(path)

    entries = load_entries(tmp_path, path)

    assert entries == journal.entries
    assert (session.ruby_version, session.runtime, session.killtime) == ("python 3.11.2", 2.5, 4)
    assert (entries.run.tool, entries.run.pid, entries.run.killtime) == (session.mutant_version, session.pid, 4)


def test_nor_is_that_of_merged_shards(tmp_path):
    shards = [finish(tmp_path, outcomes)[1] for outcomes in ({B: "survived"}, {A: "killed"})]
    for path in shards:
        blank_all_but_the_head(path)

    merged = merge_sessions(tmp_path, Settings(), shards).path
    blank_all_but_the_head(merged)

    assert verdicts(tmp_path, merged) == ["survived", "killed"]


def test_a_shard_without_its_journal_merges_with_one_that_has_it(tmp_path):
    (journal, bare), (_, whole) = (finish(tmp_path, outcomes) for outcomes in ({B: "survived"}, {A: "killed"}))
    journal.path.unlink()

    merged = load_entries(tmp_path, merge_sessions(tmp_path, Settings(), [bare, whole]).path)

    found = {one.code: (one.verdict.value, one.killer, one.source) for one in review_of(tmp_path, merged).mutants}
    assert found == {A.code: ("killed", TESTS[1], A.source), B.code: ("survived", None, B.source)}


def test_a_file_that_was_cut_short_is_damaged_all_the_same(tmp_path):
    _, path = finish(tmp_path, {A: "killed"})
    path.write_bytes(path.read_bytes()[:-9])

    with pytest.raises(UserError, match="is not a readable session"):
        load_entries(tmp_path, path)


def test_the_file_makes_up_for_a_damaged_line(tmp_path):
    journal, path = finish(tmp_path, {A: "killed"})
    journal.path.write_bytes(journal.path.read_bytes().replace(b'"verdict":"killed"', b"\0"))

    assert verdicts(tmp_path, path) == ["killed"]


def test_flags_never_overrule_the_journal(tmp_path):
    _, path = finish(tmp_path, {A: "survived"})
    path.write_bytes(path.read_bytes().replace(b'"test_result":false', b'"test_result":true'))

    assert verdicts(tmp_path, path) == ["survived"]


@pytest.mark.parametrize("is_reformatted", [False, True])
def test_a_session_keeps_the_criteria_of_its_run(tmp_path, is_reformatted):
    _, path = finish(tmp_path, {B: "timed_out", A: "crashed"}, Criteria(timeout=False))
    if is_reformatted:
        path.write_text(json.dumps(json.loads(path.read_bytes()), indent=1))

    assert verdicts(tmp_path, path) == ["survived", "crashed"]


@pytest.mark.parametrize("seed", range(3))
def test_the_session_is_in_file_order_however_the_results_came(tmp_path, seed):
    mutations = mutations_of(
        "LIMIT = 3\ndef f(a, b):\n    if a > 1 and b:\n        use(a + 2, [b, 'x'])\n    return a\n"
    )
    shuffled = random.Random(seed).sample(mutations, len(mutations))

    _, path = finish(tmp_path, dict.fromkeys(shuffled, "killed"))

    records = [one.mutation_result for done in read_session(path).subject_results for one in done.coverage_results]
    evil = [(one.mutation_identification, one.mutation_source) for one in records if one.mutation_type == "evil"]
    assert evil == [(one.identification, one.source) for one in mutations]


def test_neither_the_journal_nor_memory_grows_with_the_square_of_a_functions_length(tmp_path):
    def cost(lines):
        long = subject("def f():\n" + "\n".join(f"    use({n})  # {'-' * 300}" for n in range(lines)))
        outcomes = {edit(long, f"({n})", "()"): "survived" for n in range(lines)}
        tracemalloc.start()
        try:
            journal, path = finish(tmp_path, outcomes)
            review = review_of(tmp_path, load_entries(tmp_path, path))
            assert all(one.explanation and one.diff for one in review.open)
            return journal.path.stat().st_size, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    cost(1)  # What is imported and cached at first use is no part of it.
    for short, long in zip(cost(20), cost(200), strict=True):
        assert long < 13 * short
