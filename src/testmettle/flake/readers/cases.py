"""What every reader produces."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

import msgspec

from testmettle.flake.model import UNTIMED, Completeness

DEEPEST = 200  # Levels of nesting: far more than any report has, and well within Python's recursion limit.
MOST_UNLISTED_RETRIES = 100  # More than any runner makes, so that a wild count cannot fill the memory.

Span = tuple[float, float | None]  # Start and finish, in Unix seconds.


class Case(msgspec.Struct, array_like=True, gc=False):
    """One attempt at one test, as a report lists it."""

    suite: str
    classname: str
    name: str
    outcome: int
    milliseconds: int = UNTIMED
    message: str = ""
    host: str = ""  # One name on two hosts is two results, not a retry.
    file: str = ""  # With forward slashes. It tells apart tests that would otherwise share an id.
    listed_suite: str = ""  # The report's own name for the suite, where that is too changeable for an id.
    instance: str = ""  # The producer's own id, which tells apart tests that it gives the same name.
    is_retry: bool = False  # If an earlier case has its name, the producer means another attempt at that test.
    is_cached: bool = False  # The runner only repeated the result of an earlier run.
    is_teardown: bool = False  # It belongs to the attempt before it, if that one failed.
    by_pytest: bool = False
    report: int = 0  # Which of the command's files it came from.


@dataclass
class Summary:
    """What a report says about its run. It is whole once the last case has been read."""

    status: Completeness = "unknown"
    spans: set[Span] = field(default_factory=set)  # One for each part that has a time of its own.
    hides_retries: bool = False  # pytest-rerunfailures writes a failed attempt as if it had passed.
    has_failure_outside_tests: bool = False
    abnormal_statuses: Container[int] = ()  # With these its runner says that more went wrong than tests.

    def cover(self, start: float | None, finish: float | None = None) -> None:
        """Note when a part of the run took place, if its start is known."""
        if start is not None:
            self.spans.add((start, finish if finish is not None and finish >= start else None))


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


def known_outcome(word: str, outcomes: Mapping[str, int]) -> int:
    """Read a format's word for an outcome. Guessing at another could hide a failure."""
    try:
        return outcomes[word.strip().lower()]
    except KeyError:
        raise Unreadable(
            f"has the status `{word[:80]}`, which its format does not define", f"Use one of: {', '.join(outcomes)}."
        ) from None
