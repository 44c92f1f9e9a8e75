"""The states that a process goes through as the suite runs, so that any test can start from its own."""

from collections.abc import Iterable

from .kinds import Contents
from .pages import Cell
from .tracking import Change, State


class Timeline:
    """The unmutated tests that change state are run once, in order. After that, their changes are replayed."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._past: list[list[Change]] = []  # What each of those tests changed.
        self._applied = 0
        self._recent: list[Change] = []
        self._mark = (0, 0, 0, 0)

    def begin(self) -> None:
        """Start a run that will be rolled back."""
        self._mark = self._state.mark()

    def note(self, changes: Iterable[Change]) -> None:
        self._recent += changes

    def keep(self) -> None:
        """Make the recent changes the next part of the past. What cannot be undone is there to stay."""
        self._state.catch_up()
        self._past.append([change for change in self._recent if change.cell.kind.write])
        self._applied, self._recent = len(self._past), []

    def roll_back(self) -> bool:
        """Undo the recent changes, which have all been noted. Says whether all of them could be undone."""
        oldest = {change.cell: change.old for change in reversed(self._recent)}
        self._recent = []
        new = set(self._state.cells[self._mark[0] :])
        is_undone = self._state.write(item for item in oldest.items() if item[0] not in new)
        self._state.forget(self._mark)
        return is_undone

    def move_to(self, tests: int) -> bool:
        """Go to the state that the first so many tests of the past leave. Says whether recent changes are gone."""
        is_undone = not self._recent or self.roll_back()
        wanted: dict[Cell, Contents] = {}
        for changes in self._past[self._applied : tests]:
            wanted.update((change.cell, change.new) for change in changes)
        for changes in reversed(self._past[tests : self._applied]):
            wanted.update((change.cell, change.old) for change in reversed(changes))
        self._state.write(wanted.items())
        self._applied = tests
        return is_undone
