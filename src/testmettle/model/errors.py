"""Errors that a user can act on. Only the command line prints them and picks the exit status."""


class UserError(Exception):
    """Bad usage or input."""

    def __init__(self, problem: str, remedy: str, detail: str = "") -> None:
        super().__init__(f"{problem} {remedy}")
        self.problem = problem
        self.remedy = remedy
        self.detail = detail  # Another program's output, shown between the two.


class CannotJudge(UserError):
    """The tests fail, or reach none of the project's source, so no score would mean anything."""
