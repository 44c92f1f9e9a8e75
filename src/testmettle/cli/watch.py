"""What `mettle run --watch` prints."""

from collections.abc import Iterable

from testmettle.cli.ending import end_run, remark_on
from testmettle.cli.output import complain, say, tell
from testmettle.cli.progress import Display
from testmettle.model.errors import UserError
from testmettle.model.wording import counted, one_line, some
from testmettle.report.mutation.changes import news_since
from testmettle.report.mutation.sessions import summary
from testmettle.results.review import Review
from testmettle.results.store import review_of
from testmettle.run.listener import Outlook
from testmettle.run.pipeline import Outcome
from testmettle.run.project import Project
from testmettle.run.watching import Watcher

WAITING = "Watching for changes. Ctrl-C ends it."


class WatchDisplay(Display, Watcher):
    """Shows the first run whole, and of each later one what differs from the last that got to its end."""

    def __init__(self) -> None:
        super().__init__()
        self._last: Review | None = None

    def lines_of(self, outlook: Outlook) -> Iterable[str]:
        if not self._last:
            return super().lines_of(outlook)
        return [f"Trying {outlook.mutations - outlook.reused:,} of {counted(outlook.mutations, 'mutation')}."]

    def slowed(self, reason: str) -> None:
        if not self._last:
            super().slowed(reason)

    def ended(self, project: Project, outcome: Outcome) -> None:
        self.close()
        review = review_of(project.root, outcome.entries)
        if not self._last:
            end_run(project, outcome, as_json=False)
        elif outcome.ending != "interrupted":
            lines = [] if outcome.had_nothing_to_do else [*news_since(review, self._last), *summary(review)]
            for text, colour in lines:
                say(text, colour)
            remark_on(outcome)
        self._last = review

    def failed(self, error: UserError) -> None:
        self.close()
        complain(error)

    def waiting(self) -> None:
        tell(WAITING)

    def saved(self, paths: list[str]) -> None:
        tell("")
        tell(one_line(f"Changed: {some(paths)}."))
