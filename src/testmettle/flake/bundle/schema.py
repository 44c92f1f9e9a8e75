"""The bundle's entries. All that we add to the schema is under the key `mettle`."""

from typing import Annotated, Any, Final, Literal

import msgspec

from testmettle.flake.model import FAILED, LONGEST_MILLISECONDS, PASSED, SKIPPED, Completeness, Correction, Fields

SCHEMA_VERSION: Final = 1
OUTCOME_WORDS: Final = {PASSED: "passed", FAILED: "failed", SKIPPED: "skipped"}

Milliseconds = Annotated[int, msgspec.Meta(ge=0, le=LONGEST_MILLISECONDS)]
UnixTime = Annotated[float, msgspec.Meta(ge=0, le=253_402_000_000)]


class StoredFields(msgspec.Struct):
    """What a run is in the history, where its entry says otherwise for the viewer's sake."""

    run_id: str
    suite: str | None = None
    gfx_api: str | None = None


class OurRun(msgspec.Struct):
    key: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")]
    happened_at: UnixTime
    uploaded_at: UnixTime
    dirty: bool = False
    job: str | None = None
    execution: str | None = None
    labels: dict[str, str] = {}
    ancestors: tuple[str, ...] = ()
    committed_at: UnixTime | None = None
    default_branch: str | None = None
    content: str | None = None
    id_format: int = 1
    stored: StoredFields | None = None


class Labelled(msgspec.Struct, kw_only=True):
    gfx_api: str | None = None
    quality: str | None = None
    custom_profile_hash: str | None = None


class RunEntry(Labelled, kw_only=True):
    run_id: str
    status: Completeness
    suite: str | None = None
    source_revision: str | int | None = None
    source_branch: str | None = None
    pipeline_id: int | None = None
    pipeline_url: str | None = None
    started_at: str | None = None
    finished_at: str | None = None
    duration_seconds: Annotated[int, msgspec.Meta(ge=0)] | None = None
    runner_id: str | None = None
    mettle: OurRun | None = None


class AttemptEntry(msgspec.Struct):
    outcome: Literal["passed", "failed", "skipped"]
    milliseconds: Milliseconds | None = None
    message: Annotated[int, msgspec.Meta(ge=0)] | None = None  # A position in the test's `messages`.


class OurCell(msgspec.Struct):
    labels: dict[str, str] = {}
    skipped_run_ids: list[str] = []
    passing_milliseconds: list[Milliseconds | None] = []
    attempts: dict[str, list[AttemptEntry]] = {}


class CellEntry(Labelled, kw_only=True):
    passing_run_ids: list[str]
    failing_run_ids: list[str]
    pass_count: Any = None
    fail_count: Any = None
    pass_rate: Any = None
    last_status: str | None = None
    last_run_id: str | None = None
    mettle: OurCell = msgspec.field(default_factory=OurCell)


class OurTest(msgspec.Struct):
    messages: list[str] = []
    file: str | None = None


class TestEntry(msgspec.Struct):
    test_id: str
    name: str
    results_by_context: list[CellEntry]
    suite: str | None = None
    module: str | None = None
    overall: Fields = {}
    mettle: OurTest = msgspec.field(default_factory=OurTest)


class OurHeader(msgspec.Struct):
    merged_versions: list[str] = []
    corrections: list[Correction] = []
    main_branch: str | None = None
    window_days: Annotated[int, msgspec.Meta(ge=1, le=36_500)] | None = None


class Header(msgspec.Struct):
    schema_version: int
    generated_at: str
    generator: Fields = {}
    window: Fields = {}
    mettle: OurHeader = msgspec.field(default_factory=OurHeader)


OVERALL_FIELDS: Final = ("pass_count", "fail_count", "pass_rate", "is_flaky", "flake_classification")
GENERATOR_FIELDS: Final = ("name", "version")
WINDOW_FIELDS: Final = ("retention_days", "oldest_run_uploaded_at", "newest_run_uploaded_at")
