"""A team's week, with real pytest, real Jest and git. Only the clock is made up."""

import json
import re
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from flake.support import hours_ago

JEST = Path(__file__).parents[2] / ".venv" / "jest" / "node_modules" / ".bin" / "jest"
SYNCS, TAX = "cart.test.js::cart::syncs", "pytest::api.test_tax::test_tax"
# The file `weather` has a letter for each call of the server: it is Slow, or Quick.
CART = """
    const fs = require("fs");
    exports.isSlow = () => {
      const weather = fs.readFileSync("weather", "utf8");
      fs.writeFileSync("weather", weather.slice(1));
      return weather[0] === "S";
    };
    exports.sync = () => {
      if (exports.isSlow()) throw new Error("timed out");
      return 2;
    };
"""
CART_TESTS = """
    const cart = require("./cart");
    jest.retryTimes(1, {logErrorsBeforeRetry: true});
    describe("cart", () => {
      test("syncs", () => expect(cart.sync()).toBe(2));
    });
"""
TAX_TESTS = "from api.tax import tax\ndef test_tax(): assert tax(10) == 2\n"
FILES = {
    ".gitignore": "reports\nweather\n__pycache__\n.pytest_cache\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n[tool.mettle.flake]\nmain-branch = "trunk"\n',
    "CODEOWNERS": "/api/ @payments\n/web/ @storefront\n",
    "package.json": '{"jest": {"transform": {}, "watchman": false, "cache": false}}',
    "api/tax.py": "def tax(price): return price // 5\n",
    "api/test_tax.py": TAX_TESTS,
    "web/cart.js": CART,
    "web/cart.test.js": CART_TESTS,
}
RUN_JEST = [JEST, "--runInBand", "--json", "--outputFile=reports/web.json"]
RUN_PYTEST = [sys.executable, "-m", "pytest", "-q", "--junitxml=reports/api.xml"]


class Team:
    def __init__(self, flake, git):
        self.flake, self.git = flake, git

    def commit(self, files, branch=None):
        if branch:
            self.git("switch", "-c", branch, "trunk")
        self.flake.project.write(files)
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "Work")

    def job(self, command, weather="", exit_code=0):
        """Gate and record a run, as CI does, and return the gate's failures."""
        self.flake.write("weather", weather)
        report = command[-1].partition("=")[2]
        gate = self.flake("gate", report, "--json", "--", *command, exit_code=exit_code).json
        self.flake("ingest", report)
        assert gate["faults"] == []
        return [(one["test_id"], one["kind"], one["ruling"]) for one in gate["failures"]]


@pytest.fixture
def team(flake, git, monkeypatch):
    if not JEST.exists():
        pytest.skip("scripts/fetch-jest installs Jest")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    flake.write("reports/.keep", "")
    return Team(flake, git)


def test_a_teams_week(team, flake, git):
    # Monday. Jest's retry hides a flake from the main branch's job, but not from the history.
    team.commit(FILES)
    assert team.job(RUN_PYTEST) == team.job(RUN_JEST, "SQ") == []

    # Tuesday. Two new flaky tests are stopped before they merge.
    team.commit({"api/test_tax.py": TAX_TESTS + "def test_codes(): assert list({'a', 'b'})[0] == 'a'\n"}, "codes")
    hunted = flake.project.mettle("flake", "hunt", "--since", "trunk", "--budget", "3m", "-j1", "--json")
    [finding] = hunted.json
    assert (hunted.exit_code, finding["test_id"], finding["cause"]) == (1, "api/test_tax.py::test_codes", "hash_seed")
    assert "FAILED api/test_tax.py::test_codes" in flake.project.shell(finding["command"]).stdout

    team.commit({"web/ping.test.js": 'test("pings", () => expect(require("./cart").isSlow()).toBe(false));'}, "ping")
    flake.write("weather", "SQ")
    repeated = flake("repeat", "reports/web.json", "--times", 2, "--json", "--", *RUN_JEST, "ping", exit_code=1).json
    assert [one["test_id"] for one in repeated["flaky"]] == ["ping.test.js::::pings"]

    # Wednesday. The old flake fails a pull request, and is recognised. It goes into quarantine, and its owner hears.
    team.commit({"README": "A shop.\n"}, "readme")
    assert team.job(RUN_JEST, "SS", exit_code=1) == [(SYNCS, "known_flaky", "not_quarantined")]
    comment = flake("gate", "reports/web.json", "--exit-code", 1, "--format", "markdown", exit_code=1).stdout
    assert re.search("known to be flaky.*this message has been seen before.*storefront", comment)

    git("switch", "trunk")
    added = flake("quarantine", "propose", "--json").json["add"]
    assert [(one["test_id"], one["owner"]) for one in added] == [(SYNCS, "@storefront")]
    team.commit({})
    git("rebase", "trunk", "readme")
    assert team.job(RUN_JEST, "SS") == [(SYNCS, "known_flaky", "quarantined")]
    digest = ("list", "--since", "7d", "--json", "--owner")
    assert {one["test_id"]: one["changes"] for one in flake(*digest, "storefront").json}[SYNCS] == ["newly_flaky"]
    assert flake(*digest, "payments").json == []

    # Thursday. A real regression is not excused, even in the test that is in quarantine.
    team.commit({"web/cart.js": CART.replace("return 2", "return 3"), "api/tax.py": "def tax(_): return 0\n"}, "bugs")
    assert team.job(RUN_JEST, exit_code=1) == [(SYNCS, "known_flaky", "other_failure")]
    assert team.job(RUN_PYTEST, exit_code=1) == [(TAX, "new_failure", "not_quarantined")]

    # Friday. The flake is repaired. Its first pass does not release it, and many do.
    git("switch", "trunk")
    team.commit({"web/cart.js": CART.replace('throw new Error("timed out")', "exports.isSlow()")})
    assert team.job(RUN_JEST, "SS") == []
    assert flake("quarantine", "propose", "--json").json["remove"] == []
    green = json.loads((flake.project.root / "reports" / "web.json").read_text())
    for number in range(100):  # The same report stands for the rest of the day's merges.
        green["startTime"] = (hours_ago(0) + timedelta(seconds=number)).timestamp() * 1000
        flake.read(json.dumps(green), "--revision", f"c{number}", "--branch", "trunk", name="reports/web.json")

    assert flake.show(SYNCS)["status"] == "fixed"
    assert [one["test_id"] for one in flake("quarantine", "propose", "--json").json["remove"]] == [SYNCS]
    assert flake("quarantine", "list", "--json").json == []
