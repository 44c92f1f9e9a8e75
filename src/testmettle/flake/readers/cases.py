"""What every reader produces."""

from dataclasses import dataclass

import msgspec

from testmettle.flake.model import UNTIMED, Completeness

DEEPEST = 200  # Levels of nesting.


class Case(msgspec.Struct, array_like=True, gc=False):
    """One attempt at one test, as a report lists it."""

    suite: str
    classname: str
    name: str
    outcome: int
    milliseconds: int = UNTIMED
    message: str = ""
    host: str = ""  # One name on two hosts is two results, not a retry.
    instance: str = ""  # Tells apart different tests that a report gives the same name.
    teardown: bool = False  # Belongs to the attempt before it, if that one failed.
    by_pytest: bool = False
    report: int = 0  # Which of the command's files it came from.


@dataclass
class Summary:
    """What a report says about its run. It is whole once the last case has been read."""

    status: Completeness = "unknown"
    started_at: float | None = None
    finished_at: float | None = None
    hides_retries: bool = False  # pytest-rerunfailures writes a failed attempt as if it had passed.
    has_failure_outside_tests: bool = False  # One that belongs to no test.

    def cover(self, start: float | None, finish: float | None = None) -> None:
        if start is not None and (self.started_at is None or start < self.started_at):
            self.started_at = start
        if finish is not None and (self.finished_at is None or finish > self.finished_at):
            self.finished_at = finish


class Unreadable(Exception):
    """The file is damaged or past a limit. The cause completes a sentence that starts with its name."""

    def __init__(self, cause: str, remedy: str = "Write the report again, or leave it out.") -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy


class CutOff(Unreadable):
    def __init__(self) -> None:
        super().__init__("is cut off", "Check that the test runner had finished writing it, or leave it out.")


class TooDeep(Unreadable):
    def __init__(self) -> None:
        super().__init__(f"is nested more than {DEEPEST} deep", "Leave it out.")


class TooLong(Unreadable):
    def __init__(self, what: str, limit: int) -> None:
        super().__init__(f"has {what} longer than {limit >> 20} MB", "Shorten it, or leave it out.")


class OtherKind(Exception):
    """The file is sound, but no test report. The argument says what it is."""
