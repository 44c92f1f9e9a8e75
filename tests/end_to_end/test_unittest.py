"""Projects without pytest: unittest and Django's own runner, in an environment that cannot import it."""

import json
import os
import shutil
import venv
from pathlib import Path

from harness import WINDOWS
from verdicts import FORKED_ROUTE, SUITES_PYTHON, caught_and_alive, verdict_of

PARTS = """
    LIMIT = 10

    def is_large(n):
        return n >= LIMIT

    def for_class(n):
        return n + 1

    def for_module(n):
        return n + 2

    def in_subtest(n):
        return n + 3

    def expected_to_fail(n):
        return n + 4

    def in_cleanup(n):
        return n + 5

    async def awaited(n):
        return n + 6

    def documented(n):
        '''
        >>> documented(1)
        8
        '''
        return n + 7

    def skipped(n):
        return n + 8
"""
TESTS = """
    import doctest, importlib.util, unittest
    import parts

    def setUpModule():
        global BASE
        BASE = parts.for_module(0)

    def load_tests(loader, tests, pattern):
        tests.addTests(doctest.DocTestSuite(parts))
        return tests

    class Parts(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            cls.made = parts.for_class(0)
            cls.addClassCleanup(lambda: 1 / (parts.in_cleanup(5)))

        def test_large(self):
            self.assertIsNone(importlib.util.find_spec("pytest"))
            self.assertTrue(parts.is_large(11))
            self.assertFalse(parts.is_large(9))

        def test_set_up(self):
            self.assertEqual((self.made, BASE), (1, 2))

        def test_subtests(self):
            for n in (1, 2):
                with self.subTest(n):
                    self.assertEqual(parts.in_subtest(n), n + 3)

        @unittest.expectedFailure
        def test_expected_failure(self):
            self.assertEqual(parts.expected_to_fail(4), 0)

        @unittest.skip("off")
        def test_skipped(self):
            parts.skipped(1)

    class Waiting(unittest.IsolatedAsyncioTestCase):
        async def test_awaited(self):
            self.assertEqual(await parts.awaited(0), 6)
"""
SMALL = {
    "pyproject.toml": "",
    "parts.py": "def fee(n):\n    return n * 3\n",
    "test_parts.py": """
        import unittest, parts

        class Fee(unittest.TestCase):
            def test_fee(self):
                self.assertEqual(parts.fee(2), 6)
    """,
}


def without_pytest(project, *borrowed):
    """Give the project an environment of its own, with links to these packages."""
    venv.create(project.root / ".venv", symlinks=os.name != "nt")
    [packages] = project.root.glob(".venv/[Ll]ib/**/site-packages")
    for name in borrowed:
        [package] = SUITES_PYTHON.parents[1].glob(f"[Ll]ib/**/site-packages/{name}")
        shutil.copytree(package, packages / name) if WINDOWS else (packages / name).symlink_to(package)
    return project.write({})


def test_a_unittest_suite_is_run_test_by_test(make_project):
    project = without_pytest(make_project({"pyproject.toml": "", "parts.py": PARTS, "tests/test_parts.py": TESTS}))

    result = project.mettle("run", "-j", "1", "--verify", "3", "--json")

    assert result.exit_code == 1, result.output
    assert "unittest (`python -m unittest discover -s tests`)" in result.stderr
    assert "warm" in result.json["routes"]
    edits = {(f"n + {n}", f"n - {n}"): "killed" for n in range(1, 8)}
    edits |= {("n + 8", "n - 8"): "unreached", ("n >= L", "n > L"): "survived", ("= 10", "= 11"): "survived"}
    assert {edit: verdict_of(project, "parts.py", *edit) for edit in edits} == edits
    assert project.mettle("list", "tests", "parts:in_subtest").stdout == "tests/test_parts.py::Parts::test_subtests\n"
    assert project.mettle("run", "--json").json["reused"] == len(caught_and_alive(project))
    assert project.changed_files() == []


def test_a_failing_unittest_suite_is_explained_in_its_own_terms(make_project):
    failing = "import unittest\n\nclass Wrong(unittest.TestCase):\n    def test_it(self):\n        self.fail('no')\n"
    project = without_pytest(make_project(SMALL | {"test_wrong.py": failing}))

    refused, checked = project.mettle("run", "-j", "1"), project.mettle("test", "-j", "1")

    assert (refused.exit_code, checked.exit_code) == (3, 1)
    assert "test_wrong.py::Wrong::test_it fails" in refused.stderr
    assert "Run `python -m unittest discover`" in refused.stderr
    assert "1 failed" in checked.stdout
    assert "pytest" not in (refused.output + checked.output).replace(str(project.root), "")
    assert project.mettle("run", "-j", "1", "--skip-failing").exit_code == 0


def test_the_setting_beats_an_installed_pytest(make_project):
    project = make_project(SMALL | {"pyproject.toml": '[tool.mettle]\nframework = "unittest"\n'})

    result = project.mettle("run", "-j", "1")

    assert result.exit_code == 0, result.output
    assert "with unittest" in result.stderr


def test_an_active_environment_without_pytest_is_not_passed_over(make_project, tmp_path):
    project = make_project({"parts.py": SMALL["parts.py"], "test_parts.py": "def test_fee():\n    pass\n"})
    venv.create(tmp_path / "active", symlinks=os.name != "nt")

    result = project.mettle("run", env={"VIRTUAL_ENV": str(tmp_path / "active")})

    assert result.exit_code == 2
    assert f"pytest is not installed for {tmp_path / 'active'}" in result.stderr


DJANGO = {
    "pyproject.toml": "",
    "manage.py": """
        import os
        from django.core.management import execute_from_command_line

        os.environ["DJANGO_SETTINGS_MODULE"] = "config"
        execute_from_command_line()
    """,
    "runner.py": """
        import os
        from django.test.runner import DiscoverRunner

        class Runner(DiscoverRunner):
            def setup_test_environment(self, **options):
                os.environ["SHELF"] = "ready"
                super().setup_test_environment(**options)
    """,
    "library/tests.py": """
        import importlib.util, os
        from django.test import TestCase, TransactionTestCase
        from library.lending import donate, is_plentiful
        from library.models import Book

        class Shelf(TestCase):
            def test_as_migrated(self):
                self.assertIsNone(importlib.util.find_spec("pytest"))
                self.assertEqual(os.environ["SHELF"], "ready")
                [book] = Book.objects.all()
                self.assertEqual((book.copies, any(is_plentiful(book))), (5, False))
                self.assertEqual(Book.objects.create().copies, 7)

        class Donation(TransactionTestCase):
            def test_committed(self):
                self.assertEqual(donate(1).copies, 1)
    """,
}


def test_djangos_own_runner_is_used_with_its_databases(copy_project, tmp_path):
    project = copy_project("django_library")
    (project.root / "tests" / "test_lending.py").unlink()
    config = Path(project.root / "config.py").read_text() + 'TEST_RUNNER = "runner.Runner"\n'
    without_pytest(project.write(DJANGO | {"config.py": config}), "django", "asgiref", "sqlparse")
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "library.sqlite3"}
    environment = {"LIBRARY_DATABASE": json.dumps(database), "LIBRARY_MIGRATIONS": str(tmp_path / "log")}
    operators = ("--operator", "shift_boundary", "--operator", "swap_arithmetic")

    result = project.mettle("run", "-j", "1", "library", *operators, "--verify", "1", "--json", env=environment)

    assert result.exit_code == 1, result.output
    assert "Django (`python manage.py test`)" in result.stderr
    assert FORKED_ROUTE in result.json["routes"]
    assert verdict_of(project, "library/lending.py", "copies > 1", "copies >= 1") == "crashed"
    assert verdict_of(project, "library/lending.py", ">= 10", "> 10") == "survived"
    assert verdict_of(project, "library/stock.py", "2 + 3", "2 - 3") == "killed"
    assert project.changed_files() == []
