"""Opens the history to list, show, export or prune it."""

import difflib
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from testmettle.flake.bundle.writer import bundle_text
from testmettle.flake.changes import Changes, changes_since
from testmettle.flake.history import History, Series
from testmettle.flake.model import DAY, Test, key_of
from testmettle.flake.quarantine.file import read_quarantine
from testmettle.flake.status.rules import STABLE, Judgement, Status, judge
from testmettle.flake.status.summary import Detail, TestSummary, detail, ranked
from testmettle.flake.store.corrections import read_corrections
from testmettle.flake.store.database import reading
from testmettle.flake.store.findings import read_findings
from testmettle.flake.store.load import Loader
from testmettle.flake.store.merge import BUNDLE_EXTRA, read_test_extras
from testmettle.flake.store.prune import Pruned, remove_old_runs
from testmettle.flake.store.rows import read_note
from testmettle.flake.workspace import Workspace
from testmettle.model.errors import UserError
from testmettle.model.findings import Finding
from testmettle.model.test_ids import endings, is_node, junit_names, node_ending
from testmettle.model.wording import one_line

_MOST_SUGGESTIONS = 10  # Enough to show how the ids differ.


@dataclass(frozen=True)
class Listing:
    history: History
    summaries: list[TestSummary]  # Costliest first.
    unlabelled: list[str]  # Tests that disagree between jobs that no label tells apart.
    findings: list[Finding]
    totals: Counter[Status]  # Of all the tests, listed or not.
    changes: Changes | None


def list_tests(workspace: Workspace, with_stable: bool = False, since: str | None = None) -> Listing:
    """Judge every test. List those that are not stable, or all, or those that have changed since a time or a run."""
    with reading(workspace.address) as connection:
        loader = Loader(connection)
        history = loader.history(loader.tests(), workspace)
        findings = read_findings(connection)
    judged = [(series, judge(history, series)) for series in history.series]
    changes = None if since is None else changes_since(history, read_quarantine(workspace.root), since, time.time())
    if changes:
        listed = [pair for pair in judged if pair[0].test.test_id in changes.of_tests]
        listed += _known_only_by_entries(history, changes)
    else:
        listed = [pair for pair in judged if with_stable or pair[1].status != "stable"]
    unlabelled = [series.test.test_id for series, judgement in judged if judgement.missing_label]
    totals = Counter(judgement.status for _, judgement in judged)
    return Listing(history, ranked(history, listed), unlabelled, findings, totals, changes)


def _known_only_by_entries(history: History, changes: Changes) -> Iterator[tuple[Series, Judgement]]:
    """Stand in for the tests whose quarantine is ending, and that no run has."""
    for entry in changes.ending:
        if not any(map(entry.names, changes.of_tests)):
            changes.of_tests[entry.test] = ["quarantine_ending"]
            yield Series(key_of(entry.test), entry.as_test()), STABLE


def show_test(workspace: Workspace, name: str, hunted: Iterable[str] = ()) -> tuple[History, Detail]:
    """Judge one test. `hunted` are node ids that can be shown even if no run has them."""
    with reading(workspace.address) as connection:
        loader = Loader(connection)
        tests = loader.tests()
        for node_id in set(hunted):
            names = junit_names(node_id)
            if not any(test.name == names[1] and is_node(test.test_id, node_id) for test in tests.values()):
                tests[key_of(node_id)] = Test.of_node(node_id)
        key = find_test(tests, name)
        history = loader.history({key: tests[key]}, workspace)
        [attempts] = loader.attempts(history.series)
    return history, detail(history, history.series[0], attempts)


def history_of(workspace: Workspace, is_wanted: Callable[[Test], bool]) -> History:
    """Load every run, with the results of only the wanted tests."""
    if not workspace.address.may_exist:
        return History([], {}, [], [], workspace.settings.main_branch, workspace.settings.window_days)
    with reading(workspace.address) as connection:
        loader = Loader(connection)
        return loader.history({key: test for key, test in loader.tests().items() if is_wanted(test)}, workspace)


def stored_tests(workspace: Workspace) -> dict[int, Test]:
    if not workspace.address.may_exist:
        return {}
    with reading(workspace.address) as connection:
        return Loader(connection).tests()


def stored_findings(workspace: Workspace) -> list[Finding]:
    if not workspace.address.may_exist:
        return []
    with reading(workspace.address) as connection:
        return read_findings(connection)


def flaky_tests(workspace: Workspace) -> dict[str, str]:
    """Say why each flaky test is known to be flaky, by each end of its id that a node id might give."""
    if not workspace.address.may_exist:
        return {}
    listing = list_tests(workspace)
    flaky = (summary.test.test_id for summary in listing.summaries if summary.judgement.status == "flaky")
    known = {node_ending(finding.test): "was found flaky by a hunt" for finding in listing.findings}
    return known | {ending: "is flaky in the history" for test_id in flaky for ending in endings(test_id)}


def bundle(workspace: Workspace, merged_versions: Sequence[str] = ()) -> Iterator[str]:
    """Yield the bundle's text, piece by piece."""
    with reading(workspace.address) as connection:
        loader = Loader(connection)
        history = loader.history(loader.tests(), workspace)
        judgements = (judge(history, series) for series in history.series)
        yield from bundle_text(
            history,
            zip(history.series, judgements, loader.attempts(history.series), strict=True),
            read_note(connection, BUNDLE_EXTRA, {}),
            read_test_extras(connection),
            workspace.settings.retention_days,
            merged_versions,
            read_corrections(connection),
        )


def prune(workspace: Workspace) -> Pruned:
    """Remove the runs that are older than the retention."""
    if not workspace.address.may_exist:
        return Pruned()
    with workspace.writing() as connection:
        return remove_old_runs(connection, time.time() - workspace.settings.retention_days * DAY)


def find_test(tests: dict[int, Test], name: str) -> int:
    """Find a test's key by its id, else by pytest node id, else by the end of its id, else by any part of it."""
    ids = {test.test_id: key for key, test in tests.items()}
    found = (
        [name] * (name in ids)
        or [test_id for test_id in ids if is_node(test_id, name.removeprefix("./"))]
        or [test_id for test_id in ids if test_id.endswith(f"::{name}")]
        or [test_id for test_id in ids if name in test_id]
    )
    if len(found) == 1:
        return ids[found[0]]
    if found:
        raise UserError(
            f"`{name}` matches {len(found):,} tests.",
            "Give one's whole id.",
            "\n".join(f"- {one_line(test_id)}" for test_id in found[:_MOST_SUGGESTIONS]),
        )
    by_name = {test.name: test.test_id for test in tests.values()}
    close = difflib.get_close_matches(name.rpartition("::")[2], by_name, n=1)
    remedy = f"Did you mean {by_name[close[0]]}?" if close else "`mettle flake list --all` lists the tests that it has."
    raise UserError(f"The history has no test `{name}`.", remedy)
