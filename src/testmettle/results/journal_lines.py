"""The lines of a journal, key for key. They are spelled out here so that the model can change and the file not.

A reader tells lines apart by their keys: `ending`, `tests`, `samples`, `places` and `result` each mean one kind. It
passes over a line or a key that it does not know, so adding one needs no new format.
"""

from typing import Annotated, Any, TypedDict

import msgspec

from testmettle.model.flaky import Control
from testmettle.model.results import Kind, Result
from testmettle.model.subjects import Position
from testmettle.model.trials import HarnessError, TestId, Trial, Verdict, judge
from testmettle.project.settings import Criteria
from testmettle.results.entries import RunInfo
from testmettle.results.sampling import Sample

FORMAT = 1

Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 53)]


class _Facts(TypedDict, total=False):
    """Those whose shape a reader relies on. There may be others."""

    sources: dict[str, str]
    gone: list[str]
    skipped: list[str]


class Header(msgspec.Struct):
    format: int
    session_id: str
    fingerprint: str
    facts: dict[str, Any] = {}

    def __post_init__(self) -> None:
        msgspec.convert(self.facts, _Facts)


class StoredTrial(msgspec.Struct):
    """Each field is the `Trial`'s of the same name."""

    route: str
    worker: int = 0
    status: int | None = None
    finished: bool = False
    started: int = 0
    failed: tuple[TestId, ...] = ()
    killer: int | None = msgspec.field(default=None, name="culprit")
    tolerated: tuple[int, ...] = msgspec.field(default=(), name="culprits")
    exceeded: str | None = None
    limit: float | None = None
    runtime: float = 0.0
    output: str = ""
    log: str = ""
    error: HarnessError | None = None
    refusal: str = ""

    @classmethod
    def of(cls, trial: Trial) -> "StoredTrial":
        return cls(*(getattr(trial, name) for name in cls.__struct_fields__))

    def restored(self) -> Trial:
        return Trial(**msgspec.structs.asdict(self))


class StoredResult(msgspec.Struct):
    kind: Kind
    subject: str
    code: str
    trial: StoredTrial | None
    trusted: bool = True  # Whether the trial alone gives the verdict. The first release works it out from these two.
    runtime: float = 0.0
    killers: tuple[int, ...] | None = None
    controls: tuple[Control, ...] = ()

    @classmethod
    def of(cls, result: Result) -> "StoredResult":
        return cls(
            kind=result.kind,
            subject=result.subject,
            code=result.code,
            trial=StoredTrial.of(result.trial) if result.trial else None,
            trusted=result.verdict is judge(result.trial),
            runtime=result.runtime,
            killers=result.killers,
            controls=result.controls,
        )

    def restored(self, verdict: Verdict) -> Result:
        trial = self.trial.restored() if self.trial else None
        return Result(self.kind, self.subject, self.code, verdict, trial, self.runtime, self.killers, self.controls)


class StoredSubject(msgspec.Struct):
    identification: str
    expression: str
    path: str
    source: str
    mutations: Count


class StoredExport(msgspec.Struct):
    """Says that a session file of this size was made from the lines above."""

    size: Count
    tool: str
    language: str
    pid: int
    runtime: float
    killtime: float
    criteria: Criteria

    @classmethod
    def of(cls, run: RunInfo, size: int) -> "StoredExport":
        return cls(size, run.tool, run.language, run.pid, run.runtime, run.killtime, run.criteria)

    def restored(self) -> RunInfo:
        return RunInfo(self.tool, self.language, self.pid, self.runtime, self.killtime, self.criteria)


class Line(msgspec.Struct, omit_defaults=True):
    """Any line after the header."""

    tests: list[TestId] | None = None
    subject: StoredSubject | None = None
    result: StoredResult | None = None
    verdict: Verdict | None = None
    operator: str | None = None
    line: int | None = None
    span: tuple[Position, Position] | None = None
    edit: tuple[Count, Count, str] | None = None  # The offset, how much is removed, and what is inserted.
    reach: int | None = None  # Numbers a list of places. The subjects and results that share the list cite it.
    places: tuple[int, ...] | None = None
    export: StoredExport | None = None
    samples: list[Sample] | None = None
    ending: str | None = None
    account: Any = None
