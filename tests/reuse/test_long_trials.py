"""A long trial runs with fewer probes. They still show the cache where only the mutant leads a test."""

import pytest
from verdicts import verdict_of

WORK = """
def busy():
    total = 0
    for n in range(600_000):
        total += n
        total -= n
    return total


def fallback():
    answer = 0
    return answer
"""
SOURCES = {
    "function": "import work\n\ndef price():\n    return work.fallback() if 1 > 1 else 0\n",
    "import": "import work\n\nIS_ON = 1 > 1\n\ndef price():\n    return work.fallback() if IS_ON else 0\n",
}
TEST = "import shop, work\n\ndef test_price():\n    assert work.busy() == shop.price() == 0\n"


@pytest.mark.parametrize("kind", SOURCES)
def test_an_edit_of_a_function_that_only_the_mutant_calls_outdates_its_verdict(make_project, kind):
    project = make_project({"work.py": WORK, "shop.py": SOURCES[kind], "tests/test_shop.py": TEST})
    run = "run", "shop", "work", "--operator", "shift_boundary"

    project.mettle(*run, "--verbose")

    assert "lightening=" in (project.root / ".mettle" / "debug.log").read_text()
    assert verdict_of(project, "shop.py", "1 > 1", "1 >= 1") == "survived"

    project.write({"work.py": WORK.replace("answer = 0", "answer = 5")})
    project.mettle(*run)

    assert verdict_of(project, "shop.py", "1 > 1", "1 >= 1") == "killed"


@pytest.mark.parametrize(
    ("source", "check"),
    [
        ("import types\n\n@types.coroutine\ndef pause():\n    yield\n", "waiting().send(None)"),
        ("def pause():\n    pass\n\nHIDDEN = {pause.__code__}\n", "assert work.pause.__code__ in work.HIDDEN"),
    ],
    ids=["altered by a decorator", "known by its code"],
)
def test_a_function_that_cannot_do_with_other_code_kills_nothing(make_project, source, check):
    test = f"{TEST}    {check}\n\nasync def waiting():\n    await work.pause()\n"
    project = make_project({"work.py": WORK + source, "shop.py": SOURCES["import"], "tests/test_shop.py": test})

    project.mettle("run", "shop", "work", "--operator", "shift_boundary")

    assert verdict_of(project, "shop.py", "1 > 1", "1 >= 1") == "survived"
