"""What the user asked for on the command line: subjects, paths and mutations."""

import difflib
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from testmettle.model.errors import UserError
from testmettle.model.subjects import Mutation, Subject
from testmettle.model.wording import shell_line
from testmettle.mutation.identity import short_id

IDENTIFICATION = r"(?P<module>[^:]+):(?P<name>[^:]+):(?P<path>.+\.py):(?P<line>\d{1,9})"
SUBJECT_ID = re.compile(IDENTIFICATION)
MUTATION_ID = re.compile(rf"(?P<type>evil|neutral|noop):{IDENTIFICATION}:(?P<code>[^:]+)")
IN_FILE = re.compile(r"(?P<path>.+\.py)::?(?:(?P<line>\d{1,9})|(?P<name>[^\d].*))")
EXPRESSION = re.compile(r"(?P<module>[\w.*?-]+)(?::(?P<name>[^:]+))?")
SHORT_ID = re.compile(r"[0-9a-f]{4,8}")

FORMS = "Give a path, a module (`pkg.mod`, `pkg.mod*`), a subject (`pkg.mod:Class.method`) or a mutation's id."


@dataclass(frozen=True)
class Term:
    """One argument. It picks files by path or by module, and then narrows them by whatever else is set."""

    argument: str
    path: PurePosixPath | None = None  # A file or a folder, relative to the root.
    module: str | None = None
    name: str | None = None
    line: int | None = None
    subject_id: str | None = None
    code: str | None = None
    short_id: str | None = None  # Of a mutation that no session has, so that all code must be searched.

    def covers(self, path: str, module: str) -> bool:
        if self.path is not None and (not self.path.parts or f"{path}/".startswith(f"{self.path}/")):
            return True
        if self.module is None:
            return False
        return is_within(module, self.module) if self.name is None else fnmatchcase(module, self.module)

    def matches(self, subject: Subject) -> bool:
        return (
            self.covers(subject.path, subject.module)
            and (self.name is None or is_within(subject.name, self.name))
            and (self.line is None or subject.first_line <= self.line <= subject.last_line)
            and self.subject_id in (None, subject.identification)
        )

    def keeps(self, mutation: Mutation) -> bool:
        subject = mutation.subject
        if self.short_id and self.short_id != short_id(subject.expression, subject.path, mutation.code):
            return False
        return self.code in (None, mutation.code) and self.matches(subject)

    def ignores(self, subject: Subject) -> bool:
        """In `ignore`, a dot may stand for the colon: `*.__repr__`."""
        is_dotted = self.module is not None and self.name is None
        return self.matches(subject) or (is_dotted and is_within(f"{subject.module}.{subject.name}", self.argument))

    def insists_on(self, subject: Subject, ignoring: "Term") -> bool:
        """Whoever names the very thing that a setting ignores means it."""
        is_exact = self.line is not None or self.subject_id is not None or self.name == subject.name
        return is_exact or self.argument == ignoring.argument


@dataclass(frozen=True)
class Selection:
    """All that any of its terms selects; with none, everything."""

    terms: tuple[Term, ...] = ()
    ignored: tuple[Term, ...] = ()

    @property
    def is_everything(self) -> bool:
        return not self.terms

    @property
    def names_only_mutations(self) -> bool:
        return bool(self.terms) and all(term.code or term.short_id for term in self.terms)

    def matches(self, subject: Subject) -> bool:
        ignoring = [term for term in self.ignored if term.ignores(subject)]
        if self.is_everything:
            return not ignoring
        terms = (term for term in self.terms if term.matches(subject))
        return any(all(term.insists_on(subject, other) for other in ignoring) for term in terms)

    def keeps(self, mutation: Mutation) -> bool:
        return self.is_everything or any(term.keeps(mutation) for term in self.terms)

    def require_matches(self, subjects: Sequence[Subject], mutations: Sequence[Mutation] | None = None) -> None:
        """Refuse an argument that selects nothing. Mutation ids are checked in full only if `mutations` is given."""
        for term in self.terms:
            if not any(map(term.matches, subjects)):
                # The shell expands `pkg/*.py` to an empty `__init__.py` too.
                if term.argument.endswith("__init__.py") and any(map(self.matches, subjects)):
                    continue
                raise _no_subject(term, [subject for subject in subjects if term.covers(subject.path, subject.module)])
            if (term.code or term.short_id) and mutations is not None and not any(map(term.keeps, mutations)):
                raise _no_mutation(term, mutations)
        if self.ignored and subjects and not any(map(self.matches, subjects)):
            raise UserError(
                "`ignore` in [tool.mettle] leaves out all the selected code.",
                "Narrow it, or name a subject in full: `pkg.mod:function`.",
            )


def parse_selection(arguments: Sequence[str], root: Path, cwd: Path) -> Selection:
    return Selection(tuple(_parse(argument, root, cwd) for argument in dict.fromkeys(arguments)))


def is_within(dotted: str, pattern: str) -> bool:
    """Whether `pattern` names `dotted`, or a package or class that holds it."""
    return fnmatchcase(dotted, pattern) or fnmatchcase(dotted, f"{pattern}.*")


def did_you_mean(options: Iterable[str]) -> str:
    """A question with a space after it, or nothing."""
    quoted = [f"`{option}`" for option in dict.fromkeys(options)][:3]
    return f"Did you mean {' or '.join(quoted)}? " if quoted else ""


def closest(word: str, options: Iterable[str]) -> list[str]:
    """Those that end with `word`, which lacks its class or folder, and then those that are spelled like it."""
    known = sorted(set(options))
    return [option for option in known if option.endswith((f".{word}", f"/{word}"))] or difflib.get_close_matches(
        word, known
    )


def _parse(argument: str, root: Path, cwd: Path) -> Term:
    if match := MUTATION_ID.fullmatch(argument):
        subject_id = argument[match.start("module") : match.end("line")]
        if match["type"] != "evil":
            raise UserError(
                f"`{argument}` is a control, which runs with its subject.", f"Select the subject: `{subject_id}`."
            )
        return Term(argument, PurePosixPath(match["path"]), subject_id=subject_id, code=match["code"])
    if match := SUBJECT_ID.fullmatch(argument):
        return Term(argument, PurePosixPath(match["path"]), subject_id=argument)
    if match := IN_FILE.fullmatch(argument):
        name = match["name"] and match["name"].replace("::", ".")
        line = int(match["line"]) if match["line"] else None
        return Term(argument, _inside(match["path"], root, cwd), name=name, line=line)
    if argument.endswith(".py") or "/" in argument or os.sep in argument or argument in (".", ".."):
        return Term(argument, _inside(argument, root, cwd))
    is_folder = bool(argument) and os.path.isdir(cwd / argument)
    if match := EXPRESSION.fullmatch(argument):
        # A bare word may be both a folder here and a package elsewhere.
        return Term(argument, _inside(argument, root, cwd) if is_folder else None, match["module"], match["name"])
    if is_folder:
        return Term(argument, _inside(argument, root, cwd))
    raise UserError(f"`{argument}` is not a subject, a path or a mutation.", FORMS)


def _inside(written: str, root: Path, cwd: Path) -> PurePosixPath:
    path = Path(os.path.realpath(cwd / written))
    if not path.is_relative_to(root.resolve()):
        raise UserError(
            f"`{written}` leads to {path}, outside the project at {root}.",
            "Run mettle from the project that holds it.",
        )
    return PurePosixPath(path.relative_to(root.resolve()).as_posix())


def _no_subject(term: Term, nearby: list[Subject]) -> UserError:
    """`nearby` holds the subjects of the files that the term picks."""
    problem = f"No subject matches `{term.argument}`."
    options = []
    if not nearby:
        problem += " It names no function or statement that can be mutated."
    elif term.subject_id:
        problem += " The code may have moved."
        same = [subject.identification for subject in nearby if term.subject_id.startswith(f"{subject.expression}:")]
        options = [term.argument.replace(term.subject_id, moved) for moved in same]
    elif term.name:
        outer = [subject.name for subject in nearby if term.name.startswith(f"{subject.name}.")]
        classes = [subject.name.rpartition(".")[0] for subject in nearby if "." in subject.name]
        names = outer or closest(term.name, [*classes, *(subject.name for subject in nearby)])
        options = [subject.module + ":" + name for name in names for subject in nearby if is_within(subject.name, name)]
    elif (line := term.line) is not None:
        nearest = min(nearby, key=lambda subject: min(abs(subject.first_line - line), abs(subject.last_line - line)))
        options = [f"{nearest.path}:{nearest.first_line}"]
    return UserError(problem, f"{did_you_mean(options)}`mettle list subjects` shows them all.")


def _no_mutation(term: Term, mutations: Sequence[Mutation]) -> UserError:
    if not term.subject_id:
        return UserError(
            f"No mutation matches `{term.argument}`. Its subject has changed, or its operator is not in use.",
            "`mettle run` gives the ids of the code as it is now.",
        )
    siblings = {mutation.code: mutation.identification for mutation in mutations if term.matches(mutation.subject)}
    options = [siblings[code] for code in closest(term.code or "", siblings)]
    return UserError(
        f"No mutation matches `{term.argument}`. Its subject has changed, or its operator is not in use.",
        f"{did_you_mean(options)}`mettle list mutations {shell_line(term.subject_id)}` shows the subject's mutations.",
    )
