"""Globs, as `source`, `exclude`, `testpaths` and `.gitattributes` have them."""

from pathlib import PurePosixPath

import pytest

from testmettle.project.globs import covers_anywhere


@pytest.mark.parametrize(
    ("pattern", "covered", "not_covered"),
    [
        ("[0-9]*.py", "app/steps/0001_first.py", "app/steps/first.py"),
        ("app/[!a-c]*", "app/data/x.py", "app/cart.py"),
        ("app/v[._]1", "app/v.1/x.py", "app/v-1/x.py"),
        ("app/[id]", "app/[id]/page.py", "app/id/page.py"),
        ("app/*.py", "app/cart.py", "app/inner/cart.py"),
        ("app/**/cart.py", "app/cart.py", "app/mycart.py"),
        ("app/**.py", "app/inner/cart.py", "lib/cart.py"),
        ("app/**", "app/inner/cart.py", "app"),
        ("*/old", "a/b/old/cart.py", "a/older/cart.py"),
        ("*a" * 30 + "b", "a" * 60 + "b", "a" * 60),
    ],
)
def test_a_glob_covers_what_it_names(pattern, covered, not_covered):
    found = [covers_anywhere(PurePosixPath(pattern), PurePosixPath(path)) for path in (covered, not_covered)]

    assert found == [True, False]


def test_a_range_in_exclude_leaves_files_out(discover):
    files = {"pyproject.toml": '[tool.mettle]\nexclude = ["v[1-3].py"]', "v2.py": "x = 1", "v4.py": "x = 1"}

    assert [source.path for source in discover(files).sources] == ["v4.py"]
