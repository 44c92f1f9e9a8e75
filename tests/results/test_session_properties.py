import base64
import json

import jsonschema
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from results.support import TRIALS, edit, result, run, subject

from testmettle.model.trials import Trial
from testmettle.results.diffs import find_hunk, unified_diff
from testmettle.results.session_file.exporter import write_session
from testmettle.results.session_file.schema import LogCapture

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


def test_a_written_session_fits_the_schema(tmp_path, shared):
    components = yaml.safe_load((shared / "formats/session-json-schema.yml").read_text())["components"]
    *edits, last = (edit(subject("n = 1"), "1", str(number)) for number in range(2, 3 + len(TRIALS)))
    binary = result(last, "killed", trial=Trial("warm", failed=("t",), log="\xff"))
    path = write_session(tmp_path, run(dict(zip(edits, TRIALS, strict=True)) | {last: binary}).entries)

    validator = jsonschema.Draft7Validator({"$ref": "#/components/schemas/Session", "components": strict(components)})

    assert [error.message for error in validator.iter_errors(json.loads(path.read_bytes()))] == []


@quick
@given(st.binary() | st.text().map(str.encode))
def test_a_log_keeps_every_byte(raw):
    log = LogCapture.of(raw)

    assert (log.content.encode() if log.type == "string" else base64.b64decode(log.content, validate=True)) == raw
    assert (log.type == "string") == (raw.decode(errors="ignore").encode() == raw)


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


def same_at_the_start(old, new):
    return max(count for count in range(min(len(old), len(new)) + 1) if old[:count] == new[:count])


@quick
@given(texts, texts, texts, texts, st.integers(0, 3))
def test_a_hunk_starts_at_the_first_line_that_differs_and_has_its_context(before, old, new, after, context):
    old, new = before + old + after, before + new + after
    hunk = find_hunk("\n".join(old), "\n".join(new), context)
    if old == new:
        assert hunk is None
        return
    head = same_at_the_start(old, new)
    tail = same_at_the_start(old[head:][::-1], new[head:][::-1])

    assert (hunk.start, hunk.first_change) == (max(head - context, 0), min(head, len(old) - 1))
    assert [line[1:] for line in hunk.lines if line[0] != "+"] == old[hunk.start : len(old) - tail + context]
    assert [line[1:] for line in hunk.lines if line[0] != "-"] == new[hunk.start : len(new) - tail + context]
