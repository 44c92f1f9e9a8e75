"""What a run learned about one mutation."""

from dataclasses import dataclass
from typing import Literal

from .suspects import Control
from .trials import Trial, Verdict, judge


@dataclass(frozen=True)
class Result:
    kind: Literal["evil", "neutral", "noop"]
    subject: str  # Its identification.
    code: str
    trial: Trial | None  # The one that decided; none when no test reaches the mutation.
    trusted: bool = True
    runtime: float = 0.0  # Of all its trials.
    killers: tuple[int, ...] | None = None  # With `--matrix`: the place in the suite of each test that catches it.
    controls: tuple[Control, ...] = ()  # Of the suspects that failed.

    @property
    def identification(self) -> str:
        return f"{self.kind}:{self.subject}:{self.code}"

    @property
    def verdict(self) -> Verdict:
        return judge(self.trial, self.trusted)
