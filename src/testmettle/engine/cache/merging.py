"""Brings a survey up to date with passes of only some tests. Pure."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from testmettle.engine.cache.imports import Imports
from testmettle.engine.survey import file_of, notes, of_kind
from testmettle.worker.messages import Pass, Record
from testmettle.worker.outlines import Outline, numbered

GONE = -1


class Incomplete(Exception):
    """Only a whole survey can tell."""


def number_sites(probed: Iterable[str], outlines: Mapping[str, Outline]) -> tuple[dict[str, int], int]:
    first_sites, count = {}, 0
    for path in probed:
        first_sites[path], count = count, count + outlines[path].site_count
    return first_sites, count


def renumbered(run: Pass, probed: Iterable[str], old: Mapping[str, Outline], new: Mapping[str, Outline]) -> Pass:
    """With the sites as they are numbered now, and without those of code that has changed."""
    first_sites, count = number_sites(probed, new)
    numbers = [GONE] * run.site_count
    for path in run.first_sites.keys() & first_sites.keys():
        for before, after in _same_sites(old[path], new[path]):
            numbers[run.first_sites[path] + before] = first_sites[path] + after
    moved = next((site for site, number in enumerate(numbers) if site != number), len(numbers))

    def update(record: Record) -> Record:
        if not record.sites or record.sites[-1] < moved:
            return record
        hits = dict(zip(map(numbers.__getitem__, record.sites), record.counts, strict=True))
        hits.pop(GONE, None)
        sites = sorted(hits)
        return replace(record, sites=sites, counts=list(map(hits.__getitem__, sites)))

    return replace(run, records=list(map(update, run.records)), first_sites=first_sites, site_count=count)


def _same_sites(old: Outline, new: Outline) -> Iterable[tuple[int, int]]:
    if old is new:
        return zip(range(old.site_count), range(new.site_count), strict=True)
    pairs, after = [(0, 0)], numbered(new)
    for key, function in numbered(old).items():
        if key in after and after[key].digest == function.digest:
            pairs += zip(function.sites, after[key].sites, strict=False)
    if old.frame == new.frame:
        pairs += zip(_frame_sites(old), _frame_sites(new), strict=False)
    return pairs


def _frame_sites(outline: Outline) -> list[int]:
    return sorted(set(range(outline.site_count)).difference(*(function.sites for function in outline.functions)))


def merged(old: Pass, fresh: Pass | None, files: Collection[str], order: list[tuple[str, str]]) -> Pass:
    """`files` were collected afresh, and `order` has the key and id of each test of the suite as it is now."""
    records = fresh.records if fresh else []
    tests = {record.key: record for record in (*old.records, *records) if record.kind == "test"}
    if not order or not all(key in tests for key, _ in order):
        raise Incomplete
    suite = [tests[key] if tests[key].id == test_id else replace(tests[key], id=test_id) for key, test_id in order]
    used = {key for record in suite for key in record.fixtures}
    fixtures = [record for record in records if record.kind == "fixture"]
    again = {record.key: record for record in fixtures}
    for record in of_kind(old, "fixture"):
        if record.key in used and record.key not in again:
            fixtures.append(record)
    [before] = of_kind(old, "outside")
    outside = replace(before, notes=[note for note in before.notes if note[0] != "collects" or note[1] not in files])
    for record in records:
        outside = _joined(outside, record) if record.kind == "outside" else outside
    # What is noted once for the whole suite must outlast the test that happened to come first.
    replaced = {record.key for record in records if record.kind != "outside"} | (tests.keys() - dict(order).keys())
    lasting = [
        note for one in old.records if one.key in replaced for note in one.notes if note[0] in ("imports", "loose")
    ]
    if lasting:
        suite[0] = replace(suite[0], notes=[*suite[0].notes, *lasting])
    launch = max(0.0, old.wall - sum(record.wall for record in old.records))
    everything = [*suite, *fixtures, outside]
    return replace(old, records=everything, wall=launch + sum(record.wall for record in everything))


def _joined(old: Record, fresh: Record) -> Record:
    sites = sorted({*old.sites, *fresh.sites})
    added = (note for note in fresh.notes if note[0] not in ("collected", "libraries", "chance-after"))
    both = dict.fromkeys(map(tuple, (*old.notes, *added)))
    return replace(old, sites=sites, counts=[1] * len(sites), notes=list(map(list, both)))


def suite_order(old: Pass, fresh: Pass | None, files: Collection[str]) -> list[tuple[str, str]]:
    """A file's tests take the place of its old ones. A new file goes where its name sorts."""
    collected: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for listing in notes(fresh.records if fresh else [], "collected"):
        for key, test_id, file in json.loads(listing):
            collected[file_of(file)].append((key, test_id))
    tests = [(file_of(record.file), record.key, record.id) for record in of_kind(old, "test")]
    ids = {key: test_id for found in collected.values() for key, test_id in found}
    before: defaultdict[str, list[str]] = defaultdict(list)
    for file, key, _ in tests:
        before[file].append(key)
    altered = {file for file in files if before.get(file, []) != [key for key, _ in collected.get(file, ())]}
    new = sorted(altered - before.keys(), key=lambda file: file.split("/"), reverse=True)
    order: list[tuple[str, str]] = []
    for file, key, test_id in tests:
        while new and new[-1].split("/") < file.split("/"):
            order += collected.pop(new.pop())
        order += collected.pop(file, []) if file in altered else [(key, ids.get(key, test_id))]
    return order + [test for file in reversed(new) for test in collected[file]]


def with_companions(files: Collection[str], run: Pass, outlines: Mapping[str, Outline], imports: Imports) -> set[str]:
    """Collecting the whole suite imports modules that act, as by registering something. These files do so too."""
    outside = of_kind(run, "outside")
    test_files = {file_of(record.file) for record in of_kind(run, "test")}.union(notes(outside, "collects"))
    chosen = set(files)
    covered = imports.imported(chosen)
    for path in sorted({*notes(outside, "imports"), *notes(outside, "loose")}):
        if path in outlines and outlines[path].effects and path not in covered:
            importers = imports.importers([path]) & test_files
            if not importers:
                return chosen | test_files
            chosen.add(path if path in test_files else min(importers))
            covered = imports.imported(chosen)
    return chosen
