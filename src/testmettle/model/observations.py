"""What was seen when the tests ran with a survivor and without it, and the test that would catch it."""

from dataclasses import dataclass
from typing import Literal

from .trials import TestId
from .wording import counted, ticked

Reached = Literal["nothing", "subject", "test", "failure", "unknown"]
"""How far a difference gets: there is none; it is lost on its way; a test has it; a test fails; or none could tell."""


@dataclass(frozen=True)
class Difference:
    """One value with the mutation and without. Values are written as Python writes them."""

    what: str  # An expression of the test's, or words with code in backticks.
    original: str
    mutated: str
    test: TestId


@dataclass(frozen=True)
class Host:
    """A test function, as a place to add to."""

    test: TestId
    path: str
    line: int


@dataclass(frozen=True)
class Suggestion:
    """Code that passes, and fails with some mutations."""

    kind: Literal["assertion", "test"]
    path: str
    line: int  # It goes after this one.
    test: str  # The function that it extends or is.
    code: str
    imports: tuple[str, ...] = ()  # Statements that the file must gain.
    catches: tuple[str, ...] = ()  # Short ids.


@dataclass(frozen=True)
class Candidate:
    """Code that told one mutant from the original, and is yet to be proved."""

    kind: Literal["assertion", "test"]
    path: str
    line: int  # It goes after this one.
    test: str  # The function that it extends, or a name for the new one.
    indentation: str = ""  # Of a new test's `def`. Only a method has any.
    opening: str = ""  # Indented lines, which several checks can share.
    check: str = ""
    imports: tuple[str, ...] = ()
    import_line: int = 0  # They go after this one.
    shares_opening: bool = True  # Not if the check itself makes the call.
    repeats: bool = False  # It makes a call of its test's again, which may change what follows.
    cost: int = 0  # To a reader.
    catches: str = ""


@dataclass(frozen=True)
class Observation:
    reached: Reached
    subject: str  # Its name.
    tests: int = 0  # How many were watched,
    covering: int = 0  # of so many that run the line.
    calls: int = 0  # Of the subject, in those tests.
    inputs: tuple[str, ...] = ()  # Some of those calls.
    unsteady: bool = False  # Some values were not compared, since the clock or chance may decide them.
    in_subject: Difference | None = None
    in_test: Difference | None = None
    host: Host | None = None  # The best test to extend.
    suggestion: Suggestion | None = None
    excuse: str = ""  # Why there is no suggestion, if one was looked for.

    @property
    def sentence(self) -> str:
        """Say which of the cases holds, with code in backticks."""
        has_gaps = self.unsteady and self.reached in ("nothing", "subject")
        return self._case + (" Values that may vary from run to run were not compared." if has_gaps else "")

    @property
    def _case(self) -> str:
        tests = counted(self.tests, "test") + (f" (of {self.covering:,})" if self.tests < self.covering else "")
        if self.reached == "test" and self.in_test:
            return f"The difference reaches a test, and is not checked: {_worded(self.in_test)}."
        if self.reached == "subject" and self.in_subject:
            lost = f"No value that the {tests} got showed it."
            return f"The difference is lost before it reaches a test: {_worded(self.in_subject)}. {lost}"
        if self.reached == "failure" and self.in_test:
            return f"`{self.in_test.test}` now fails with this mutation."
        if self.reached == "nothing" and self.calls:
            same = f"no change showed in what `{self.subject}` returned, raised or left in its arguments"
            return f"No input seen makes a difference: in {counted(self.calls, 'call')} from {tests}, {same}."
        if self.reached == "nothing":
            return f"No input seen makes a difference: no change showed in the values that the {tests} got."
        return "Its tests could not be watched: they do not pass by themselves, or give other values each time."

    @property
    def details(self) -> list[str]:
        """Give further sentences: where the difference begins, the inputs seen, and the test to extend."""
        found = []
        if (
            self.reached == "test"
            and self.in_subject
            and self.in_test
            and _values(self.in_subject) != _values(self.in_test)
        ):
            found.append(f"It begins where {_worded(self.in_subject)}.")
        if self.reached == "nothing" and self.inputs:
            found.append(f"Inputs seen: {', '.join(map(ticked, self.inputs))}.")
        if host := self.host:
            found.append(f"Best test to extend: {ticked(host.test)}, at {ticked(f'{host.path}:{host.line}')}.")
        return found


def _worded(difference: Difference) -> str:
    return f"{difference.what} is {ticked(difference.mutated)} instead of {ticked(difference.original)}"


def _values(difference: Difference) -> tuple[str, str]:
    return difference.original, difference.mutated
