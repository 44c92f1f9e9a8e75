"""What the history says about the run before the gate: whether its tests are broken, and what it lacks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sqlalchemy import Connection

from testmettle.flake.commits import Revisions
from testmettle.flake.gate.background import Background, background_of, is_in_context
from testmettle.flake.gate.faults import ReportedTests
from testmettle.flake.gate.rules import lasting_regression
from testmettle.flake.history import Column, History, Series
from testmettle.flake.model import DAY, FAILED, UNTIMED, Run, Test, key_of
from testmettle.flake.report_set import Failure
from testmettle.flake.status.rules import BY_URGENCY, Regression, judge
from testmettle.flake.store.corrections import read_corrections
from testmettle.flake.store.load import Loader
from testmettle.flake.workspace import Workspace


@dataclass(frozen=True)
class ThisRun:
    run: Run  # As an ingest would store it.
    has_own_time: bool
    outcomes: bytes
    failed: Mapping[Test, int]  # The outcomes of the tests that failed.


class PastRuns:
    """The history, with this run in it exactly once."""

    def __init__(self, connection: Connection, workspace: Workspace, this: ThisRun) -> None:
        self._this = this
        self._loader = Loader(connection)
        self._tests = self._loader.tests()
        new_names = {one.test: one.new for one in read_corrections(connection) if one.new}
        self._keys = {test: self._keys_of(test, new_names.get(test.test_id)) for test in this.failed}
        wanted = {key: self._tests[key] for keys in self._keys.values() for key in keys}
        self._stored = self._loader.history(wanted, workspace)
        self._copies = self._stored_copies()

    @property
    def exist(self) -> bool:
        return len(self._stored.runs) > len(self._copies)

    def regression_of(self, test: Test) -> Regression | None:
        """Find the regression that makes this test broken in this run's context."""
        series = filter(self._has_a_past, map(self._series.__getitem__, self._keys[test]))
        judgements = [judge(self._history, one) for one in series]
        regressions = (found for one in judgements if one.status == "broken" for found in one.regressions)
        return lasting_regression(regressions, self._this.run.context.readable)

    def backgrounds(self, failures: Sequence[Failure]) -> Iterator[Background]:
        """Say of each failure what the history knew of its test."""
        stored = self._stored
        others = stored.only(self._is_unaffected, stored.series)
        statuses = {one.key: judge(stored, one).status for one in stored.series if one.columns}
        series = {one.key: one for one in others.series}
        messages: defaultdict[int, set[str]] = defaultdict(set)
        for one, attempts in zip(stored.series, self._loader.attempts(stored.series), strict=True):
            for number, of_run in attempts.items():
                if self._is_unaffected(stored.columns[number].run):
                    messages[one.key].update(attempt.message for attempt in of_run if attempt.outcome == FAILED)
        labels = self._this.run.context.readable
        for failure in failures:
            keys = self._keys[failure.test]
            known = [message for key in keys for message in messages[key]]
            found = background_of(others, [series[key] for key in keys], labels, failure.messages, known)
            status = min(filter(None, map(statuses.get, keys)), key=BY_URGENCY.index, default=None)
            yield replace(found, status=status or "unknown")

    def _is_unaffected(self, run: Run) -> bool:
        """Leave out this run, and its branch's earlier ones: a flake that the branch brought is not a known one."""
        return run.key not in self._copies and not (self._topic_branch and run.branch == self._topic_branch)

    @cached_property
    def _topic_branch(self) -> str | None:
        """This run's branch, if the history has a main branch to compare it with."""
        branch, stored = self._this.run.branch, self._stored
        return branch if branch != stored.main_branch and any(one.on_main for one in stored.columns) else None

    def missing_suites(self, reported: ReportedTests) -> list[str]:
        """Name the suites that this run lacks beside the main branch's last run of the same tests."""
        for runs in self._main_runs_by_commit():
            tests = [[self._tests[key] for key in self._loader.keys_of(run)] for run in runs]
            # Of a commit's shards and jobs, the one that is most like this run.
            closest = max(tests, key=lambda found: sum(map(reported.has, found)))
            if any(map(reported.has, closest)):
                return reported.missing_suites(closest)
        return []

    def _has_a_past(self, series: Series) -> bool:
        """Tell whether a test has run at several commits of the main branch. One alone cannot show a change."""
        return len({self._history.columns[number].position for number in series.columns} - {None}) > 1

    def _keys_of(self, test: Test, renamed: Test | None) -> list[int]:
        """Find a test in the history: by its id, its new name, or else its name under another suite."""
        for candidate in filter(None, (test, renamed)):
            if (key := key_of(candidate.test_id)) in self._tests:
                return [key]
        return self._keys_by_name.get((test.module, test.name), [])

    @cached_property
    def _keys_by_name(self) -> dict[tuple[str | None, str], list[int]]:
        keys = defaultdict(list)
        for key, test in self._tests.items():
            keys[test.module, test.name].append(key)
        return keys

    @cached_property
    def _series(self) -> dict[int, Series]:
        return {one.key: one for one in self._history.series}

    def _stored_copies(self) -> set[str]:
        """Find the keys of the runs that an ingest of these reports has made."""
        this = self._this.run

        def is_copy(run: Run) -> bool:
            if (run.execution, run.job, run.revision) == (this.execution, this.job, this.revision):
                return run.content == this.content
            # Without a time, equal reports of another commit or another CI job are another run.
            is_same_code = this.revision in (None, run.revision) and run.pipeline_id is None
            return run.content == this.content and (self._this.has_own_time or is_same_code)

        alike = [run for run in self._stored.runs if is_in_context(run.context.readable, this.context.readable)]
        copies = list(filter(is_copy, alike))
        return {run.key for run in copies if run.execution == copies[-1].execution}

    @cached_property
    def _history(self) -> History:
        """Add this run to the history, unless an ingest has. Either way it makes no failure too old to count."""
        stored, run = self._stored, self._this.run
        runs, contexts, series = list(stored.runs), dict(stored.contexts), stored.series
        columns = [column.unmarked() for column in stored.columns]
        if not self._copies:
            numbers = {context.identity: number for number, context in contexts.items()}
            column = Column(run, numbers.get(run.context.identity, -1))
            column.count(self._this.outcomes)
            outcomes = {key: self._this.failed[test] for test, keys in self._keys.items() for key in keys}
            series = [_extended(one, len(columns), outcomes[one.key]) for one in series]
            contexts.setdefault(column.context, run.context)
            columns.append(column)
            runs.append(run)
        newest_other = max((one.happened_at for one in stored.runs if one.key not in self._copies), default=0)
        window_days = stored.window_days + int((runs[-1].happened_at - newest_other) / DAY)
        return History(runs, contexts, columns, series, stored.main_branch, window_days)

    def _main_runs_by_commit(self) -> list[Sequence[Run]]:
        """List the main branch's whole runs in this context, newest first, from where this run's branch left it."""
        history, this = self._stored, self._this.run
        known = Revisions(history.positions)
        bases = [one for commit in (*this.ancestors, this.revision or "") if commit for one in known.naming(commit)]
        base = max(map(history.positions.__getitem__, bases), default=history.last_position)
        commits: dict[tuple[int, int], list[Run]] = {}
        for number, column in enumerate(history.columns):
            run = column.run
            is_comparable = is_in_context(history.contexts[column.context].readable, this.context.readable)
            if not column.on_main or not is_comparable or run.key in self._copies or run.status == "interrupted":
                continue
            if column.position is None:  # Without a clean commit, it serves only where no other run does.
                commits[-1, number] = [run]
            elif column.position <= base:
                commits.setdefault((column.position, 0), []).append(run)
        return [commits[place][::-1] for place in sorted(commits, reverse=True)]


def _extended(series: Series, column: int, outcome: int) -> Series:
    longer = replace(
        series, columns=series.columns[:], outcomes=series.outcomes[:], milliseconds=series.milliseconds[:]
    )
    longer.columns.append(column)
    longer.outcomes.append(outcome)
    longer.milliseconds.append(UNTIMED)
    return longer
