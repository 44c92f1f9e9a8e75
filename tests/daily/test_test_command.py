"""A command that stands in for pytest."""

import json
import os
import venv
from urllib.parse import urlsplit

import pytest
from verdicts import SUITES_PYTHON, verdict_of

CLOCK = {
    "clock.py": """
        import os

        def can_vote(age):
            return age >= 18

        def wind(turns):
            while turns > 0:
                turns = max(turns - 1, 0)
            if turns > 0:
                os.abort()

        def is_warm(degrees):
            return degrees > 20

        def unused(n):
            return n < 1
    """,
    "test_clock.py": """
        import importlib.util, os, unittest, clock

        class Clock(unittest.TestCase):
            def test_all(self):
                self.assertIsNone(importlib.util.find_spec("pytest"))
                self.assertTrue(clock.can_vote(int(os.environ["AGE"])))
                self.assertFalse(clock.is_warm(20))
                clock.wind(2)
    """,
}


def settings(command, more=""):
    table = f'[tool.mettle]\ntest-command = {json.dumps(command)}\njobs = 1\noperators = ["shift_boundary"]\n'
    return {"pyproject.toml": table + more}


def test_unittest_judges_in_a_project_environment_without_pytest(make_project):
    project = make_project(CLOCK | settings("python -m unittest", 'timeout = 0.2\nenv = {AGE = "30"}'))
    venv.create(project.root / ".venv", symlinks=os.name != "nt")
    project.write({})

    result = project.mettle("run", "--json")

    assert (result.exit_code, list(result.json["routes"])) == (1, ["process"]), result.output
    edits = {
        ("age >=", "age >"): "survived",
        ("while turns >", "while turns >="): "timed out",
        ("if turns >", "if turns >="): "crashed",
        ("degrees >", "degrees >="): "killed",
        ("n <", "n <="): "unreached",
    }
    assert {edit: verdict_of(project, "clock.py", *edit) for edit in edits} == edits
    assert project.changed_files() == []

    project.write({"test_clock.py": CLOCK["test_clock.py"].replace('int(os.environ["AGE"])', "18")})
    assert project.mettle("run", "clock:can_vote").exit_code == 0


@pytest.mark.parametrize(
    ("command", "flags", "status", "message"),
    [
        ("python -c 'exit(\"no luck\")'", [], 3, "no luck\nThe command exited with status 1."),
        ("python -c pass", [], 3, "The tests reach none of the project's source"),
        (".venv/bin/python -m unittest", [], 2, "begin `test-command` with plain `python`"),
        ("cd tests && python -m unittest", [], 2, "no shell runs it"),
        ("python -m unittest", ["--skip-failing"], 2, "Drop `--skip-failing`"),
    ],
)
def test_a_command_that_cannot_judge_is_explained(make_project, command, flags, status, message):
    result = make_project(CLOCK | settings(command)).mettle("run", *flags)

    assert result.exit_code == status
    assert message in result.stderr


DJANGO = {
    "manage.py": """
        import os
        from django.core.management import execute_from_command_line

        os.environ["DJANGO_SETTINGS_MODULE"] = "config"
        execute_from_command_line()
    """,
    "library/rules.py": "def limits(book):\n    return book.copies > 5, book.copies > 9\n",
    "library/tests.py": """
        from django.test import TestCase
        from library import models, rules

        class Rules(TestCase):
            def test_limits(self):
                self.assertEqual(rules.limits(models.Book.objects.get()), (False, False))
    """,
}


def test_workers_take_turns_with_djangos_one_test_database(copy_project, postgres):
    project, url = (
        copy_project("django_library").write(DJANGO | settings("manage.py test --noinput")),
        urlsplit(postgres),
    )
    server = {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": url.password or ""}
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": f"command_{os.getpid()}", **server}
    environment = {"LIBRARY_DATABASE": json.dumps(database), "LIBRARY_MIGRATIONS": os.devnull}

    result = project.mettle("run", "library.rules", "-j2", "--python", SUITES_PYTHON, "--", "library", env=environment)

    assert result.exit_code == 1, result.output
    assert verdict_of(project, "library/rules.py", "> 5", ">= 5") == "killed"
    assert verdict_of(project, "library/rules.py", "> 9", ">= 9") == "survived"
