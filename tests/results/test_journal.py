import json

import pytest
from results.support import TESTS, TRIALS, edit, neutral, result, subject

from testmettle.model.errors import UserError
from testmettle.model.trials import Trial
from testmettle.results.entries import Details
from testmettle.results.journal import Journal, read_journal, unfinished_results
from testmettle.results.sampling import Sample

F = subject("def f(n):\n    return n >= 1")
A, B, C, D = (edit(F, "1", str(number)) for number in range(2, 6))


def journal(root, name="1", outcomes=None, ending=None, fingerprint="same"):
    written = Journal(root, name, fingerprint, TESTS, hash_seed=7)
    written.add_subject(F, 4, None)
    for mutation, verdict in (outcomes or {}).items():
        written.record(result(mutation, verdict), mutation)
    if ending:
        written.end(ending)
    return written


def lines_of(journal):
    return [json.loads(line) for line in journal.path.read_bytes().splitlines()]


def test_all_that_is_written_is_read_back(tmp_path):
    written = journal(tmp_path, outcomes={A: "survived", D: "unreached"})
    written.record(neutral(F), None)
    for mutation, reach in {A: [0, 2], B: [1], C: [0, 2]}.items():
        written.record(result(mutation, "killed"), mutation, reach)
    written.end("out of time", [Sample((A.identification,), 0)], {"seconds": 3})

    entries = read_journal(tmp_path / ".mettle/sessions/1.jsonl")

    assert entries == written.entries
    assert entries.results[neutral(F).identification] == neutral(F)
    assert (entries.ending, entries.facts, entries.tests) == ("out of time", {"hash_seed": 7}, TESTS)
    assert entries.results[A.identification] == result(A, "killed")
    assert entries.details[C.identification] == Details(C.edit, "shift_boundary", 11, ((11, 16), (11, 17)), (0, 2))
    assert [line["places"] for line in lines_of(written) if "places" in line] == [[0, 2], [1]]
    assert lines_of(written)[-2:] == [
        {"samples": [{"drawn": [A.identification], "untried": 0}]},
        {"ending": "out of time", "account": {"seconds": 3}},
    ]


def test_each_line_is_in_the_file_at_once(tmp_path):
    written = journal(tmp_path, outcomes={A: "killed"})

    assert read_journal(written.path).results == {A.identification: result(A, "killed")}


def test_a_verdict_is_kept_though_its_trial_alone_gives_another(tmp_path):
    written = journal(tmp_path)
    results = [result(A, "killed", trial=TRIALS["survived"]), result(B, "survived", trial=None)]
    for one, mutation in zip(results, (A, B), strict=True):
        written.record(one, mutation)

    assert list(read_journal(written.path).results.values()) == results


def test_half_a_surrogate_pair_is_read_back(tmp_path):
    written = journal(tmp_path)
    written.record(result(A, "killed", trial=Trial("warm", failed=("caf\udce9",))), A)

    assert read_journal(written.path) == written.entries


def test_a_list_of_tests_that_many_share_is_read_and_written_once(tmp_path):
    class Watched(list):
        readings = 0

        def __iter__(self):
            self.readings += 1
            return super().__iter__()

    written, shared = journal(tmp_path), Watched([0, 2])
    subjects = [subject("A = 1", line=line) for line in range(1, 4)]
    for one in subjects:
        written.add_subject(one, 1, shared)
        written.record(result(A, "killed"), A, shared)

    assert shared.readings == 1
    assert [line["places"] for line in lines_of(written) if "places" in line] == [[0, 2]]
    for entries in (written.entries, read_journal(written.path)):
        assert [entries.subjects[one.identification].tests for one in subjects] == [[TESTS[0], TESTS[2]]] * 3


def test_lists_that_are_made_for_one_call_are_not_confused(tmp_path):
    written = journal(tmp_path)

    for number in range(30):
        written.record(result(A, "killed"), A, [number % 3])
        assert written.entries.details[A.identification].reached_by == (number % 3,)


def test_a_line_has_its_verdict_for_other_readers(tmp_path):
    header, _, _, line, last = lines_of(journal(tmp_path, outcomes={A: "killed"}, ending="complete"))

    assert (header["format"], line["verdict"], last) == (1, "killed", {"ending": "complete"})


@pytest.mark.parametrize(
    "line",
    [
        b'{"result":{"kind":"ev',
        b"\xff\x00",
        b"[1]",
        pytest.param(b"[" * 100_000, id="deep"),
        b"{}",
        b'{"result":{"kind":"\\ud800"}}',
        b'{"ending":[]}',
        b'{"tests":[1]}',
        b'{"reach":[],"places":[]}',
        b'{"samples":[{"drawn":[],"untried":-1}]}',
        pytest.param(b'{"samples":[{"drawn":[],"untried":1%s}]}' % (b"0" * 400), id="huge"),
    ],
)
def test_a_damaged_line_is_passed_over(tmp_path, line):
    written = journal(tmp_path)
    written.path.write_bytes(written.path.read_bytes() + line + b"\n")
    written.record(result(A, "killed"), A)

    assert read_journal(written.path) == written.entries


@pytest.mark.parametrize(
    "change",
    [
        {"format": 0},
        {"format": "2"},
        {"session_id": None},
        {"facts": []},
        {"facts": {"sources": 3}},
        {"facts": {"gone": [[]]}},
    ],
)
def test_with_a_damaged_header_it_is_no_journal(tmp_path, change):
    written = journal(tmp_path)
    written.path.write_text(json.dumps(lines_of(written)[0] | change))

    assert read_journal(written.path) is None


def test_neither_is_a_missing_file_or_a_folder(tmp_path):
    assert read_journal(tmp_path / "missing") is read_journal(tmp_path) is None


def test_a_newer_journal_is_refused_when_asked_for_and_does_not_stop_a_run(tmp_path):
    journal(tmp_path, "1", {A: "killed"})
    newer = journal(tmp_path, "2", {B: "killed"}).path
    newer.write_text(newer.read_text().replace('"format":1', '"format":2'))

    with pytest.raises(UserError, match=r"2\.jsonl has format 2, and this mettle reads format 1\. Upgrade mettle"):
        read_journal(newer)
    assert list(unfinished_results(tmp_path, "same")) == [A.identification]


def test_a_journal_that_cannot_be_written_says_what_to_do(tmp_path):
    (tmp_path / ".mettle/sessions/1.jsonl").mkdir(parents=True)

    with pytest.raises(UserError, match=r"Cannot write to the journal .*1\.jsonl: .* Free some disk space"):
        journal(tmp_path)


@pytest.mark.parametrize("ending", ["complete", "stopped"])
def test_a_run_resumes_from_its_like_since_the_last_that_ended(tmp_path, ending):
    assert unfinished_results(tmp_path, "same") == {}
    journal(tmp_path, "1", {D: "killed"})
    journal(tmp_path, "2", {D: "killed"}, ending)
    journal(tmp_path, "3", {A: "survived", B: "crashed"}, "interrupted")
    journal(tmp_path, "4", {D: "killed"}, "complete", fingerprint="other")
    journal(tmp_path, "5", {A: "killed", C: "inconclusive"})

    assert unfinished_results(tmp_path, "same") == {
        A.identification: result(A, "killed"),
        B.identification: result(B, "crashed"),
    }
