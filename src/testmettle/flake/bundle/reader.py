"""Reads a bundle, ours or another producer's."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count, repeat
from typing import Any

import msgspec

from testmettle.flake.attempts import total_milliseconds
from testmettle.flake.bundle import schema
from testmettle.flake.model import (
    DAY,
    EVER_FAILED,
    EVER_PASSED,
    FAILED,
    FAILED_AFTER_PASSING,
    ID_FORMAT,
    PASSED,
    PASSED_ON_RETRY,
    SKIPPED,
    UNTIMED,
    Attempt,
    Context,
    Correction,
    Counts,
    Fields,
    Results,
    Run,
    Test,
    TestRow,
    digest,
    key_of,
    outcome_of,
)
from testmettle.flake.readers.cases import DEEPEST, TooDeep, Unreadable
from testmettle.flake.readers.json_stream import JsonStream, shaped
from testmettle.flake.readers.values import LONGEST_MESSAGE, TEXT_KEPT, instant
from testmettle.flake.run_times import not_in_future
from testmettle.model.secrets import MASK, Secrets
from testmettle.model.test_ids import spelled_out

_OUTCOMES = {word: outcome for outcome, word in schema.OUTCOME_WORDS.items()}


@dataclass
class Bundle:
    runs: list[Run] = field(default_factory=list)
    tests: list[TestRow] = field(default_factory=list)
    # By context and then run id: a cell may cite a run of another context.
    results: dict[Context, defaultdict[str, Results]] = field(default_factory=dict)
    extra: Fields = field(default_factory=dict)
    test_extras: dict[int, Fields] = field(default_factory=dict)
    never_run: list[int] = field(default_factory=list)  # The keys of the tests that have no result.
    merged_versions: list[str] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    generated_at: float = 0
    main_branch: str | None = None  # These two are as the history was judged, if we wrote the bundle.
    window_days: int | None = None

    def results_of(self, run: Run) -> dict[Context, Results]:
        return {context: by_run[run.run_id] for context, by_run in self.results.items() if run.run_id in by_run}

    def count_into(self, counts: Counts) -> None:
        """Count each test once, by its latest result."""
        latest = dict.fromkeys((row[0] for row in self.tests), SKIPPED)
        for run in sorted(self.runs, key=lambda run: run.happened_at):
            for results in self.results_of(run).values():
                latest.update(zip(results.tests, results.outcomes, strict=True))
        counts.add(bytes(latest.values()))


def read_bundle(stream: JsonStream, secrets: Secrets) -> Bundle:
    reader = _Reader(secrets)
    for key in stream.members() if stream.peek() == "{" else ():
        reader.read_member(key, stream)
    if not reader.recognised:
        reader.refuse_if_damaged()
        stream.reject_as_other_kind()
    stream.end()
    return reader.finish()


class _Reader:
    """Takes the members of any JSON object. Faults wait for the end, when it is known to be a bundle."""

    def __init__(self, secrets: Secrets) -> None:
        self._mask = secrets.mask
        self._members: Fields = {}
        self._bundle = Bundle()
        self._keys: set[int] = set()
        self._namesakes = count(2)
        self._fault: Unreadable | None = None

    @property
    def recognised(self) -> bool:
        keys = self._members.keys()
        has_body = "runs" in keys or {"generated_at", "tests"} <= keys or len(keys) == 1
        return "schema_version" in keys and has_body

    def read_member(self, key: str, stream: JsonStream) -> None:
        if key == "tests" and stream.peek() == "[":
            self._members[key] = []
            for number, entry in enumerate(stream.items(), 1):
                try:
                    if not self._fault:
                        self._add_test(entry, shaped(entry, schema.TestEntry, f"test {number}"))
                except Unreadable as fault:
                    self._fault = fault
        else:
            self._members[key] = list(stream.items()) if stream.peek() == "[" else stream.value()

    def refuse_if_damaged(self) -> None:
        if self._bundle.tests:
            raise Unreadable("is a flake-history bundle without `schema_version` or `runs`")

    def finish(self) -> Bundle:
        members, bundle = self._members, self._bundle
        if (version := members["schema_version"]) not in (schema.SCHEMA_VERSION, str(schema.SCHEMA_VERSION)):
            raise OtherVersion(version)
        if self._fault:
            raise self._fault
        header = shaped(members, schema.Header, "its header")
        if not isinstance(members.get("runs"), list) or not isinstance(members.get("tests"), list):
            raise Unreadable("is a flake-history bundle without a list of `runs` and a list of `tests`")
        generated_at = _time(header.generated_at, "`generated_at`") or 0
        self._add_runs(members["runs"], generated_at)
        bundle.generated_at = generated_at
        bundle.merged_versions = header.mettle.merged_versions
        bundle.corrections = list(map(_storable_correction, header.mettle.corrections))
        bundle.main_branch = header.mettle.main_branch
        bundle.window_days = header.mettle.window_days
        bundle.extra = _unknown(members, (*schema.Header.__struct_fields__, "runs", "tests")) | _without_empty(
            generator=_unknown(header.generator, schema.GENERATOR_FIELDS),
            window=_unknown(header.window, schema.WINDOW_FIELDS),
        )
        return bundle

    def _add_runs(self, entries: list[Any], generated_at: float) -> None:
        runs: list[Run] = []
        for number, entry in enumerate(entries, 1):
            run, listed_id = _run(entry, number, generated_at)
            if listed_id == run.run_id:
                runs.append(run)
            else:  # A further suite of a run that was split for the viewer.
                self._move_results(listed_id, run.run_id)
        listed = {run.run_id for run in runs}
        if min(len(listed), len({run.key for run in runs})) < len(runs):
            raise Unreadable("lists one run twice", "Give each run a `run_id` of its own.")
        unlisted = sorted({run_id for by_run in self._bundle.results.values() for run_id in by_run} - listed)
        earliest = min((run.happened_at for run in runs), default=generated_at)
        runs[:0] = [_run({"run_id": run_id, "status": "unknown"}, 0, earliest)[0] for run_id in unlisted]
        now = time.time()
        # A run from the future is no newer than the newest that can be believed.
        latest = max((run.uploaded_at for run in runs if run.uploaded_at <= now), default=now)
        self._bundle.runs = [not_in_future(run, now if run.uploaded_at <= now + DAY else latest) for run in runs]

    def _move_results(self, source: str, target: str) -> None:
        for by_run in self._bundle.results.values():
            if source in by_run:
                by_run[target].extend(by_run.pop(source))

    def _id_of(self, test: schema.TestEntry) -> str:
        """Mask a test's id. Tests that differ only in a secret are numbered."""
        masked = test_id = _storable(self._mask(test.test_id))
        while MASK in masked and key_of(test_id) in self._keys:
            test_id = f"{masked} #{next(self._namesakes)}"
        return test_id

    def _add_test(self, raw: Fields, test: schema.TestEntry) -> None:
        test_id = self._id_of(test)
        key = key_of(test_id)
        contexts = [_context(cell, cell.mettle.labels) for cell in test.results_by_context]
        if key in self._keys or len({context.identity for context in contexts}) < len(contexts):
            raise Unreadable(f"lists {test_id[:200]}, or one of its contexts, twice", "Merge the two entries.")
        self._keys.add(key)
        suite, module, file = (
            text and _storable(self._mask(text)) for text in (test.suite, test.module, test.mettle.file)
        )
        self._bundle.tests.append((key, test_id, suite, module, _storable(self._mask(test.name)), file))
        messages = [spelled_out(self._mask(message[:TEXT_KEPT])[:LONGEST_MESSAGE]) for message in test.mettle.messages]
        cells = {}
        for context, cell, raw_cell in zip(contexts, test.results_by_context, raw["results_by_context"], strict=True):
            _add_cell(self._bundle.results.setdefault(context, defaultdict(Results)), key, cell, messages)
            unknown = _unknown(raw_cell, schema.CellEntry.__struct_fields__)
            if unknown or not _has_results(cell):
                cells[json.dumps(context.identity)] = unknown
        if not any(map(_has_results, test.results_by_context)):
            self._bundle.never_run.append(key)
        if extras := _without_empty(
            test=_unknown(raw, schema.TestEntry.__struct_fields__),
            overall=_unknown(test.overall, schema.OVERALL_FIELDS),
            cells=cells,
        ):
            self._bundle.test_extras[key] = extras


class OtherVersion(Unreadable):
    def __init__(self, version: object) -> None:
        super().__init__(
            f"has schema_version {str(version)[:20]}, and this release reads only version {schema.SCHEMA_VERSION}",
            "Upgrade testmettle, or ask the producer for version 1.",
        )


def _add_cell(by_run: defaultdict[str, Results], key: int, cell: schema.CellEntry, messages: list[str]) -> None:
    """Add one test's results in one context to the runs that the cell cites."""
    timings = cell.mettle.passing_milliseconds
    passing = dict(
        zip(cell.passing_run_ids, timings if len(timings) == len(cell.passing_run_ids) else repeat(None), strict=False)
    )
    failing = dict.fromkeys(cell.failing_run_ids)
    for run_id in dict.fromkeys(cell.mettle.skipped_run_ids):
        if run_id not in passing and run_id not in failing:
            by_run[run_id].add(key, SKIPPED, UNTIMED)
    for run_id in failing:
        passed = run_id in passing
        passing.pop(run_id, None)
        attempts = [_attempt(entry, messages) for entry in cell.mettle.attempts.get(run_id, ())]
        outcome = outcome_of(attempts)
        if outcome in EVER_FAILED and (outcome in EVER_PASSED) == passed:
            by_run[run_id].attempts[key] = attempts
        elif passed:
            outcome = (
                FAILED_AFTER_PASSING if (cell.last_run_id, cell.last_status) == (run_id, "fail") else PASSED_ON_RETRY
            )
        else:
            outcome = FAILED
        by_run[run_id].add(key, outcome, total_milliseconds(attempts))
    for run_id, taken in passing.items():
        by_run[run_id].add(key, PASSED, UNTIMED if taken is None else taken)


def _has_results(cell: schema.CellEntry) -> bool:
    return bool(cell.passing_run_ids or cell.failing_run_ids or cell.mettle.skipped_run_ids)


def _storable_correction(correction: Correction) -> Correction:
    def storable(text: str | None) -> str | None:
        return text and _storable(text)

    if new := correction.new:
        new = Test(_storable(new.test_id), storable(new.suite), storable(new.module), _storable(new.name))
    if not math.isfinite(correction.made_at):
        raise Unreadable("has a correction without a time")
    return Correction(correction.made_at, correction.run, storable(correction.test), new)


def _attempt(entry: schema.AttemptEntry, messages: list[str]) -> Attempt:
    message = messages[entry.message] if entry.message is not None and entry.message < len(messages) else ""
    return Attempt(_OUTCOMES[entry.outcome], UNTIMED if entry.milliseconds is None else entry.milliseconds, message)


def _run(raw: Any, number: int, fallback_time: float) -> tuple[Run, str]:
    """Read a run, and return it with the id under which the bundle lists it."""
    entry = shaped(raw, schema.RunEntry, f"run {number}")
    revision = None if entry.source_revision is None else str(entry.source_revision)
    started_at = _time(entry.started_at, f"`started_at` of run {number}")
    finished_at = _time(entry.finished_at, f"`finished_at` of run {number}")
    ours = entry.mettle or schema.OurRun(
        key=digest("imported", entry.run_id, entry.suite, revision, entry.pipeline_id, started_at),
        happened_at=started_at or finished_at or fallback_time,
        uploaded_at=finished_at or started_at or fallback_time,
        id_format=ID_FORMAT,  # Another producer's ids stay as they are.
    )
    listed_id = entry.run_id
    if ours.stored:
        entry = msgspec.structs.replace(entry, **msgspec.structs.asdict(ours.stored))
    run = Run(
        key=ours.key,
        run_id=entry.run_id,
        happened_at=ours.happened_at,
        uploaded_at=ours.uploaded_at,
        status=entry.status,
        suite=entry.suite,
        context=_context(entry, ours.labels),
        revision=revision,
        dirty=ours.dirty,
        ancestors=ours.ancestors,
        committed_at=ours.committed_at,
        branch=entry.source_branch,
        default_branch=ours.default_branch,
        job=ours.job,
        execution=ours.execution,
        pipeline_id=entry.pipeline_id,
        pipeline_url=entry.pipeline_url,
        runner_id=entry.runner_id,
        started_at=started_at,
        finished_at=finished_at,
        duration_seconds=entry.duration_seconds,
        content=ours.content,
        id_format=ours.id_format,
        extra=_unknown(raw, schema.RunEntry.__struct_fields__),
    )
    return run, listed_id


def _context(entry: schema.Labelled, labels: dict[str, str]) -> Context:
    return Context(entry.gfx_api, entry.quality, entry.custom_profile_hash, tuple(sorted(labels.items())))


def _time(text: str | None, what: str) -> float | None:
    moment = instant(text)
    if text and moment is None and not text.startswith(("0001-", "1970-")):  # Those two are how "never" is written.
        raise Unreadable(f"has `{text[:80]}` as {what}", "Write times as 2026-05-21T15:00:00Z.")
    return moment


def _storable(text: str) -> str:
    """Escape what no database can hold. Otherwise an imported id stays as it is."""
    return text.replace("\0", "#x00").encode(errors="backslashreplace").decode()


def _unknown(entry: Fields, known: Collection[str]) -> Fields:
    """Return the fields that the schema lacks, which are kept to be exported again."""
    unknown = {key: value for key, value in entry.items() if key not in known}
    if not unknown:
        return {}
    level: list[Any] = [unknown]
    for _ in range(DEEPEST):
        if not level:
            # Python writes NaN and Infinity, which no browser would read when these are exported again.
            return dict(json.loads(json.dumps(unknown), parse_constant=lambda _: None))
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
    raise TooDeep


def _without_empty(**parts: Fields) -> Fields:
    return {name: part for name, part in parts.items() if part}
