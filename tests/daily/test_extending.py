"""Plugins, and the API."""

import sys
from pathlib import Path

import pytest
from verdicts import SUITES_PYTHON

import testmettle

EXAMPLE = Path(__file__).parents[2] / "examples" / "money_plugin"
UV = Path(sys.executable).with_name("uv")

TILL = {
    "till.py": """
        import decimal

        TAX_RATES = ["full"]

        def cents(amount):
            return amount.quantize(decimal.Decimal("0.01"), decimal.ROUND_HALF_UP)
    """,
    "tests/test_till.py": """
        import decimal, os, pytest, till

        def test_cents():
            assert str(till.cents(decimal.Decimal("1.234"))) == "1.23"

        def test_the_worker_was_set_up():
            with open(os.environ["SEEN"], "w") as seen:
                seen.write(os.environ["LEDGER_DIR"])
            assert os.path.isdir(os.environ["LEDGER_DIR"])

        def test_the_trial_was_set_up():
            with pytest.raises(decimal.FloatOperation):
                decimal.Decimal(0.1)
    """,
}


def test_the_example_plugin_works_once_installed(make_project, tmp_path):
    project, site = make_project(TILL), tmp_path / "site"
    options = ["--python", SUITES_PYTHON, "--target", site, "--offline", "--no-build-isolation", "--no-cache"]
    installed = project.run(UV, "pip", "install", *options, EXAMPLE)
    assert installed.exit_code == 0, installed.output
    environment = {"PYTHONPATH": str(site), "SEEN": str(tmp_path / "seen")}

    result = project.mettle("run", "-j1", "--operator=swap_rounding", "--operator=replace_string", env=environment)

    assert '+    return amount.quantize(decimal.Decimal("0.01"), decimal.ROUND_HALF_EVEN)' in result.stdout
    assert "2 mutations of 1 subject: 1 caught" in result.stdout
    assert "TAX_RATES" not in result.stdout
    assert not Path((tmp_path / "seen").read_text()).exists()


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ("def mettle_operator(): pass", "unknown hook 'mettle_operator'"),
        ("def mettle_ignore_mutation(line):\n    return line / 0", "`mettle_ignore_mutation` of `ours.py` failed"),
        ("def mettle_trial_setup():\n    raise OSError('no server')", "failed: OSError: no server"),
    ],
)
def test_a_faulty_plugin_is_named(make_project, plugin, message):
    project = make_project({"pyproject.toml": "[tool.mettle]\nplugins = ['ours.py']", "ours.py": plugin, **TILL})

    result = project.mettle("run", "-j1")

    assert result.exit_code == 2
    assert message in result.stderr


def test_the_api_runs_silently_and_loads_what_it_stored(voting, capfd):
    session = testmettle.run("voting:can_vote", project=voting.root, operators=["shift_boundary", "return_none"])

    [survivor] = session.open
    assert (survivor.id, survivor.line, survivor.verdict, session.score) == (voting.boundary, 3, "survived", 50)
    assert survivor.tests == ["tests/test_voting.py::test_adult", "tests/test_voting.py::test_child"]
    assert testmettle.load_session(project=voting.root) == session
    assert capfd.readouterr() == ("", "")
    with pytest.raises(testmettle.UserError, match="nowhere"):
        testmettle.run("nowhere", project=voting.root)


def test_the_api_reads_a_history(make_project):
    cases = '<testcase classname="c" name="good"/><testcase classname="c" name="bad"><flakyFailure/></testcase>'
    project = make_project({"report.xml": f'<testsuite name="s">{cases}</testsuite>'})
    project.mettle("flake", "ingest", "report.xml")

    history = testmettle.read_history(project=project.root)

    assert [(one.test_id, one.status) for one in history] == [("s::c::bad", "flaky"), ("s::c::good", "stable")]


def test_every_public_name_exists_and_is_documented():
    page = (EXAMPLE.parents[1] / "docs" / "reference" / "plugins.md").read_text()

    assert [name for name in testmettle.__all__ if not getattr(testmettle, name) or f"`{name}" not in page] == []
