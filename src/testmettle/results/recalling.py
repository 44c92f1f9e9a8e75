"""Finds the mutations that a user names, in past sessions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from testmettle.model.errors import UserError
from testmettle.model.subjects import Subject
from testmettle.mutation.identity import SHORT_ID_LENGTH, short_id
from testmettle.project.selection import MUTATION_ID, SHORT_ID, Selection, Term, parse_selection
from testmettle.project.settings import Settings
from testmettle.results.files import OnDamage
from testmettle.results.past_sessions import past_sessions
from testmettle.results.review import Mutant, Review
from testmettle.results.reviewing import load_review, review_of
from testmettle.results.schema import Session

LINES = re.compile(r"(?P<path>.+\.py):(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?")


class Memory:
    """The project's sessions, newest first, each read once and only if it is needed."""

    def __init__(self, root: Path, settings: Settings, on_damage: OnDamage, session_id: str | None = None) -> None:
        self.root = root
        self._read = [] if session_id is None else [load_review(root, settings, session_id, on_damage)]
        self._sessions: list[Session] = [review.session for review in self._read]
        self._unread = past_sessions(root, settings, on_damage) if session_id is None else iter(())

    def _each_session(self) -> Iterator[Session]:
        yield from list(self._sessions)
        for session in self._unread:
            self._sessions.append(session)
            yield session

    def _review(self, session: Session) -> Review:
        if not (known := [review for review in self._read if review.session is session]):
            self._read.append(review_of(self.root, session))
        return known[0] if known else self._read[-1]

    def by_id(self, written: str) -> Mutant | None:
        """From the newest session that has it. The start of a short id is enough, and so is a full id's last part."""
        text = written if ":" in written else written.lower()
        for session in self._each_session():
            if not _may_hold(session, text):
                continue
            mutants = self._review(session).mutants
            found = [one for one in mutants if text in (one.identification, one.id)]
            found = found or [one for one in mutants if any(name.startswith(text) for name in _names(one))]
            if len(found) > 1:
                options = ", ".join(f"{one.id} ({one.path}:{one.line})" for one in found[:5])
                raise UserError(f"{len(found)} mutations go by `{written}`.", f"Give one of these ids: {options}.")
            if found:
                return found[0]
        return None

    def latest(self, wanted: Callable[[Mutant], bool], may_be_empty: bool = False) -> list[Mutant]:
        """From the newest run that has any, as brought up to date by later runs of single mutations."""
        found: dict[str, Mutant] = {}
        for review in self.reviews():
            mutants = {mutant.id: mutant for mutant in review.mutants if wanted(mutant)}
            found = mutants | found
            if (mutants or may_be_empty) and not review.is_retry:
                break
        return list(found.values())

    def reviews(self) -> Iterator[Review]:
        return map(self._review, self._each_session())

    def require_session(self) -> None:
        if next(self._each_session(), None) is None:
            raise UserError(f"There is no readable session for {self.root}.", "`mettle run` records one.")

    def find(self, argument: str, cwd: Path) -> tuple[list[Mutant], bool]:
        """By an id, lines (`cart.py:12-15`), a subject or a path; and whether it was an id."""
        self.require_session()
        is_id = bool(SHORT_ID.fullmatch(argument.lower()) or argument.startswith("evil:"))
        if is_id and (mutant := self.by_id(argument)):
            return [mutant], True
        if not argument.startswith("evil:") and (mutants := self.latest(_place_test(argument, self.root, cwd))):
            return mutants, False
        raise UserError(
            f"No session has a mutation {'with the id' if is_id else 'at'} `{argument}`.",
            "Give an id or a place as `mettle run` prints it. `mettle session show` prints them again.",
        )


def with_recalled_mutations(root: Path, settings: Settings, selection: Selection) -> tuple[Selection, tuple[str, ...]]:
    """Ids become the mutations that they stand for. Also gives the operators that make these, where they are known."""
    memory, terms, operators = Memory(root, settings, lambda damage: None), [], []
    for term in selection.terms:
        is_short = SHORT_ID.fullmatch(term.argument) and term.path is None
        mutant = memory.by_id(term.argument) if is_short or MUTATION_ID.fullmatch(term.argument) else None
        if mutant and is_short:  # Not by its line, which may have moved.
            name = mutant.expression.partition(":")[2]
            term = Term(term.argument, PurePosixPath(mutant.path), name=name, code=mutant.code)
        elif is_short and len(term.argument) == SHORT_ID_LENGTH:
            term = Term(term.argument, PurePosixPath(), short_id=term.argument)
        terms.append(term)
        operators.append(mutant.operator if mutant else None)
    known = tuple(dict.fromkeys(filter(None, operators)))
    is_enough = all(operators) and len(known) == 1  # Of two operators, one may stand in for the other's edit.
    usual = () if is_enough or not known else settings.operators or ("default",)
    return replace(selection, terms=tuple(terms)), (*usual, *known)


def _names(mutant: Mutant) -> tuple[str, ...]:
    return short_id(mutant.expression, mutant.path, mutant.code), mutant.code, short_id(mutant.identification)


def _may_hold(session: Session, text: str) -> bool:
    """Spares reading the journal of a session that cannot."""
    mutants = Review(session).mutants
    return any(text == one.identification or any(name.startswith(text) for name in _names(one)) for one in mutants)


def _place_test(argument: str, root: Path, cwd: Path) -> Callable[[Mutant], bool]:
    lines = LINES.fullmatch(argument)
    written = lines["path"] if lines else argument
    # Reports give paths from the root, wherever they are read.
    start = root if (root / written).is_file() and not (cwd / written).exists() else cwd
    [term] = parse_selection([written], root, start).terms
    wanted = range(int(lines["first"]), int(lines["last"] or lines["first"]) + 1) if lines else None

    def is_there(mutant: Mutant) -> bool:
        module, _, name = mutant.expression.partition(":")
        subject = Subject(mutant.path, module, name, mutant.subject.first_line or 0, mutant.subject.source, True)
        return term.matches(subject) and (wanted is None or mutant.line in wanted)

    return is_there
