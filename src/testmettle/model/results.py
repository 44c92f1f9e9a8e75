"""What a run learned about one mutation."""

from dataclasses import dataclass
from typing import Literal

from .flaky import Control
from .trials import Trial, Verdict

Kind = Literal["evil", "neutral", "noop"]
"""A real mutation, or one of the two controls that change nothing."""


@dataclass(frozen=True)
class Result:
    kind: Kind
    subject: str  # Its identification.
    code: str
    verdict: Verdict
    trial: Trial | None  # The one that decided, if any had to run.
    runtime: float = 0.0  # Of all its trials.
    killers: tuple[int, ...] | None = None  # With `--matrix`: the place in the suite of each test that catches it.
    controls: tuple[Control, ...] = ()  # Of the flaky tests that failed.

    @property
    def identification(self) -> str:
        return f"{self.kind}:{self.subject}:{self.code}"
