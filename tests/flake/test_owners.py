import json

import pytest

from testmettle.flake import model
from testmettle.flake.owners.files import Files
from testmettle.flake.owners.rules import Rules

GITHUB = r"""
*               @all
/tests/pay/     @org/pay  ann@example.com  # Not @bob.
docs/*          @docs
app/[id]/       @routes
my\ tests/      @spaces
/tests/pay/old
"""
GITLAB = """
* @all
[Backend][2] @backend
models/user.rb
spec/ @qa
!spec/generated/
^[Docs] @docs
*.md
[backend]
/lib/ @@maintainer
"""


@pytest.mark.parametrize(
    ("text", "path", "owners"),
    [
        (GITHUB, "tests/test_a.py", "@all"),
        (GITHUB, "tests/pay/deep/test_a.py", "@org/pay ann@example.com"),
        (GITHUB, "tests/pay/old/test_a.py", ""),
        (GITHUB, "docs/a.py", "@docs"),
        (GITHUB, "src/docs/a.py", "@all"),
        (GITHUB, "app/[id]/a.test.js", "@routes"),
        (GITHUB, "my tests/a.py", "@spaces"),
        (GITLAB, "app/models/user.rb", "@all @backend"),
        (GITLAB, "spec/a.md", "@all @qa @docs"),
        (GITLAB, "spec/generated/a.rb", "@all"),
        (GITLAB, "lib/spec/a.rb", "@all @@maintainer"),
    ],
)
def test_each_hosts_rules(text, path, owners):
    assert Rules(text.replace("\n", "\r\n"), is_gitlabs=False).owners_of(path) == tuple(owners.split())


PATHS = [
    *("api/tests/test_cart.py", "api/tests.py", "web/a/cart.test.js", "web/b/cart.test.js", "spec/user_spec.rb"),
    *("src/test/java/com/shop/CartTest.java", "tests/Shop.Tests/CartTests.cs", "cart/cart_test.go", "cart/cart.go"),
]


@pytest.mark.parametrize(
    ("suite", "module", "file", "found"),
    [
        ("pytest", "tests.test_cart.TestTotal", None, ["api/tests/test_cart.py"]),
        ("pytest", "tests.test_deleted", None, []),
        ("jest", "cart.test.js", "/home/ci/work/web/b/cart.test.js", ["web/b/cart.test.js"]),
        ("a/cart.test.js > totals", "x", None, ["web/a/cart.test.js"]),
        ("cart.test.js", "x", None, ["web/a/cart.test.js", "web/b/cart.test.js"]),
        ("rspec", "x", "./spec/user_spec.rb", ["spec/user_spec.rb"]),
        ("s", "com.shop.CartTest$Empty", None, ["src/test/java/com/shop/CartTest.java"]),
        ("s", "Shop.Tests.CartTests(1.5)", None, ["tests/Shop.Tests/CartTests.cs"]),
        ("example.com/shop/cart", "example.com/shop/cart", None, ["cart/cart_test.go"]),
        ("", "", None, []),
    ],
)
def test_a_tests_file_is_found_from_what_its_report_says(suite, module, file, found):
    assert Files(PATHS).of(model.Test("id", suite, module, "t", file)) == found


def report(file):
    flaky = '<flakyFailure message="boom"/></testcase>'
    cases = f'<testcase classname="c" name="t" file="{file}">{flaky}<testcase classname="c" name="u">{flaky}'
    return f'<testsuite name="s">{cases}</testsuite>'


@pytest.fixture
def owned(stored):
    stored.write(".github/CODEOWNERS", "\ufeff/pay/ @org/Pay\n/ship/ @ship\n")
    for file in ("pay/a.feature", "ship/a.feature"):
        stored.write(file, "")
    stored.read(report("pay/a.feature"))
    return stored


def test_owners_follow_the_file_and_travel_in_the_bundle(owned):
    assert [one["owners"] for one in owned.listed().values()] == [["@org/Pay"], []]

    owned.read(report("ship/a.feature"))
    owned.write("bundle.json", json.dumps(owned.bundle()))
    owned("ingest", "bundle.json", "--db", "other.db")

    assert owned.listed("--db", "other.db")["s::c::t"]["owners"] == ["@ship"]
    assert "Owned by @ship." in owned("show", "s::c::t").stdout


def test_an_owner_gets_their_tests_and_is_a_quarantines_default(owned):
    assert owned("quarantine", "add", "s::c::t", "--reason", "a race", "--json").json["owner"] == "@org/Pay"
    owned("quarantine", "add", "s::c::u", "--reason", "a race", "--owner", "Ann Lee")

    assert list(owned.listed("--owner", "org/pay")) == ["s::c::t"]
    assert list(owned.listed("--owner", "ann lee", "--owner", "@ship")) == ["s::c::u"]
    assert "2 tests in 1 run: 2 flaky" in owned("list", "--owner", "nobody").stdout


def test_a_file_that_may_be_one_of_several_has_owners_only_if_they_agree(flake):
    flake.write("CODEOWNERS", "a/ @a\nb/ @b\n")
    flake.write("a/c.py", "")
    flake.write("a/deep/c.py", "")
    flake.run({"t": "R"})
    assert flake.show()["owners"] == ["@a"]

    flake.write("b/c.py", "")

    assert flake.show()["owners"] == []
