import base64
import json

import jsonschema
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.results.diffs import unified_diff
from testmettle.results.files import write_session
from testmettle.results.schema import LogCapture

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
