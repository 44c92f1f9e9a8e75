"""False and lost kills of mettle and mutmut, with a test that fails 30% of the time added to itsdangerous.

Both mutate `signer.py`, which the test reaches, and neither is told that the test is flaky. To keep it quick, the two
slow test files, of timed and URL-safe serializers, are left out. Each run starts with no cache and no history, and is
compared with the same tool's run on the same test without its luck.

Usage: python benchmarks/lucky_kills.py [--runs N] [--jobs N] [--only mettle|mutmut]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile

from projects import ENVIRONMENT, MUTMUT_SURVIVED, Workbench, last_journal, mutmut_statuses

MODULE = "src/itsdangerous/signer.py"
CAUGHT = ("killed", "timed out", "crashed")
# Not `random`, which mettle seeds. No other test checks the digest of "concat", so a true kill is this one's alone.
TEST = """
import contextlib
import hashlib
import os

from itsdangerous import Signer


def test_now_and_then():
    for derivation in ("concat", "django-concat", "hmac", "none"):
        signer = Signer(["old", "new"], key_derivation=derivation)
        signer.unsign(signer.sign("value"))
        for forged in (b"value", b"value.x", b"value.AAAA"):
            signer.validate(forged)
    with contextlib.suppress(ValueError):
        Signer("key", sep="-")
    assert Signer("key", "salt", key_derivation="concat").derive_key() == hashlib.sha1(b"saltkey").digest()
    assert int.from_bytes(os.urandom(4), "big") >= {rate} * 2**32
"""


def by_mettle(bench, project, jobs):
    """Whether each mutation was caught, or None for an inconclusive one. Nothing if the tool refused to run."""
    shutil.rmtree(project / ".mettle", ignore_errors=True)
    command = bench.mettle("run", MODULE, "--no-cache", "-j", jobs)
    if subprocess.run(command, cwd=project, env=ENVIRONMENT, capture_output=True).returncode not in (0, 1):
        return {}
    evil = (line for line in last_journal(project) if line.get("result", {}).get("kind") == "evil")
    verdicts = {(line["result"]["subject"], line["result"]["code"]): line["verdict"] for line in evil}
    return {name: None if verdict == "inconclusive" else verdict in CAUGHT for name, verdict in verdicts.items()}


def by_mutmut(bench, project, jobs):
    shutil.rmtree(project / "mutants", ignore_errors=True)
    subprocess.run(bench.mutmut(project, jobs), cwd=project, env=ENVIRONMENT, capture_output=True)
    return {name: status != MUTMUT_SURVIVED for name, status in mutmut_statuses(project).items()}


def compare(tool, name, bench, arguments):
    """Prints the tool's row, and says whether all its runs were right."""
    project = bench.copy("itsdangerous", name)
    for slow in ("test_timed.py", "test_url_safe.py"):
        (project / "tests" / "test_itsdangerous" / slow).unlink()
    with (project / "pyproject.toml").open("a") as settings:
        settings.write(f'[tool.mutmut]\nonly_mutate = ["{MODULE}"]\n')
    without = tool(bench, project, arguments.jobs)
    test = project / "tests" / "test_itsdangerous" / "test_now_and_then.py"
    test.write_text(TEST.format(rate=0))
    clean = tool(bench, project, arguments.jobs)
    caught, alive = ([mutation for mutation in clean if clean[mutation] is is_caught] for is_caught in (True, False))
    if not (caught and alive):
        sys.exit(f"{name}'s clean run has nothing to get wrong.")
    test.write_text(TEST.format(rate=0.3))
    runs = [run for _ in range(arguments.runs) if (run := tool(bench, project, arguments.jobs))]
    false = [sum(bool(run.get(mutation)) for mutation in alive) for run in runs]
    lost = sum(not run.get(mutation) for run in runs for mutation in caught)
    undecided = sum(run.get(mutation) is None for run in runs for mutation in clean)
    own = sum(not without.get(mutation) for mutation in caught)
    cells = [
        len(caught),
        own,
        len(alive),
        arguments.runs - len(runs),
        sum(map(bool, false)),
        sum(false),
        lost,
        undecided,
    ]
    print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)
    return len(runs) == arguments.runs and not (sum(false) or lost)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", choices=["mettle", "mutmut"])
    arguments = parser.parse_args()
    print(
        "| Tool | Caught, clean | By that test alone | Alive, clean | Runs refused | Runs with a false kill "
        "| False kills | Lost kills | Inconclusive |\n|---|" + "--:|" * 8
    )
    with tempfile.TemporaryDirectory() as folder:
        bench, tools = Workbench(folder), {"mettle": by_mettle, "mutmut": by_mutmut}
        right = {
            name: compare(tool, name, bench, arguments)
            for name, tool in tools.items()
            if arguments.only in (None, name)
        }
    sys.exit(not right.get("mettle", True))


if __name__ == "__main__":
    main()
