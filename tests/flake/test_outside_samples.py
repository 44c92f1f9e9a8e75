"""Reports and bundles that other tools wrote."""

import csv
import json

import jsonschema
import pytest


def test_every_sample_report_has_its_expected_counts(flake, shared):
    folder = shared / "samples" / "reports"
    _, *rows = csv.reader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t")
    expected = {name: tuple(map(int, counts)) for name, *counts in rows}

    assert {name: flake.counts(folder / name) for name in expected} == expected
    assert flake.counts(folder) == tuple(map(sum, zip(*expected.values(), strict=True)))


@pytest.mark.parametrize(
    ("name", "counts", "flaky"),
    [
        ("jest30-retryTimes.xml", (3, 2, 1, 0, 0), []),
        ("playwright1.66-default-two-projects.xml", (6, 4, 2, 0, 0), []),
        ("playwright1.66-includeRetries.xml", (3, 2, 1, 0, 1), ["flaky"]),
        ("pytest9.2-rerunfailures16.6.xml", (4, 3, 1, 0, 0), []),
        ("pytest9.2-rerunfailures16.7.xml", (4, 3, 1, 0, 2), ["test_flaky", "test_setup_flaky"]),
        ("pytest9.2-teardown-error-no-reruns.xml", (3, 0, 2, 1, 0), []),
    ],
)
def test_retries_are_read_as_each_producer_means_them(flake, shared, name, counts, flaky):
    assert flake.counts(shared / "samples" / "retries" / name, "--revision", "c1") == counts
    listed = flake.listed()
    assert sorted(test.rpartition("::")[2] for test in listed if listed[test]["status"] == "flaky") == flaky


def without_ours(value):
    if isinstance(value, dict):
        return {key: without_ours(item) for key, item in value.items() if key != "mettle"}
    return list(map(without_ours, value)) if isinstance(value, list) else value


def test_the_viewers_sample_bundle_comes_back_whole(stored, shared):
    path = shared / "samples" / "flake-history-bundle-sample.json"
    original = json.loads(path.read_text())

    stored("ingest", path)

    exported = without_ours(stored.bundle())
    assert exported["_comment"] == original["_comment"]
    assert exported["runs"] == original["runs"]
    assert exported["tests"] == sorted(original["tests"], key=lambda test: test["test_id"])


def test_our_bundle_is_valid_and_has_every_field_of_the_schema(flake, shared):
    schema = json.loads((shared / "formats" / "flake-history-bundle.v1.schema.json").read_text())
    flake("ingest", shared / "samples" / "reports", "--context", "os=linux")

    bundle = flake.bundle()

    jsonschema.validate(bundle, schema, format_checker=jsonschema.FormatChecker())
    test, parts = bundle["tests"][0], schema["properties"]
    for entry, definition in [
        (bundle, schema),
        (bundle["generator"], parts["generator"]),
        (bundle["window"], parts["window"]),
        (bundle["runs"][0], schema["$defs"]["Run"]),
        (test, schema["$defs"]["Test"]),
        (test["results_by_context"][0], schema["$defs"]["ContextResult"]),
        (test["overall"], schema["$defs"]["OverallStats"]),
    ]:
        assert set(definition["properties"]) - {"_comment"} <= set(entry)
