"""Gathers what the mutation page shows besides the session: earlier sessions, source files and flake statuses."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.model.test_ids import endings, node_ending
from testmettle.project.root import may_have_history
from testmettle.project.settings import Settings
from testmettle.report.mutation.changes import are_comparable
from testmettle.report.mutation.page.build import Surroundings, mutation_page
from testmettle.report.mutation.page.tests import FlakeNote
from testmettle.report.mutation.page.trend import Point, point_of
from testmettle.report.mutation.sources import current_source
from testmettle.results.files import results_path, session_files
from testmettle.results.review import Review
from testmettle.results.store import load_entries

EARLIER_SESSIONS = 30  # The trend's chart has room for so many points.
_BYTES_OF_SESSIONS = 1 << 30  # Reading the trend's sessions stops here, which takes some seconds.


def page_of_session(
    root: Path, settings: Settings, review: Review, base: Review | None, warn: Callable[[str], None]
) -> str:
    """Make the page. Without `base`, what is new is told from the latest comparable session."""
    trend, earlier = _earlier_sessions(root, settings, review)
    paths = {subject.path for subject in review.subjects if review.run.is_ours}
    sources = {path: text for path in paths if (text := current_source(root, path)) is not None}
    flake_notes = _flake_notes(root, settings, warn) if review.run.is_ours else {}
    return mutation_page(review, Surroundings(root.name, base or earlier, trend, sources, flake_notes))


def _earlier_sessions(root: Path, settings: Settings, review: Review) -> tuple[list[Point], Review | None]:
    """Give the points of the comparable sessions, oldest first, and the latest. A damaged one only leaves a gap."""
    files = session_files(results_path(root, settings), lambda _: None)
    paths = [file.path for file in files if file.session_id < review.session_id.lower()]
    points, comparable, room = list[Point](), None, _BYTES_OF_SESSIONS
    for path in paths[:EARLIER_SESSIONS]:
        with suppress(UserError, OSError):
            if (room := room - path.stat().st_size) < 0:
                break
            past = Review(load_entries(root, path), review.accepted)
            if are_comparable(past, review) and (point := point_of(past)):
                points.insert(0, point)
                comparable = comparable or past
    return points, comparable


def _flake_notes(root: Path, settings: Settings, warn: Callable[[str], None]) -> dict[str, FlakeNote]:
    """Note each test's status, by each ending of its id. The page is still made if the history cannot be read."""
    if not may_have_history(root):
        return {}
    from testmettle.flake.queries import list_tests
    from testmettle.flake.workspace import Workspace
    from testmettle.report.flake.findings import finding_sentence
    from testmettle.report.flake.text import reason

    try:
        listing = list_tests(Workspace.of(root, settings.flake), with_stable=True)
    except UserError as error:
        warn(f"{error.problem} The page has no flake statuses.")
        return {}
    notes = {
        ending: FlakeNote(standing.judgement.status, reason(standing.judgement))
        for standing in reversed(listing.summaries)  # Of one test in several suites, the most urgent stays.
        for ending in endings(standing.test.test_id)
    }
    for finding in listing.findings:
        known = notes.get(ending := node_ending(finding.test))
        if not known or known.status in ("stable", "fixed"):
            notes[ending] = FlakeNote("flaky", f"a hunt found that it {finding_sentence(finding)}")
    return notes
