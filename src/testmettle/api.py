"""What `import testmettle` offers. It prints nothing, and raises `UserError` where a command gives an error."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, cast

from testmettle.model.errors import CannotJudge, UserError
from testmettle.project.root import find_root
from testmettle.project.settings import load_settings
from testmettle.results.review import Review
from testmettle.results.store import load_review, review_of
from testmettle.results.tally import verdict_key

PathLike = str | os.PathLike[str]
VerdictKey = Literal["killed", "timed_out", "crashed", "survived", "unreached", "inconclusive"]


@dataclass(frozen=True)
class Mutation:
    id: str
    path: str
    line: int | None
    subject: str
    operator: str | None  # None where the session's journal is missing.
    verdict: VerdictKey
    diff: str = field(repr=False)
    explanation: str = field(repr=False)  # What the tests lack. Empty for a caught one.
    accepted: str | None = field(repr=False)  # The reason.
    killer: str | None = field(repr=False)
    tests: Sequence[str] = field(repr=False)  # Those that run its code.


@dataclass(frozen=True)
class Session:
    session_id: str
    score: float | None  # In percent. None when nothing was judged.
    complete: bool
    mutations: Sequence[Mutation] = field(repr=False)

    @property
    def open(self) -> list[Mutation]:
        """Alive or inconclusive, and not accepted: those that fail `mettle run`."""
        uncaught = ("survived", "unreached", "inconclusive")
        return [one for one in self.mutations if one.verdict in uncaught and one.accepted is None]


@dataclass(frozen=True)
class TestStatus:
    __test__ = False  # Not a test class, whoever imports it.

    test_id: str
    status: Literal["stable", "flaky", "broken", "fixed"]
    reason: str
    runs: int
    failed_runs: int


def run(
    *targets: PathLike,
    project: PathLike = ".",
    operators: Sequence[str] = (),
    jobs: int | None = None,
    python: PathLike | None = None,
    pytest_args: Sequence[str] = (),
) -> Session:
    """Do what `mettle run` does in the folder `project`, and return the session, which is stored as well."""
    from testmettle.run import pipeline
    from testmettle.run.listener import Listener
    from testmettle.run.project import open_project

    if isinstance(operators, str) or isinstance(pytest_args, str):
        raise TypeError("`operators` and `pytest_args` take a list of strings")
    if jobs is not None and jobs < 1:
        raise ValueError("`jobs` must be 1 or more")
    flags = {"operators": tuple(operators), "jobs": jobs, "python": python and os.fspath(python)}
    opened = open_project(_folder(project), [os.fspath(target) for target in targets], pytest_args, **flags)
    outcome = pipeline.run(opened, pipeline.Options(), Listener())
    if outcome.ending == "interrupted":
        raise KeyboardInterrupt
    session = _session(review_of(opened.root, outcome.entries))
    if session.score is None:
        raise CannotJudge("No mutation could be judged: the tests failed unmutated too.", "`mettle test` shows how.")
    return session


def load_session(which: PathLike | None = None, *, project: PathLike = ".") -> Session:
    """Load the project's newest session, or the one with this id, or in this file. Ruby mutant's are read too."""
    root = find_root(_folder(project))
    named = which if which is None or isinstance(which, str) else Path(which)
    return _session(
        load_review(root, load_settings(root), named, lambda damage: warnings.warn(damage.problem, stacklevel=2))
    )


def read_history(db: PathLike | None = None, *, project: PathLike = ".") -> list[TestStatus]:
    """Every test in the flake history, those that need attention first. `db` is a file or a URL, as for `--db`."""
    from testmettle.flake.queries import list_tests
    from testmettle.flake.workspace import Workspace
    from testmettle.report.flake.text import reason

    root = find_root(_folder(project))
    workspace = Workspace.of(root, load_settings(root).flake, None if db is None else os.fspath(db))
    return [
        TestStatus(
            one.test.test_id, one.judgement.status, reason(one.judgement), one.measures.runs, one.measures.failed_runs
        )
        for one in list_tests(workspace, with_stable=True).summaries
    ]


def _folder(project: PathLike) -> Path:
    if not os.path.isdir(project):
        raise UserError(f"There is no folder {os.fspath(project)}.", "Give `project` a folder in your project.")
    return Path(project).resolve()


def _session(review: Review) -> Session:
    mutations = [
        Mutation(
            id=one.id,
            path=one.path,
            line=one.line,
            subject=one.expression,
            operator=one.operator,
            verdict=cast(VerdictKey, verdict_key(one.verdict)),
            diff=one.diff,
            explanation=one.explanation,
            accepted=one.accepted,
            killer=one.killer,
            tests=one.tests,
        )
        for one in review.mutants
    ]
    return Session(review.session_id, review.tally.score, review.tally.complete, mutations)
