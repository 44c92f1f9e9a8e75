"""`mettle run --watch`: a run after each save, on workers that are kept."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from testmettle.model.errors import UserError
from testmettle.pool.keeping import Keeper
from testmettle.results.files import results_folder
from testmettle.run.cache.changes import BYSTANDERS
from testmettle.run.cache.state import load_state
from testmettle.run.listener import Listener
from testmettle.run.pipeline import Options, Outcome, run
from testmettle.run.project import Project
from testmettle.run.saves import Stamps, files_that_matter, next_save, stamps_of

# Time for `tee` to write what has been printed.
LOGGING_SECONDS = 0.1


class Watcher(Listener):
    """Also hears what lies between the runs."""

    def ended(self, project: Project, outcome: Outcome) -> None:
        pass

    def failed(self, error: UserError) -> None:
        pass

    def waiting(self) -> None:
        pass

    def saved(self, paths: list[str]) -> None:
        pass


def watch(project: Project, reopen: Callable[[], Project], options: Options, watcher: Watcher) -> NoReturn:
    """Run until `KeyboardInterrupt`. `reopen` finds the project's settings and source as they are by then."""
    # The folder is made now, since workers need new sandboxes whenever one that they leave out appears.
    unwanted = [results_folder(project.root, project.settings), *project.settings.left_out(project.root)]
    look = partial(stamps_of, project.root, unwanted)
    last: Outcome | None = None
    with closing(Keeper()) as keeper:
        while True:
            known, has_failed = look(), False
            try:
                project = reopen()
                outcome = run(project, options, watcher, keeper)
                watcher.ended(project, outcome)
            except UserError as error:
                watcher.failed(error)
                has_failed = True
            else:
                if outcome.ending == "interrupted":
                    raise KeyboardInterrupt
                if last:
                    _discard(last)
                last, options = outcome, replace(options, reuse=True)
            keeper.stand_by()
            matters = files_that_matter(load_state(project.root).recording)
            watcher.waiting()
            if has_failed:
                known, matters = _with_all_others(known, matters, look)
            watcher.saved(next_save(look, known, matters))


def _with_all_others(
    known: Stamps, matters: Callable[[str], bool], look: Callable[[], Stamps]
) -> tuple[Stamps, Callable[[str], bool]]:
    """Wait for other files too: what mends a failing test may be one that it has never got as far as reading.

    Those count from now on, since a log of this command's own output has just changed.
    """
    time.sleep(LOGGING_SECONDS)
    others = {path: stamp for path, stamp in look().items() if not matters(path)}
    stamps = others | {path: stamp for path, stamp in known.items() if matters(path)}
    return stamps, lambda path: matters(path) or not BYSTANDERS.fullmatch(path)


def _discard(outcome: Outcome) -> None:
    """Delete a session that a later one has replaced, or a day of saves would fill the disk."""
    paths: list[Path | None] = [outcome.entries.journal, outcome.path]
    for path in filter(None, paths):
        with suppress(OSError):
            path.unlink()
