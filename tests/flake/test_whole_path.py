"""From a flaky test in CI's reports to its repair, through the real commands."""

import re
import sys
from datetime import datetime, timedelta

VICTIM, POLLUTER = "test_billing.py::test_refund", "test_billing.py::test_abroad"
BILLING = """
    SETTINGS = {"fee": 2}

    def total(price):
        return price + 1

    def refund(price):
        return price - SETTINGS["fee"]
"""
TESTS = """
    import billing

    def test_refund():
        assert billing.total(1) == 2
        assert billing.refund(5) == 3, "wrong fee"

    def test_abroad(monkeypatch):
        {abroad}
        assert billing.total(2) == 3
"""


def test_ingest_flaky_hunt_quarantine_gate_repair_fixed(flake):
    project = flake.project.write(
        {"billing.py": BILLING, "test_billing.py": TESTS.format(abroad='billing.SETTINGS["fee"] = 9')}
    )

    def mettle(*arguments):
        return project.mettle("flake", *arguments)

    def ci(report, *order):
        return project.run(sys.executable, "-m", "pytest", f"--junitxml={report}", *order).exit_code

    def ingest(report, commit):
        """As if there had been a commit every four days."""
        time = f'timestamp="{datetime(2026, 3, 2) + timedelta(4 * commit):%FT%T}"'
        dated = re.sub('timestamp="[^"]*"', time, (project.root / report).read_text())
        flake.read(dated, "--revision", f"c{commit}", "--branch", "main")

    def status():
        return flake.show(VICTIM)["status"]

    # One commit passes in one order, and fails in another.
    assert (ci("green.xml"), ci("red.xml", POLLUTER, VICTIM)) == (0, 1)
    for report in ("green.xml", "red.xml"):
        ingest(report, 0)
    assert status() == "flaky"
    flake("gate", "red.xml", "--exit-code", 1, exit_code=1)

    [finding] = mettle("hunt", flake.show(VICTIM)["test_id"], "-j1", "--json").json
    assert (finding["test_id"], finding["cause"], finding["culprits"]) == (VICTIM, "order", [POLLUTER])

    project.write({"pyproject.toml": '[tool.mettle]\noperators = ["swap_arithmetic"]\n'})
    added = mettle("quarantine", "add", VICTIM, "--reason", "polluted", "--pattern", "wrong fee", "-j1")
    assert "1 mutation in billing.py is caught by this test alone.\n  billing.py, line 7" in added.stdout
    flake("gate", "red.xml", "--exit-code", 1, "--expect", 2)

    project.write({"test_billing.py": TESTS.format(abroad='monkeypatch.setitem(billing.SETTINGS, "fee", 9)')})
    assert ci("repaired.xml", POLLUTER, VICTIM) == 0
    again = mettle("hunt", VICTIM, "-j1", "--rounds", 1)
    assert (again.exit_code, flake.show(VICTIM)["findings"]) == (0, [])
    assert f"cleared    {VICTIM}" in again.stdout

    for commit in range(1, 11):
        ingest("repaired.xml", commit)
    assert status() == "fixed"
    assert "Its test is fixed, so the entry can be removed." in flake("quarantine", "list").stdout
