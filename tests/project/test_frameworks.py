"""The framework and the command that follow from a project's files."""

import pytest

from testmettle.project.framework import with_framework
from testmettle.project.settings import Settings

CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        self.assertTrue(1)\n"
DJANGO_CASE = CASE.replace("import unittest", "from django import test as unittest")
MANAGE = "from django.core.management import execute_from_command_line\n"
DISCOVER = "-m unittest discover"

PROJECTS = {
    "one file": ({"test_cart.py": CASE}, DISCOVER),
    "a package of tests": ({"tests/__init__.py": "", "tests/test_cart.py": CASE}, DISCOVER),
    "a plain folder": ({"tests/test_cart.py": CASE}, f"{DISCOVER} -s tests"),
    "saved on Windows": ({"tests/test_cart.py": "\ufeff" + CASE.replace("\n", "\r\n")}, f"{DISCOVER} -s tests"),
    "another pattern": ({"tests/cart_test.py": CASE}, f"{DISCOVER} -s tests -p *_test.py"),
    "gathered by the package": (
        {"tests/__init__.py": "from .smoke import T\n", "tests/smoke.py": CASE, "tests/speed.py": CASE},
        DISCOVER,
    ),
    "no pattern": ({"tests/smoke.py": CASE, "setup.py": ""}, "-m unittest tests/smoke.py"),
    "manage.py": ({"manage.py": MANAGE, "shop/tests.py": DJANGO_CASE}, "manage.py test"),
    "runtests.py": ({"runtests.py": MANAGE, "tests/test_cart.py": DJANGO_CASE}, "runtests.py"),
    "settings among the tests": (
        {"tests/settings.py": "INSTALLED_APPS = []\n", "tests/test_cart.py": DJANGO_CASE},
        "-m django test --settings=tests.settings",
    ),
}


def settled(discover, files, has_pytest):
    return with_framework(Settings(), discover({"cart.py": "N = 1\n", **files}).suite, lambda: has_pytest)


@pytest.mark.parametrize(("files", "command"), PROJECTS.values(), ids=PROJECTS)
def test_without_pytest_the_command_follows_from_the_files(discover, files, command):
    assert " ".join(settled(discover, files, has_pytest=False).pytest_args) == command


@pytest.mark.parametrize(
    ("files", "has_pytest", "framework"),
    [
        ({"test_cart.py": CASE}, True, "pytest"),
        ({"test_cart.py": CASE, "conftest.py": ""}, False, "pytest"),
        ({"test_cart.py": CASE, "test_plain.py": "def test_a():\n    assert 1\n"}, False, "pytest"),
        ({"manage.py": MANAGE, "shop/tests.py": DJANGO_CASE}, True, "django"),
        ({"manage.py": MANAGE, "shop/tests.py": DJANGO_CASE, "pytest.ini": ""}, True, "pytest"),
    ],
)
def test_pytest_is_chosen_if_the_tests_need_it_or_it_can_run_them(discover, files, has_pytest, framework):
    assert settled(discover, files, has_pytest).framework == framework
