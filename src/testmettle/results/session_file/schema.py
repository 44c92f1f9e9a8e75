"""The session file, key for key. Ruby's mutant deletes a file that has any other key, so add none."""

import base64
from typing import Annotated, Literal

import msgspec

from testmettle.model.results import Kind

SESSION_ID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class LogCapture(msgspec.Struct, frozen=True, kw_only=True):
    type: Literal["string", "binary"]
    content: str

    @classmethod
    def of(cls, raw: bytes) -> "LogCapture":
        try:
            return cls(type="string", content=raw.decode())
        except UnicodeDecodeError:
            return cls(type="binary", content=base64.b64encode(raw).decode())


Log = LogCapture | str
"""Old versions of mutant wrote a plain string."""


def log_bytes(log: Log) -> bytes:
    if isinstance(log, str):
        return log.encode()
    if log.type == "string":
        return log.content.encode()
    try:
        return base64.b64decode(log.content)
    except ValueError:
        return b"(This log is not valid base64.)"


class ExceptionRecord(msgspec.Struct, frozen=True, kw_only=True):
    backtrace: list[str]
    message: str
    original_class: str


class ProcessStatus(msgspec.Struct, frozen=True, kw_only=True):
    exitstatus: int | None  # Mutant writes null after a signal; we write 128 + the signal.


class TestResult(msgspec.Struct, frozen=True, kw_only=True):
    __test__ = False  # Not a test class, whoever imports it.

    job_index: int | None
    output: Log
    passed: bool
    runtime: float


class IsolationResult(msgspec.Struct, frozen=True, kw_only=True):
    exception: ExceptionRecord | None
    log: Log
    process_status: ProcessStatus | None
    timeout: float | None  # The limit that was exceeded, not the time taken.
    value: TestResult | None


class MutationResult(msgspec.Struct, frozen=True, kw_only=True):
    isolation_result: IsolationResult
    mutation_diff: str | None
    mutation_identification: str
    mutation_source: str
    mutation_type: Kind
    runtime: float


class CoverageCriteria(msgspec.Struct, frozen=True, kw_only=True):
    process_abort: bool
    test_result: bool  # For a control: the tests passed.
    timeout: bool


class CoverageResult(msgspec.Struct, frozen=True, kw_only=True):
    mutation_result: MutationResult
    criteria_result: CoverageCriteria

    def with_source(self, source: str) -> "CoverageResult":
        mutation = msgspec.structs.replace(self.mutation_result, mutation_source=source)
        return msgspec.structs.replace(self, mutation_result=mutation)


class SubjectResult(msgspec.Struct, frozen=True, kw_only=True):
    amount_mutations: Annotated[int, msgspec.Meta(ge=0)]  # As planned, controls included.
    coverage_results: list[CoverageResult]
    expression_syntax: str
    identification: str
    source: str
    source_path: str
    tests: list[str]


class Session(msgspec.Struct, frozen=True, kw_only=True):
    killtime: float
    mutant_version: str
    pid: int
    ruby_version: str
    runtime: float
    session_id: Annotated[str, msgspec.Meta(pattern=rf"\A{SESSION_ID}\Z")]
    subject_results: list[SubjectResult]
