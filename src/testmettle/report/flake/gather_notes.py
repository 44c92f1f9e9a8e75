"""Gathers what is known of tests besides their history. It starts no trials."""

from collections.abc import Sequence
from pathlib import Path

from testmettle.flake.owners.repository import Repository
from testmettle.flake.quarantine.entries import today
from testmettle.flake.quarantine.file import read_quarantine
from testmettle.model.findings import Finding
from testmettle.report.flake.notes import Notes
from testmettle.results.store import latest_matrix


def notes_for(root: Path, findings: Sequence[Finding]) -> Notes:
    return Notes(findings, read_quarantine(root), latest_matrix(root), today(), Repository(root))
