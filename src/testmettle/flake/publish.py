"""Keeps the history in GitLab's package registry.

GitLab has no conditional write, so jobs that finish together each publish a version that lacks the others' runs.
Every bundle therefore names the versions merged into it. A pull takes each version that no newer one names, and a
version is deleted only when the bundle just published has it all.
"""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from testmettle.flake.bundle.reader import Bundle, OtherVersion
from testmettle.flake.queries import bundle
from testmettle.flake.readers.report_file import ReportFile
from testmettle.flake.registry import FILE, PACKAGE, Access, Refused, Registry, Version
from testmettle.flake.store.database import reading
from testmettle.flake.store.merge import merge
from testmettle.flake.store.prune import pruned_before
from testmettle.flake.store.rows import Writer, read_runs
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError
from testmettle.project.saving import save

_LISTINGS = 3  # A version can vanish between listing and download, but hardly three times running.


@dataclass
class Transfer:
    """What a pull or a publish did."""

    new_runs: int = 0
    merged: list[Version] = field(default_factory=list)  # All in the history now, newest first.
    published: str | None = None
    deleted: int = 0
    warnings: list[str] = field(default_factory=list)


def connect(url: str | None, project: str | None) -> Registry:
    """Reach the registry. Inside a GitLab job, the job's own server, project and token serve."""
    own_server = _variable("CI_API_V4_URL") or _variable("CI_SERVER_URL")
    url, project = url or own_server, project or _variable("CI_PROJECT_ID")
    if not url or not project:
        raise UserError("Outside a GitLab job, mettle cannot tell which project is meant.", "Pass --url and --project.")
    # A job's token is good for its own server only, and is never shown to another.
    is_own = not own_server or f"{own_server}/".startswith(f"{url.rstrip('/')}/") or url.startswith(f"{own_server}/")
    private_token = _variable("METTLE_GITLAB_TOKEN") or _variable("GITLAB_TOKEN")
    return Registry(Access(url, project, private_token, _variable("CI_JOB_TOKEN") if is_own else None))


def pull(workspace: Workspace, registry: Registry) -> Transfer:
    """Merge the published versions into the history."""
    transfer = _merge_versions(workspace, registry)
    if transfer.warnings and not transfer.merged:
        raise UserError(
            f"No version of {PACKAGE} could be read.",
            "Delete the damaged versions in GitLab, or publish a new one.",
            "\n".join(transfer.warnings),
        )
    return transfer


def publish(workspace: Workspace, registry: Registry) -> Transfer:
    """Merge the published versions, upload the result, and delete old versions that it includes."""
    transfer = _merge_versions(workspace, registry)
    with reading(workspace.address) as connection:
        if not read_runs(connection):
            raise UserError("The history has no run to publish.", "Run `mettle flake ingest` first.")
    with tempfile.TemporaryDirectory() as folder:
        save(bundle(workspace, [str(version.version) for version in transfer.merged]), Path(folder, FILE))
        transfer.published = registry.upload(Path(folder, FILE))
    for version in reversed(transfer.merged[workspace.settings.keep_versions - 1 :]):
        try:
            registry.delete(version)
            transfer.deleted += 1
        except UserError as error:
            if not _is_gone(error):
                transfer.warnings.append(
                    f"{error.problem} Old versions are kept. Deleting may need the Maintainer role."
                )
                break
    return transfer


def _merge_versions(workspace: Workspace, registry: Registry) -> Transfer:
    """Merge each version that no newer one includes."""
    transfer, covered, damaged = Transfer(), set[str](), dict[str, str]()
    for _ in range(_LISTINGS):
        versions, vanished = registry.versions(), []
        for name in (str(version.version) for version in versions):
            if name in covered or name in damaged:
                continue
            with tempfile.TemporaryDirectory() as folder:
                try:
                    registry.download(name, Path(folder, FILE))
                except Refused as error:
                    if not _is_gone(error):
                        raise
                    vanished.append(f"Version {name} of {PACKAGE} has no {FILE}.")
                    continue
                found = _read(ReportFile(Path(folder, FILE), f"Version {name} of {PACKAGE}"))
            if isinstance(found, str):
                damaged[name] = found
                continue
            with workspace.writing() as connection:
                transfer.new_runs += merge(Writer(connection), found, pruned_before(connection))
            covered |= {name, *found.merged_versions}
        if not vanished:  # Otherwise another job deleted it, after publishing a version that we have not listed.
            break
    transfer.merged = [version for version in versions if version.version in covered]
    transfer.warnings = [f"{problem} It was passed over." for problem in (*damaged.values(), *vanished)]
    return transfer


def _read(report: ReportFile) -> Bundle | str:
    """Return the bundle, or what is wrong with it. One damaged upload must not stop every later pipeline."""
    try:
        return report.read_bundle() or f"{report.title} is not a bundle."
    except UserError as error:
        if isinstance(error.__cause__, OtherVersion):
            raise
        return error.problem


def _is_gone(error: UserError) -> bool:
    return isinstance(error, Refused) and error.status == 404


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None
