"""Finds the mutations that a user names, in past sessions."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from testmettle.model.errors import UserError
from testmettle.model.subjects import Subject
from testmettle.mutation.identity import SHORT_ID_LENGTH, short_id
from testmettle.project.selection import MUTATION_ID, SHORT_ID, Selection, Term, parse_selection
from testmettle.project.settings import Settings
from testmettle.results.files import OnDamage
from testmettle.results.mutants import Mutant
from testmettle.results.review import Review
from testmettle.results.store import load_review, past_sessions, review_of

LINES = re.compile(r"(?P<path>.+\.py):(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?")


class PastSessions:
    """The project's sessions, newest first, each read once and only if it is needed."""

    def __init__(self, root: Path, settings: Settings, on_damage: OnDamage, session_id: str | None = None) -> None:
        self.root = root
        self._named: dict[Review, list[tuple[str, int]]] = {}  # Sorted, since a retry may look up thousands of ids.
        self._read = [] if session_id is None else [load_review(root, settings, session_id, on_damage)]
        self._unread = past_sessions(root, settings, on_damage) if session_id is None else iter(())

    def reviews(self) -> Iterator[Review]:
        yield from list(self._read)
        for entries in self._unread:
            self._read.append(review_of(self.root, entries))
            yield self._read[-1]

    def newest_run(self) -> Review | None:
        """Find the newest session that is more than a retry of single mutations."""
        return next((review for review in self.reviews() if not review.is_retry), None)

    def by_id(self, written: str) -> Mutant | None:
        """Find a mutation in the newest session that has it. The start of a short id, or of a code, is enough."""
        text = written if ":" in written else written.lower()
        for review in self.reviews():
            if review not in self._named:
                self._named[review] = sorted(
                    (name, place) for place, one in enumerate(review.mutants) for name in _names(one)
                )
            names = self._named[review]
            starting = names[bisect_left(names, (text,)) : bisect_left(names, (f"{text}\U0010ffff",))]
            near = [review.mutants[place] for place in sorted({place for _, place in starting})]
            found = [one for one in near if text in (one.identification, one.id)] or ([] if ":" in text else near)
            if len(found) > 1:
                options = ", ".join(f"{one.id} ({one.path}:{one.line})" for one in found[:5])
                raise UserError(f"{len(found)} mutations go by `{written}`.", f"Give one of these ids: {options}.")
            if found:
                return found[0]
        return None

    def latest(self, wanted: Callable[[Mutant], bool], may_be_empty: bool = False) -> list[Mutant]:
        """Give the wanted mutations of the newest run that has any, as later retries of single ones left them."""
        found: dict[str, Mutant] = {}
        for review in self.reviews():
            mutants = {mutant.id: mutant for mutant in review.mutants if wanted(mutant)}
            found = mutants | found
            if (mutants or may_be_empty) and not review.is_retry:
                break
        return list(found.values())

    def require_session(self) -> None:
        if next(self.reviews(), None) is None:
            raise UserError(f"There is no readable session for {self.root}.", "`mettle run` records one.")

    def find(self, argument: str, cwd: Path) -> tuple[list[Mutant], bool]:
        """Find mutations by an id, lines (`cart.py:12-15`), a subject or a path. Also tell whether it was an id."""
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
    """Turn ids into the mutations that they stand for. Also give the operators that make these, if they are known."""
    past = PastSessions(root, settings, lambda damage: None)
    terms, operators = [], []
    for term in selection.terms:
        is_short = SHORT_ID.fullmatch(term.argument) and term.path is None
        mutant = past.by_id(term.argument) if is_short or MUTATION_ID.fullmatch(term.argument) else None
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
    own = mutant.identification
    return short_id(mutant.expression, mutant.path, mutant.code), mutant.code, short_id(own), own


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
