"""Speed, memory and growth of the flake history. Each figure is a child process's CPU time or peak resident memory.

Usage: python benchmarks/flake_scale.py [reading] [memory] [history]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

MB = 2**20
TRACE = "".join(f"  File &quot;app/module_{n}.py&quot;, line {n}, in function_{n}\n    step_{n}()\n" for n in range(12))
LOG = "2026-01-05 10:00:00 INFO \x1b[32mrequest handled\x1b[0m in 12 ms by worker 3, status 200, 5120 bytes\n"

OUR_READER = """
import pathlib, sys
from testmettle.flake.readers.report_file import ReportFile
print(sum(len(cases) for cases in ReportFile(pathlib.Path(sys.argv[1])).cases()))
"""
JUNITPARSER = """
import sys
from junitparser import JUnitXml
count = 0
for suite in JUnitXml.fromfile(sys.argv[1]):
    for case in suite:
        read = suite.name, case.classname, case.name, case.time, [result.message for result in case.result]
        count += 1
print(count)
"""
missed = []


def measure(*arguments, cwd):
    """CPU seconds, peak MB and the output."""
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=cwd, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        output.seek(0)
        text = output.read(MB).decode(errors="replace")
    assert status == 0, text
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (MB if sys.platform == "darwin" else 1024), text


def mettle(*arguments, cwd):
    return measure("-m", "testmettle", "flake", *arguments, "--db", "history.db", cwd=cwd)


def check(title, figure, limit, unit):
    print(f"{title}: {figure:,.2f}{unit} (target: at most {limit:,}{unit})", flush=True)
    if figure > limit:
        missed.append(title)


def write(path, size, head, entry, tail):
    """Returns how many entries it took to reach the size."""
    with open(path, "w", encoding="utf-8") as file:
        written, count = file.write(head), 0
        while written < size:
            written += file.write(entry(count))
            count += 1
        file.write(tail)
    return count


def junit_case(number, output=""):
    start = f'<testcase classname="tests.unit.test_module_{number // 50}" name="test_case[{number}]" time="0.012"'
    failure = f'<failure message="assert {number} == 0">{TRACE}</failure>' if number % 50 == 0 else ""
    return f"{start}>{failure}{output}</testcase>\n" if failure or output else f"{start}/>\n"


def go_events(number):
    actions = [{"Action": "run"}, *[{"Action": "output", "Output": LOG}] * 4, {"Action": "pass", "Elapsed": 0.01}]
    test = {"Time": "2026-01-05T10:00:00Z", "Package": "example.com/app", "Test": f"TestCase{number}"}
    return "".join(json.dumps(test | action) + "\n" for action in actions)


def ctrf_test(number):
    return json.dumps({"name": f"case {number}", "status": "passed", "duration": 12, "stdout": [LOG] * 4}) + ","


def trx_result(number):
    ids = f'executionId="{number:036}" testId="{number:036}" testName="Shop.Cart{number // 50}.Case{number}"'
    times = 'startTime="2026-01-05T10:00:00.0000000+00:00" endTime="2026-01-05T10:00:00.0120000+00:00"'
    result = f'<UnitTestResult {ids} computerName="runner-1" duration="00:00:00.012" {times} outcome="Passed"/>'
    method = f'<TestMethod codeBase="/out/Shop.dll" className="Shop.Cart{number // 50}" name="Case{number}"/>'
    return (
        f'{result}<UnitTest name="Case{number}" id="{number:036}"><Execution id="{number:036}"/>{method}</UnitTest>\n'
    )


def nunit_case(number):
    names = f'id="0-{number}" name="Case{number}" fullname="Shop.Cart{number // 50}.Case{number}"'
    return f'<test-case {names} result="Passed" duration="0.012"><output><![CDATA[{LOG * 4}]]></output></test-case>\n'


def jest_file(number):
    test = {"ancestorTitles": ["cart"], "status": "passed", "duration": 12, "invocations": 1, "failureMessages": []}
    tests = [test | {"title": f"case {case}", "fullName": f"cart case {case}"} for case in range(50)]
    return json.dumps({"name": f"/app/cart{number}.test.js", "status": "passed", "assertionResults": tests}) + ","


def tap_point(number):
    return f"# Subtest: case {number}\nok {number + 1} - case {number}\n  ---\n  duration_ms: 12.5\n  ...\n"


JUNIT = '<testsuites><testsuite name="pytest">', "</testsuite></testsuites>"
SHAPES = {
    "JUnit, only cases": (JUNIT[0], junit_case, JUNIT[1]),
    "JUnit, cases with logs": (JUNIT[0], lambda n: junit_case(n, f"<system-out>{LOG * 20}</system-out>"), JUNIT[1]),
    "JUnit, one CDATA section": (
        JUNIT[0] + '<testcase classname="c" name="n"><failure><![CDATA[',
        lambda _: LOG * 1000,
        "]]></failure></testcase>" + JUNIT[1],
    ),
    "JUnit, one test repeated": (JUNIT[0], lambda number: junit_case(1, f"<system-out>{LOG}</system-out>"), JUNIT[1]),
    "TRX": ("<TestRun>", trx_result, "</TestRun>"),
    "NUnit 3": ("<test-run>", nunit_case, "</test-run>"),
    "go test -json": ("", go_events, ""),
    "Jest's JSON": ('{"numTotalTests":0,"testResults":[', jest_file, '{"name":"last","assertionResults":[]}]}'),
    "TAP": ("TAP version 13\n", tap_point, ""),
    "CTRF": ('{"results":{"tool":{"name":"t"},"tests":[', ctrf_test, '{"name":"last","status":"passed"}]}}'),
}


def reading(folder):
    plain_log = LOG.replace("\x1b", "")  # junitparser cannot read colour escapes.
    outputs = {
        "only cases": "",
        "2 kB of log each": f"<system-out>{plain_log * 20}</system-out>",
        "20 kB of log each": f"<system-out>{plain_log * 200}</system-out>",
        "200 kB of CDATA each": f"<system-out><![CDATA[{plain_log * 2000}]]></system-out>",
    }
    for title, output in outputs.items():
        count = write(folder / "report.xml", 50 * MB, JUNIT[0], lambda n, text=output: junit_case(n, text), JUNIT[1])
        ours, theirs = (
            min(measure("-c", reader, "report.xml", cwd=folder) for _ in range(3))
            for reader in (OUR_READER, JUNITPARSER)
        )
        assert int(ours[2]) == int(theirs[2]) == count
        whole = mettle("ingest", "report.xml", cwd=folder)
        (folder / "history.db").unlink()
        print(
            f"50 MB, {title} ({count:,}): read {ours[0]:.2f} s, junitparser {theirs[0]:.2f} s, ingest {whole[0]:.2f} s"
        )
        check(f"Reading beside junitparser, {title}", ours[0] / theirs[0], 1, "x")


def memory(folder):
    for title, shape in SHAPES.items():
        costs = []
        for size in (50, 500):
            write(folder / "report", size * MB, *shape)
            costs.append(mettle("ingest", "report", "--revision", "r", cwd=folder))
            (folder / "history.db").unlink()
        print(f"500 MB, {title}: {costs[1][0]:.1f} s. {costs[1][2].splitlines()[0]}")
        check(f"Memory, {title}", costs[1][1], 300, " MB")
        check(f"Growth from 50 MB, {title}", costs[1][0] / costs[0][0], 12, "x")


def write_history(path, tests, runs):
    """One test in ten is flaky, one run in a hundred is an outage, and every fifth run repeats a commit."""
    chance = random.Random(0)
    ids = [f"{7_000_000 + number}-test-1-{chance.getrandbits(24):06x}" for number in range(runs)]
    entries = [
        {
            "run_id": run_id,
            "status": "complete",
            "source_revision": f"{number * 4 // 5:040x}",
            "source_branch": "main",
            "started_at": f"2026-01-{1 + number * 28 // runs:02}T00:00:00Z",
        }
        for number, run_id in enumerate(ids)
    ]
    with open(path, "w") as file:
        file.write(f'{{"schema_version":1,"generated_at":"2026-01-29T00:00:00Z","runs":{json.dumps(entries)},"tests":[')
        for test in range(tests):
            failing = set(ids[50::100]) | set(chance.sample(ids, runs // 10 if test % 10 == 0 else 0))
            passing = [run_id for run_id in ids if run_id not in failing]
            attempts = dict.fromkeys(failing, ({"outcome": "failed", "milliseconds": 40, "message": 0},))
            ours = {"attempts": attempts, "passing_milliseconds": [test % 300] * len(passing)}
            cell = {"passing_run_ids": passing, "failing_run_ids": sorted(failing), "mettle": ours}
            entry = {"test_id": f"unit::tests.test_{test // 50}::test_{test}", "name": f"test_{test}"}
            entry |= {"results_by_context": [cell], "mettle": {"messages": ["TimeoutError: no answer in 30 s"]}}
            file.write("," * bool(test) + json.dumps(entry))
        file.write("]}")


def history(folder):
    costs = {}
    for tests, runs in ((1_000, 1_000), (10_000, 100), (10_000, 1_000)):
        write_history(folder / "in.json", tests, runs)
        commands = (("ingest", "in.json"), ("list",), ("bundle", "-o", "out.json"))
        costs[tests, runs] = {command[0]: mettle(*command, cwd=folder) for command in commands}
        sizes = [(folder / name).stat().st_size / MB for name in ("history.db", "out.json")]
        (folder / "history.db").unlink()
    print(f"10,000 tests by 1,000 runs: a history of {sizes[0]:.0f} MB, a bundle of {sizes[1]:.0f} MB")
    for command, (seconds, peak, _) in costs[10_000, 1_000].items():
        check(f"Memory of {command} ({seconds:.1f} s)", peak, 1000, " MB")
        check(f"Growth of {command} with ten times the tests", seconds / costs[1_000, 1_000][command][0], 12, "x")
        check(f"Growth of {command} with ten times the runs", seconds / costs[10_000, 100][command][0], 12, "x")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reading, memory, history)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
