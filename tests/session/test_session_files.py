import base64
import errno
import json
import os
import time
import uuid

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.core.errors import UserError
from testmettle.project.settings import Settings
from testmettle.session.diffs import unified_diff
from testmettle.session.files import new_session_id, read_session, results_folder, write_session
from testmettle.session.ids import started_at
from testmettle.session.schema import LogCapture

EVERY_KIND = ["neutral", "killed", "timed_out", "crashed", "survived", "unreached", "inconclusive", "harness_error"]
quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def strict(node):
    """The schema as JSON Schema, with no room for added keys."""
    if isinstance(node, list):
        return [strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    result = {key: strict(value) for key, value in node.items() if key != "nullable"}
    if "properties" in node:
        result["additionalProperties"] = False
    return {"anyOf": [{"type": "null"}, result]} if node.get("nullable") else result


def test_a_written_session_fits_the_schema(make_session, tmp_path, shared):
    components = yaml.safe_load((shared / "formats/session-json-schema.yml").read_text())["components"]
    path = write_session(tmp_path, make_session({"voting:can_vote": EVERY_KIND}, log=b"\xff"))

    validator = jsonschema.Draft7Validator({"$ref": "#/components/schemas/Session", "components": strict(components)})

    assert [error.message for error in validator.iter_errors(json.loads(path.read_bytes()))] == []


def test_a_session_is_read_back_as_written_with_floats_for_integers(make_session, tmp_path):
    session = make_session({"voting:can_vote": EVERY_KIND})

    path = write_session(tmp_path, session)

    assert os.listdir(tmp_path) == [f"{session.session_id}.json"]
    assert read_session(path) == session
    for field in ('"killtime":0.0', '"runtime":3.0', '"timeout":2.0', '"runtime":1.0'):
        assert field in path.read_text()


def test_half_a_surrogate_pair_does_not_lose_the_session(make_session, tmp_path):
    path = write_session(tmp_path, make_session({"voting:caf\udce9": ["killed"]}))

    assert read_session(path).subject_results[0].expression_syntax == "voting:caf?"


def test_a_full_disk_leaves_nothing_behind(make_session, tmp_path, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)

    with pytest.raises(UserError, match=r"No space left on device\. Free some disk space"):
        write_session(tmp_path, make_session({}))
    assert os.listdir(tmp_path) == []


def test_only_our_own_folder_is_hidden_from_git(tmp_path):
    assert results_folder(tmp_path, Settings()) == tmp_path / ".mutant/results"
    assert results_folder(tmp_path, Settings(results_dir="out/python")).is_dir()
    assert list(tmp_path.rglob(".gitignore")) == [tmp_path / ".mutant/.gitignore"]


def test_ids_sort_in_order_even_if_the_clock_steps_back(monkeypatch):
    before = time.time()
    ids = [new_session_id() for _ in range(500)]
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    ids += [new_session_id() for _ in range(500)]

    assert ids == sorted(set(ids))
    assert {(uuid.UUID(each).version, uuid.UUID(each).variant) for each in ids} == {(7, uuid.RFC_4122)}
    assert started_at(ids[0]).timestamp() >= before - 0.002


@quick
@given(st.binary() | st.text().map(str.encode))
def test_a_log_keeps_every_byte(raw):
    log = LogCapture.of(raw)

    assert (log.content.encode() if log.type == "string" else base64.b64decode(log.content, validate=True)) == raw
    assert (log.type == "string") == (raw.decode(errors="ignore").encode() == raw)


def test_a_diff_shows_three_lines_around_the_change():
    source = "\n".join(map(str, range(1, 5001)))

    assert unified_diff(source, source.replace("\n2500\n", "\nx\n")) == (
        "@@ -2497,7 +2497,7 @@\n 2497\n 2498\n 2499\n-2500\n+x\n 2501\n 2502\n 2503\n"
    )
    assert unified_diff(source, source) is None


texts = st.lists(st.sampled_from(["a", "b", "", "-a", "\x0c"]), min_size=1, max_size=12)


@quick
@given(texts, texts)
def test_applying_a_diff_gives_the_mutation(old, new):
    diff = unified_diff("\n".join(old), "\n".join(new))
    if old == new:
        assert diff is None
        return
    header, *lines = diff.removesuffix("\n").split("\n")
    start, length = map(int, header.split()[1][1:].split(","))

    assert [line[1:] for line in lines if line[0] != "+"] == old[start - 1 : start - 1 + length]
    assert old[: start - 1] + [line[1:] for line in lines if line[0] != "-"] + old[start - 1 + length :] == new
