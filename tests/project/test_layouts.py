"""Finding the source, and its import names, without settings."""

import pytest

from testmettle.model.errors import UserError
from testmettle.project.layout import is_left_out

CODE = "LIMIT = 1\n"


def checking(module):
    return f"import {module}\n\ndef test_it():\n    assert {module}\n"


def pytest_ini(text):
    return {"pytest.ini": f"[pytest]\n{text}\n"}


# The expected source with its import names, and the project's other files.
LAYOUTS = {
    "src": ({"src/shop/__init__.py": "shop", "src/shop/cart.py": "shop.cart"}, {"tests/helpers.py": CODE}),
    "flat": ({"shop/__init__.py": "shop", "shop/__main__.py": "shop.__main__"}, {"conftest.py": CODE}),
    "single module": ({"settings.py": "settings"}, {"test_settings.py": "", "tests.py": "", "limits_test.py": ""}),
    "namespace": (
        {"src/acme/shop/__init__.py": "acme.shop", "src/acme/build/steps.py": "acme.build.steps"},
        {"tests/test_shop.py": checking("acme.shop")},
    ),
    "package named src": ({"src/__init__.py": "src", "src/deep/cart.py": "src.deep.cart"}, {}),
    "namespace named src": ({"src/cart.py": "src.cart"}, {"test_cart.py": checking("src.cart")}),
    "a sample project among the tests": (
        {"src/shop/__init__.py": "shop"},
        {"tests/samples/one/pyproject.toml": "", "tests/samples/one/test_cart.py": checking("src.cart")},
    ),
    "stray init in src": ({"src/__init__.py": "src", "src/cart.py": "cart"}, {"test_cart.py": checking("cart")}),
    "package named lib": ({"lib/__init__.py": "lib", "lib/cart.py": "lib.cart"}, {}),
    "root on the path by hand": (
        {"backend/cart.py": "cart", "backend/tax.py": "tax", "other/json.py": "other.json"},
        {"tests/test_cart.py": checking("json, cart")},
    ),
    "root is the package": ({"__init__.py": "project", "cart.py": "project.cart"}, {"test_a.py": checking("project")}),
    "django one folder down": (
        {"site/shop/__init__.py": "shop", "site/shop/views.py": "shop.views"},
        {"site/manage.py": CODE, "site/shop/tests.py": "from django.test import TestCase\n"},
    ),
    "django in a folder named like an example": (
        {"demo/shop/views.py": "shop.views"},
        {"demo/manage.py": CODE, "demo/shop/tests.py": "from . import views\n"},
    ),
    "monorepo": (
        {"libs/a/src/alpha/core.py": "alpha.core", "tools/b/code/beta.py": "beta", "my-service/app/x.py": "app.x"},
        {
            "libs/a/setup.py": "",
            "libs/a/build/lib/alpha/core.py": CODE,
            "libs/a/tests/util.py": CODE,
            "tools/b/pytest.ini": "[pytest]\npythonpath = code\npython_files = check_*.py",
            "tools/b/check_beta.py": "",
        },
    ),
    "tests inside the package": (
        {
            "shop/__init__.py": "shop",
            "shop/testing/__init__.py": "shop.testing",
            "shop/test/client.py": "shop.test.client",
        },
        {
            **dict.fromkeys(["shop/tests/factories.py", "shop/test_cart.py", "shop/testing/tests/test_a.py"], CODE),
            **dict.fromkeys(["shop/unit_tests/test_tax.py", "shop/unit_tests/helpers.py"], CODE),
        },
    ),
    "packages about testing": (
        {"ab_test/__init__.py": "ab_test", "ab_test/split.py": "ab_test.split"},
        {"ab_test/test_split.py": checking("ab_test")},
    ),
    "examples that tests import": (
        {"cart.py": "cart"},
        {"examples/__init__.py": CODE, "tests/test_examples.py": checking("examples")},
    ),
    "test folders by other names": (
        {"cart.py": "cart"},
        dict.fromkeys(["test/util.py", "testing/test_a.py", "testing/util.py", "e2e/test_b.py", "e2e/pages.py"], CODE),
    ),
    "testpaths of tests": (
        {"cart.py": "cart"},
        {**pytest_ini("testpaths = qa\npython_files = *.py"), "qa/a.py": checking("cart"), "qa/util.py": CODE},
    ),
    "testpaths for doctests": (
        {"shop/__init__.py": "shop", "cart.py": "cart"},
        pytest_ini("testpaths = shop cart.py tests\naddopts = --doctest-modules\npython_files = *.py"),
    ),
    "testpaths of source with tests among it": (
        {"shop/__init__.py": "shop", "shop/cart.py": "shop.cart", "run.py": "run"},
        {**pytest_ini("testpaths = shop"), "shop/test_cart.py": checking("shop.cart")},
    ),
    "a library's module with a test's name": (
        {"src/shop/test_client.py": "shop.test_client"},
        {**pytest_ini("testpaths = tests"), "src/shop/test_cart.py": checking("shop")},
    ),
    "environments and output": (
        {"src/build/__init__.py": "build"},
        dict.fromkeys(
            [
                *("py3/pyvenv.cfg", "py3/bin/tool.py", "conda/conda-meta/history", "conda/lib/os.py", ".hidden/a.py"),
                *("node_modules/gyp/a.py", "build/lib/a.py", "dist/a.py", "a.egg-info/a.py", "x/site-packages/a.py"),
            ],
            CODE,
        ),
    ),
    "packages with the names of side folders": (
        {"demo/__init__.py": "demo", "demo/examples/a.py": "demo.examples.a", "scripts/deploy.py": "scripts.deploy"},
        {"tests/test_deploy.py": checking("scripts.deploy")},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_source_is_found_without_settings(discover, layout):
    expected, others = LAYOUTS[layout]

    found = discover({**dict.fromkeys(expected, CODE), **others})

    assert [(source.path, source.module) for source in found.sources] == sorted(expected.items())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.pytest.ini_options]\npythonpath = "./code"'),
        ("pyproject.toml", '[tool.pytest]\npythonpath = [".", "code/", "../elsewhere"]'),
        ("pytest.toml", '[pytest]\npythonpath = ["code"]'),
        ("tox.ini", "[pytest]\npythonpath =\n  code\nlog_format = %(message)s"),
        ("setup.cfg", "[tool:pytest]\npythonpath = code"),
        ("setup.cfg", "[options]\npackage_dir =\n  =code"),
        ("setup.py", "setup(package_dir={'shop': 'code/shop'})"),
        ("pyproject.toml", '[tool.setuptools.packages.find]\nwhere = ["code"]'),
        ("pyproject.toml", '[tool.setuptools]\npackage-dir = {"" = "code"}'),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages = ["code/shop"]'),
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "shop", from = "code"}]'),
    ],
)
def test_a_declared_root_gives_the_import_name(discover, name, text):
    assert [source.module for source in discover({name: text, "code/shop/cart.py": CODE}).sources] == ["shop.cart"]


def test_other_tools_broken_settings_declare_nothing(discover):
    broken = {
        "setup.cfg": b"\xff",
        "setup.py": "print 'a'",
        "tox.ini": "oops",
        "pytest.toml": "[pytest]\ntestpaths = 3",
    }

    assert [source.path for source in discover({**broken, "cart.py": CODE}).sources] == ["cart.py"]


def test_a_librarys_own_tests_and_testing_modules_are_source(discover):
    predicates = "def test_odd(n):\n    return n % 2 == 1\n"

    found = discover({"lang/__init__.py": "", "lang/tests.py": predicates, "lang/testing.py": checking("lang")})

    assert [source.module for source in found.sources] == ["lang", "lang.testing", "lang.tests"]


def test_links_neither_leave_the_project_nor_count_a_file_twice(discover, make_project):
    outside = make_project({"secret.py": CODE}, "outside").root
    root = make_project({"shop/cart.py": CODE}).root
    links = {"out": outside, "out.py": outside / "secret.py", "alias": "shop", "alias.py": "shop/cart.py"}
    for name, target in {**links, "shop/loop": "..", "gone.py": "nowhere.py"}.items():
        (root / name).symlink_to(target)

    assert [source.path for source in discover({}).everything] == ["shop/cart.py"]
    assert [source.path for source in discover({}, "alias/cart.py", "alias.py").sources] == ["shop/cart.py"]
    with pytest.raises(UserError, match="outside the project"):
        discover({}, "out/secret.py")


def test_a_copy_leaves_out_environments_and_caches_but_not_what_tests_may_need(make_project):
    left_out = ["any/pyvenv.cfg", "conda/conda-meta/history", ".tox/a", ".git/a", ".mutant/a", ".ruff_cache/a"]
    root = make_project(dict.fromkeys([*left_out, "build/a", ".hypothesis/a", "venv/__init__.py"], "")).root

    kept = [folder.name for folder in root.iterdir() if folder.is_dir() and not is_left_out(folder)]

    assert sorted(kept) == [".hypothesis", "build", "venv"]
