"""Precision and recall of `mettle flake list` on simulated histories, beside the pass-rate and flip-rate rules.

Usage: python benchmarks/flake_accuracy.py [FIRST_SEED [SEEDS]]
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from flake_simulator import Team, as_bundle, simulate

TARGET = 0.97  # F1, where flakes are frequent enough that nearly every flaky test leaves evidence.
THREE = ("linux", "macos", "windows")
TEAMS = {
    "One job a commit, no retries": Team(),
    "Some jobs run again": Team(rerun_share=0.2),
    "Two retries": Team(retries=2),
    "Three contexts": Team(contexts=THREE),
    "One of three contexts a commit": Team(contexts=THREE, every_context=False),
    "Three contexts, a retry, reruns": Team(contexts=THREE, retries=1, rerun_share=0.1),
    "300 commits in 90 days": Team(commits=300, days=90, rerun_share=0.1),
    "Only 60 commits, no retries": Team(commits=60),
}


def by_mettle(tests, runs):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bundle.json").write_text(json.dumps(as_bundle(tests, runs)))
        mettle, db = [sys.executable, "-m", "testmettle", "flake"], ["--db", "history.db"]
        subprocess.run([*mettle, "ingest", "bundle.json", *db], cwd=folder, check=True, capture_output=True)
        listed = subprocess.run([*mettle, "list", "--json", *db], cwd=folder, check=True, capture_output=True)
    return {entry["test_id"]: entry["status"] for entry in json.loads(listed.stdout)}


def by_pass_rate(tests, runs):
    """Judge by GitLabViz's thresholds: flaky under 95%, broken with no pass."""
    statuses = {}
    for test in tests:
        tries = [passed for run in runs for passed in run.attempts[test.name]]
        statuses[test.name] = "stable" if sum(tries) >= 0.95 * len(tries) else "flaky" if any(tries) else "broken"
    return statuses


def by_flip_rate(tests, runs):
    """Judge each context's main branch: broken if the last three runs failed, flaky if 10% of attempts flip."""
    statuses = {}
    for test in tests:
        timelines = defaultdict(list)
        for run in runs:
            if run.branch == "main":
                timelines[run.context].append(run.attempts[test.name])
        flips = [[a != b for a, b in pairwise(ok for tries in line for ok in tries)] for line in timelines.values()]
        if any(not any(map(any, line[-3:])) for line in timelines.values()):
            statuses[test.name] = "broken"
        elif any(sum(line) >= 0.1 * len(line) for line in flips):
            statuses[test.name] = "flaky"
    return statuses


def score(pairs, status):
    """Compute precision, recall and F1 from counts of (truth, verdict)."""
    right = pairs[status, status]
    called = sum(count for (_, verdict), count in pairs.items() if verdict == status)
    true = sum(count for (truth, _), count in pairs.items() if truth == status)
    return right / max(called, 1), right / max(true, 1), 2 * right / max(called + true, 1)


def row(title, rule, counts):
    """Print a table's row from counts of (truth, verdict, whether the test left evidence of flaking)."""
    every, with_evidence = Counter(), Counter()
    for (truth, verdict, left_evidence), count in counts.items():
        every[truth, verdict] += count
        with_evidence[truth, verdict] += count * (left_evidence or truth != "flaky")
    flaky, visible = (
        sum(count for (truth, _), count in pairs.items() if truth == "flaky") for pairs in (every, with_evidence)
    )
    scores = [*score(with_evidence, "flaky"), score(every, "flaky")[1], score(every, "broken")[2]]
    print(
        f"| {title} | {rule} | {1 - visible / flaky:.0%} | {' | '.join(f'{one:.2f}' for one in scores)} |", flush=True
    )
    return min(score(every, status)[2] for status in ("flaky", "broken"))


def outcomes(team, title, seeds, rules):
    """Count (truth, verdict, evidence) for each rule, over a team's histories."""
    counts = {rule: Counter() for rule in rules}
    for seed in seeds:
        tests, runs = simulate(team, f"{title} {seed}")
        for rule, judge in rules.items():
            statuses = judge(tests, runs)
            counts[rule].update((test.truth, statuses.get(test.name), test.left_evidence) for test in tests)
    return counts


def main(first_seed=100, count=4):
    seeds = range(first_seed, first_seed + count)
    rules = {"mettle": by_mettle, "pass rate": by_pass_rate, "flip rate": by_flip_rate}
    overall = {rule: Counter() for rule in rules}
    frequent = Counter()
    print("| History | Rule | Left no evidence | Precision | Recall | F1 | Recall of all | Broken: F1 |")
    print("|---|---" + "|--:" * 6 + "|")
    for title, team in TEAMS.items():
        found = outcomes(team, title, seeds, rules)
        row(title, "mettle", found["mettle"])
        for rule in rules:
            overall[rule] += found[rule]
        frequent += outcomes(replace(team, has_frequent_flakes=True), title, seeds, {"mettle": by_mettle})["mettle"]
    for rule, counts in overall.items():
        row("All", rule, counts)
    return row("All, with steady rates from 5% to 40%", "mettle", frequent) < TARGET


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
