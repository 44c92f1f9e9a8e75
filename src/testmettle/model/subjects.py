"""Subjects, and the mutations made of them."""

from dataclasses import dataclass

Position = tuple[int, int]
"""A line, from 1, and a column in UTF-8 bytes, from 0: what `ast` gives."""


@dataclass(frozen=True)
class Subject:
    """A function or method with all that is nested in it, or one statement at module or class level."""

    path: str  # Relative to the project, with `/`.
    module: str
    name: str  # `Class.method`; for a statement, the name that it binds, else `<module>`.
    first_line: int
    source: str  # Whole lines as they stand in the file, with `\n` line ends, and none after the last.
    is_function: bool

    @property
    def expression(self) -> str:
        return f"{self.module}:{self.name}"

    @property
    def identification(self) -> str:
        return f"{self.expression}:{self.path}:{self.first_line}"

    @property
    def last_line(self) -> int:
        return self.first_line + self.source.count("\n")


@dataclass(frozen=True)
class Edit:
    """One stretch of a subject's source, and what takes its place. It counts in characters."""

    offset: int
    removed: int
    inserted: str

    def applied(self, source: str) -> str:
        """Return the source with this edit made."""
        return source[: self.offset] + self.inserted + source[self.offset + self.removed :]


@dataclass(frozen=True)
class Mutation:
    """One small edit of a subject."""

    subject: Subject
    operator: str
    edit: Edit
    code: str  # Depends only on the subject's text and the edit; unique within the subject.
    start: Position  # The node that the operator changed, in the original file.
    end: Position
    line: int  # Where the first changed character stands.

    @property
    def source(self) -> str:
        """The subject's lines with the edit made. Not kept: a long subject has thousands of mutations."""
        return self.edit.applied(self.subject.source)

    @property
    def identification(self) -> str:
        return f"evil:{self.subject.identification}:{self.code}"
