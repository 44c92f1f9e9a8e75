"""Makes CI histories in which every test's cause of failure is known."""

import math
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

# Cause -> its share of the tests, and the status that is true of it.
CAUSES = {
    "healthy": (0.40, None),
    "flaky": (0.13, "flaky"),
    "flaky in one context": (0.03, "flaky"),
    "flaky, with a repaired regression": (0.02, "flaky"),
    "once flaky": (0.04, None),
    "regression": (0.08, "broken"),
    "flaky, then a regression": (0.01, "broken"),
    "always fails in one context": (0.04, "broken"),
    "repaired regression": (0.10, None),
    "two repaired regressions": (0.05, None),
    "fails on topic branches": (0.10, None),
}
# A log-normal fit to FlakeFlagger's 811 flaky tests: their median rate is 0.7%, and 12% of them lie from 5% to 40%.
MEDIAN_RATE, RATE_SPREAD, HIGHEST_RATE = 0.007, 1.8, 0.5
# Assumed, not measured: half the flaky tests fail only in bursts, which last three commits on average.
BURSTY_SHARE, BURST_COMMITS, RATE_IN_BURST = 0.5, 3, 0.7
START = datetime(2026, 1, 5, tzinfo=timezone.utc)


@dataclass(frozen=True)
class Team:
    """How a team runs its CI."""

    commits: int = 150  # On the main branch.
    days: int = 28
    tests: int = 300
    contexts: tuple[str, ...] = ("linux",)
    every_context: bool = True  # Otherwise each commit runs in one of them.
    retries: int = 0
    rerun_share: float = 0.0  # Of jobs that are run again by hand.
    topic_share: float = 0.3  # Topic-branch commits for each one on the main branch.
    outage_share: float = 0.03
    has_frequent_flakes: bool = False  # At steady rates from 5% to 40%, in place of real rates and bursts.


@dataclass
class Test:
    name: str
    cause: str
    rate: float = 0.0
    flaky_until: int = 10**9
    context: str | None = None  # The only one that its cause affects.
    regressions: list[range] = field(default_factory=list)
    bursts: set[int] | None = None  # The commits at which it may fail, if it fails only in bursts.
    flakes: int = 0  # Runs on the main branch in which it flaked.
    was_caught: bool = False  # It flaked, and passed on the same commit in the same context.

    @property
    def truth(self):
        return CAUSES[self.cause][1]

    @property
    def left_evidence(self):
        """One failure on the main branch may be a bad commit, so no rule can know that it was a flake."""
        return self.was_caught or self.flakes >= 2

    def chance_of_failing(self, commit, context):
        if self.context not in (None, context):
            return 0
        if any(commit in regression for regression in self.regressions):
            return 1
        if commit >= self.flaky_until:
            return 0
        return self.rate if self.bursts is None else RATE_IN_BURST * (commit in self.bursts)


@dataclass
class Run:
    run_id: str
    time: datetime
    revision: str
    branch: str
    context: str
    attempts: dict[str, list[bool]]  # By test: whether each attempt passed.


def simulate(team, seed):
    """Returns the tests, and the runs oldest first."""
    chance = random.Random(seed)
    causes = chance.choices(list(CAUSES), [share for share, _ in CAUSES.values()], k=team.tests)
    tests = [_test(f"test_{number}", cause, team, chance) for number, cause in enumerate(causes)]
    runs = []
    flaked, passed = set(), set()

    def job(commit, revision, branch, context, edited=()):
        severity = chance.uniform(0.7, 1) if chance.random() < team.outage_share else 0
        attempts = {}
        for test in tests:
            doomed = test.name in edited or chance.random() < severity
            failing = 1 if doomed else test.chance_of_failing(commit, context)
            tries = attempts[test.name] = [chance.random() >= failing]
            while not tries[-1] and len(tries) <= team.retries:
                tries.append(chance.random() >= failing)
            if any(tries):
                passed.add((test.name, revision, context))
            if failing < 1 and not tries[0] and not severity:
                flaked.add((test.name, revision, context))
                test.flakes += branch == "main"
        time = START + timedelta(days=team.days * commit / team.commits, seconds=len(runs))
        runs.append(Run(f"run-{len(runs)}", time, revision, branch, context, attempts))

    for commit in range(team.commits):
        pushes = [(f"main-{commit}", "main", ())]
        if chance.random() < team.topic_share:
            edited = {test.name for test in tests if test.cause == "fails on topic branches" and chance.random() < 0.3}
            pushes.append((f"topic-{commit}", f"feature-{commit // 8}", edited))
        for revision, branch, edited in pushes:
            for context in team.contexts if team.every_context else [chance.choice(team.contexts)]:
                for _ in range(1 + (chance.random() < team.rerun_share)):
                    job(commit, revision, branch, context, edited)
    caught = {name for name, _, _ in flaked & passed}
    for test in tests:
        test.was_caught = test.name in caught
    return tests, runs


def as_bundle(tests, runs):
    entries = []
    for test in tests:
        cells = {}
        for run in runs:
            empty = {"gfx_api": run.context, "passing_run_ids": [], "failing_run_ids": [], "mettle": {"attempts": {}}}
            cell, tries = cells.setdefault(run.context, empty), run.attempts[test.name]
            if any(tries):
                cell["passing_run_ids"].append(run.run_id)
            if not all(tries):
                cell["failing_run_ids"].append(run.run_id)
                cell["mettle"]["attempts"][run.run_id] = [{"outcome": "passed" if ok else "failed"} for ok in tries]
        entries.append({"test_id": test.name, "name": test.name, "results_by_context": list(cells.values())})
    run_entries = [
        {
            "run_id": run.run_id,
            "status": "complete",
            "gfx_api": run.context,
            "source_revision": run.revision,
            "source_branch": run.branch,
            "started_at": run.time.isoformat(),
        }
        for run in runs
    ]
    return {"schema_version": 1, "generated_at": runs[-1].time.isoformat(), "runs": run_entries, "tests": entries}


def _test(name, cause, team, chance):
    def repaired(earliest, latest):
        start = chance.randrange(int(earliest * team.commits), int(latest * team.commits))
        return range(start, start + chance.randint(1, max(2, team.commits // 12)))

    test = Test(name, cause)
    if "flaky" in cause and team.has_frequent_flakes:
        test.rate = chance.uniform(0.05, 0.40)
    elif "flaky" in cause:
        test.rate = min(chance.lognormvariate(math.log(MEDIAN_RATE), RATE_SPREAD), HIGHEST_RATE)
        if chance.random() < BURSTY_SHARE:
            test.bursts = _bursts(test.rate, team.commits, chance)
    if "one context" in cause:
        test.context = chance.choice(team.contexts)
    if cause == "once flaky":
        test.flaky_until = int(chance.uniform(0.2, 0.5) * team.commits)
    elif cause in ("regression", "flaky, then a regression"):
        test.regressions = [range(team.commits - chance.randint(2, team.commits // 2), team.commits)]
    elif cause == "always fails in one context":
        test.regressions = [range(team.commits)]
    elif cause == "two repaired regressions":
        test.regressions = [repaired(0.05, 0.35), repaired(0.5, 0.85)]
    elif "repaired" in cause:
        test.regressions = [repaired(0.05, 0.85)]
    return test


def _bursts(rate, commits, chance):
    """Choose the commits of bursts, so many that the test fails at its rate in the long run."""
    share = rate / RATE_IN_BURST
    ending = 1 / BURST_COMMITS
    starting = ending * share / (1 - share)
    is_in_burst = chance.random() < share
    chosen = set()
    for commit in range(commits):
        if is_in_burst:
            chosen.add(commit)
        is_in_burst = chance.random() >= ending if is_in_burst else chance.random() < starting
    return chosen
