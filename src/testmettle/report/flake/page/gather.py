"""Gathers what the flake page shows, from the history or from a bundle."""

import dataclasses
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec

from testmettle.flake.bundle.reader import Bundle
from testmettle.flake.queries import stored_findings
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.store.address import Address
from testmettle.flake.store.database import reading
from testmettle.flake.store.load import Loader
from testmettle.flake.store.merge import merge
from testmettle.flake.store.rows import Writer
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError
from testmettle.model.findings import Finding
from testmettle.report.flake.gather_notes import notes_for
from testmettle.report.flake.page.build import flake_page


def page_of_history(workspace: Workspace) -> str:
    return _page(workspace, workspace.root.name, stored_findings(workspace), time.time(), unrecorded=True)


def page_of_bundle(workspace: Workspace, path: Path, main_branch: str | None, window_days: int | None) -> str:
    """Judge a bundle in a history of its own. Flags beat what it says of itself, which beats the settings."""
    bundle = _read_bundle(path)
    settings = msgspec.structs.replace(
        workspace.settings,
        main_branch=main_branch or bundle.main_branch or _if_run(workspace.settings.main_branch, bundle),
        window_days=window_days or bundle.window_days or workspace.settings.window_days,
    )
    as_of = max([bundle.generated_at, *(run.happened_at for run in bundle.runs)])
    with tempfile.TemporaryDirectory(prefix="mettle-") as folder:
        address = Address.of_file(Path(folder, "history.db"))
        apart = dataclasses.replace(workspace, settings=settings, address=address, checkout=None)
        with apart.writing() as connection:
            merge(Writer(connection), bundle)
        del bundle  # As large as the history that is read next.
        return _page(apart, path.name, stored_findings(workspace), as_of, unrecorded=False)


def _page(workspace: Workspace, name: str, findings: Sequence[Finding], as_of: float, unrecorded: bool) -> str:
    notes = notes_for(workspace.root, findings)
    with reading(workspace.address) as connection:
        loader = Loader(connection)
        history = loader.history(loader.tests(), workspace)
        return flake_page(name, history, loader.attempts(history.series), notes, as_of, unrecorded)


def _if_run(branch: str | None, bundle: Bundle) -> str | None:
    """Keep the branch only if the bundle has a run of it: the bundle may be another project's."""
    return branch if any(run.branch == branch for run in bundle.runs) else None


def _read_bundle(path: Path) -> Bundle:
    report = ReportFile(path)
    if (bundle := report.read_bundle()) is None:
        raise UserError(
            f"{path} is not a flake-history bundle: it is {report.other_kind or 'a test report'}.",
            "Add test reports with `mettle flake ingest`, then run `mettle flake report` without a file.",
        )
    return bundle
