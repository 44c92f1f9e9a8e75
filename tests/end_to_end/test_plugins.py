from harness import PLUGINS, WINDOWS
from verdicts import FORKED_ROUTE, SUITES_PYTHON, verdict_of

ADDOPTS = "-n 2 --cov=shop --cov-fail-under=100 -p randomly --timeout=1 --reruns=1 --asyncio-mode=auto --junitxml=x"
SHOP = """
    import time

    def total(a, b):
        return a + b

    async def later(n):
        return n + 1

    def retried(n):
        return n >= 10

    def nap(n):
        time.sleep(3 if n > 1 else 0)
"""
TESTS = """
    import os, pytest
    from hypothesis import given, settings, strategies
    from hypothesis.database import DirectoryBasedExampleDatabase
    import shop

    TRIES = []

    @settings(database=DirectoryBasedExampleDatabase(os.environ["EXAMPLES"]), max_examples=20, deadline=None)
    @given(strategies.integers(), strategies.integers())
    def test_total(a, b):
        assert shop.total(a, b) == shop.total(b, a)

    @pytest.mark.no_cover
    async def test_later():
        assert await shop.later(1) == 2

    def test_passes_on_its_second_try():
        TRIES.append(shop.retried(50))
        assert len(TRIES) == 2

    @pytest.mark.flaky(reruns=0)
    def test_nap():
        shop.nap(1)

    def test_worker_number(worker_id):
        assert worker_id == f"gw{os.environ['METTLE_WORKER']}" == os.environ["PYTEST_XDIST_WORKER"]
"""


def test_plugins_that_change_outcomes_are_kept_and_the_rest_turned_off(make_project, tmp_path):
    settings = f'[tool.pytest.ini_options]\npythonpath = ["."]\naddopts = "{ADDOPTS}"\n'
    project = make_project({"pyproject.toml": settings, "shop.py": SHOP, "tests/test_shop.py": TESTS})
    operators = "--operator", "shift_boundary", "--operator", "swap_arithmetic"

    result = project.mettle(
        "run", "--python", SUITES_PYTHON, *operators, "--json", env=PLUGINS | {"EXAMPLES": str(tmp_path / "examples")}
    )

    assert result.exit_code == 1, result.output
    assert list(result.json["routes"]) == [FORKED_ROUTE]
    assert verdict_of(project, "shop.py", "a + b", "a - b") == "killed"
    assert verdict_of(project, "shop.py", "n + 1", "n - 1") == "killed"
    assert verdict_of(project, "shop.py", "n >= 10", "n > 10") == "survived"
    # Without a signal, pytest-timeout ends the whole process.
    assert verdict_of(project, "shop.py", "n > 1 ", "n >= 1 ") == ("crashed" if WINDOWS else "killed")
    assert [path for path in (tmp_path / "examples").rglob("*") if path.is_file()] == []
    assert project.changed_files() == []


def test_a_run_adds_nothing_to_the_flake_history(copy_project):
    project = copy_project("untested_limit")
    database = project.root.parent / "history.db"

    result = project.mettle("run", "--", "--mettle-record", env=PLUGINS | {"METTLE_DB": f"sqlite:///{database}"})

    assert result.exit_code == 1, result.output
    assert not database.exists()


def test_tests_that_skip_under_xdist_still_judge(copy_project):
    test = """
        import os, pytest
        from voting import may_retire

        @pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="serial only")
        def test_retiring():
            assert may_retire(67)
    """
    project = copy_project("untested_limit").write({"tests/test_serial.py": test})

    result = project.mettle("run", "-j", "2", "--operator", "shift_boundary", env=PLUGINS)

    assert "Using one worker" in result.stderr
    assert verdict_of(project, "src/voting/__init__.py", ">= 67", "> 67") == "killed"


def test_a_lazy_module_is_left_asleep(copy_project):
    conftest = """
        import importlib.util, sys

        spec = importlib.util.spec_from_file_location("optional", "tests/optional.py")
        spec.loader = importlib.util.LazyLoader(spec.loader)
        sys.modules["optional"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["optional"])
    """
    files = {"tests/conftest.py": conftest, "tests/optional.py": "import not_installed\n"}

    result = copy_project("untested_limit").write(files).mettle("run", "--json")

    assert (result.exit_code, list(result.json["routes"])) == (1, ["warm"]), result.output
