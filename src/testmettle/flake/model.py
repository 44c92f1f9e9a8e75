"""The words of the flake history: run, context, attempt, outcome."""

import hashlib
import json
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, Literal

import msgspec

from testmettle.model.test_ids import history_id, junit_names

# An attempt has one of the first three outcomes. A test's result in a run has any. Histories store these numbers.
PASSED: Final = 0
FAILED: Final = 1
SKIPPED: Final = 2
PASSED_ON_RETRY: Final = 3
FAILED_AFTER_PASSING: Final = 4
FAILED_EVERY_RETRY: Final = 5

ENDED_GREEN: Final = frozenset({PASSED, PASSED_ON_RETRY})
ENDED_RED: Final = frozenset({FAILED, FAILED_AFTER_PASSING, FAILED_EVERY_RETRY})
WENT_BOTH_WAYS: Final = frozenset({PASSED_ON_RETRY, FAILED_AFTER_PASSING})
EVER_FAILED: Final = ENDED_RED | WENT_BOTH_WAYS
EVER_PASSED: Final = ENDED_GREEN | WENT_BOTH_WAYS

UNTIMED: Final = -1
LONGEST_MILLISECONDS: Final = 2**31 - 1
DAY: Final = 86_400
ID_FORMAT: Final = 2  # How tests' ids are made. Release 0.1 had format 1.

Completeness = Literal["complete", "interrupted", "unknown"]
Fields = dict[str, Any]


class Attempt(msgspec.Struct, frozen=True, array_like=True, gc=False):
    outcome: int
    milliseconds: int = UNTIMED
    message: str = ""


def outcome_of(attempts: Sequence[Attempt]) -> int:
    """Add up a test's attempts in one run. The last one that was not skipped decides."""
    ran = [attempt.outcome for attempt in attempts if attempt.outcome != SKIPPED]
    if not ran:
        return SKIPPED
    if ran[-1] == PASSED:
        return PASSED_ON_RETRY if FAILED in ran else PASSED
    if PASSED in ran:
        return FAILED_AFTER_PASSING
    return FAILED_EVERY_RETRY if len(ran) > 1 else FAILED


def severity(outcome: int) -> tuple[bool, bool, bool]:
    """Rank an outcome, so that the worst can stand for tests that share a history."""
    return outcome in ENDED_RED, outcome == PASSED_ON_RETRY, outcome != SKIPPED


class Context(msgspec.Struct, frozen=True, omit_defaults=True):
    """The bundle's three labels are the identity. `labels` spells out what the third one hashes, where we know it."""

    gfx_api: str | None = None
    quality: str | None = None
    custom_profile_hash: str | None = None
    labels: tuple[tuple[str, str], ...] = ()

    @classmethod
    def labelled(cls, labels: Mapping[str, str]) -> "Context":
        others = tuple(sorted(pair for pair in labels.items() if pair[0] not in BUNDLE_LABELS))
        given_hash = labels.get("custom_profile_hash")
        if others and given_hash:
            others = tuple(sorted([*others, ("custom_profile_hash", given_hash)]))
        return cls(labels.get("gfx_api"), labels.get("quality"), digest(others)[:12] if others else given_hash, others)

    @property
    def identity(self) -> tuple[str | None, str | None, str | None]:
        return self.gfx_api, self.quality, self.custom_profile_hash

    @property
    def readable(self) -> dict[str, str]:
        own = (self.gfx_api, self.quality, None if self.labels else self.custom_profile_hash)
        return {name: value for name, value in zip(BUNDLE_LABELS, own, strict=True) if value} | dict(self.labels)


BUNDLE_LABELS: Final = ("gfx_api", "quality", "custom_profile_hash")


class Run(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One execution of a suite. Times are Unix seconds."""

    key: str  # The same in every history that holds this run; `run_id` is only unique within one.
    run_id: str
    happened_at: float  # Orders the history: the reports' time where that can be believed, else the ingest.
    uploaded_at: float
    status: Completeness = "unknown"
    suite: str | None = None
    context: Context = Context()
    revision: str | None = None
    dirty: bool = False
    ancestors: tuple[str, ...] = ()  # Abbreviated hashes of some commits before the revision.
    committed_at: float | None = None
    branch: str | None = None
    default_branch: str | None = None  # The repository's, as the CI or git named it then.
    job: str | None = None  # The CI job's name.
    execution: str | None = None  # Runs that share it ran side by side, so neither is a rerun of the other.
    pipeline_id: int | None = None
    pipeline_url: str | None = None
    runner_id: str | None = None
    started_at: float | None = None
    finished_at: float | None = None
    duration_seconds: int | None = None
    content: str | None = None  # A hash of its reports, by which the gate knows it.
    id_format: int = 1
    extra: Fields = {}  # Fields of an imported bundle that mean nothing to us.

    @property
    def commit(self) -> str | None:
        """The revision, if it says what code ran."""
        return None if self.dirty else self.revision


class Test(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    test_id: str
    suite: str | None
    module: str | None
    name: str
    file: str | None = None  # As the latest report that named one gave it, with forward slashes.

    @classmethod
    def of_node(cls, node_id: str) -> "Test":
        """Describe a pytest test that no run may have."""
        names = junit_names(node_id)
        return cls(history_id("pytest", *names), "pytest", *names, file=node_id.partition("::")[0])


class Correction(msgspec.Struct, frozen=True, omit_defaults=True):
    """A run or a test that someone has told the history to forget, or a test's new name."""

    made_at: float
    run: str | None = None  # Its key.
    test: str | None = None  # Its id.
    new: Test | None = None


TestRow = tuple[int, str, str | None, str | None, str, str | None]  # Key, id, suite, module, name, file.


@dataclass
class Results:
    """Results of one run in one context, as parallel arrays."""

    tests: "array[int]" = field(default_factory=lambda: array("q"))
    outcomes: bytearray = field(default_factory=bytearray)
    milliseconds: "array[int]" = field(default_factory=lambda: array("i"))
    attempts: dict[int, list[Attempt]] = field(default_factory=dict)  # By test, unless it just passed or was skipped.

    def add(self, test: int, outcome: int, milliseconds: int) -> None:
        self.tests.append(test)
        self.outcomes.append(outcome)
        self.milliseconds.append(milliseconds)

    def extend(self, other: "Results") -> None:
        self.tests += other.tests
        self.outcomes += other.outcomes
        self.milliseconds += other.milliseconds
        self.attempts |= other.attempts


class Counts(msgspec.Struct):
    """Tests by how they ended."""

    tests: int = 0
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    passed_on_retry: int = 0

    def add(self, outcomes: bytes | bytearray) -> None:
        self.tests += len(outcomes)
        self.passed += count_of(outcomes, ENDED_GREEN)
        self.failed += count_of(outcomes, ENDED_RED)
        self.skipped += outcomes.count(SKIPPED)
        self.passed_on_retry += outcomes.count(PASSED_ON_RETRY)


def count_of(outcomes: bytes | bytearray, wanted: Iterable[int]) -> int:
    return sum(map(outcomes.count, wanted))


def key_of(test_id: str) -> int:
    """Hash an id to the number that stands for the test in every history."""
    return int.from_bytes(hashlib.blake2b(test_id.encode(), digest_size=8).digest(), "big") >> 1


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
