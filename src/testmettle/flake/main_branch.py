"""Finds the branch on which flips and regressions count, when no setting names it."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from testmettle.flake.model import Run
from testmettle.project import ci, git

_USUAL_NAMES = ("main", "master")


def default_branch(folder: Path) -> str | None:
    """Ask the CI for the repository's default branch, and then git."""
    return ci.read_default_branch(os.environ) or git.read_default_branch(folder)


def find_main_branch(runs: Sequence[Run], checkout: Path | None) -> str | None:
    """Take the default branch, else one with a usual name, else the commonest. `runs` are oldest first.

    `checkout` is a folder of the repository that the runs are of, if that is at hand.
    """
    counts = Counter(run.branch for run in runs if run.branch)
    if not counts:
        return None
    declared = next((run.default_branch for run in reversed(runs) if run.default_branch), None)
    # A clone keeps the default branch that it was made with, so what the latest run was told is the better word.
    if checkout:
        declared = ci.read_default_branch(os.environ) or declared or git.read_default_branch(checkout)
    if declared:
        return declared
    usual = [name for name in _USUAL_NAMES if name in counts]
    if not usual and checkout:
        usual = [name for name in _USUAL_NAMES if git.has_branch(checkout, name)]
    return usual[0] if usual else counts.most_common(1)[0][0]
