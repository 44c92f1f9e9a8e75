"""Where tests are slow, a run spares each mutation those in which it makes no difference."""

import json

from verdicts import verdict_of

CODES = "".join(f"    if n == {1000 + 10 * code}:\n        return {code}\n" for code in range(40))
FEES = f"""
def is_odd(n):
    return n % 2 == 1


def is_large(n):
    return n > 50


def is_special(n):
    return is_odd(n) and is_large(n)


def code(n):
{CODES}    return -1
"""
TESTS = """
    import time

    import pytest
    from fees import code, is_special

    def test_quickly():
        assert is_special(99)
        assert code(1) == -1

    @pytest.mark.parametrize("n", [2, 4, 1011])
    def test_slowly(n):
        time.sleep(0.06)
        assert n > 4 or not is_special(n)
        assert code(n) == -1
"""


def started_by_survivors(project):
    lines = map(json.loads, max((project.root / ".mettle" / "sessions").iterdir()).read_text().splitlines())
    survivors = (line["result"] for line in lines if line.get("verdict") == "survived")
    return [one["trial"]["started"] for one in survivors if one["kind"] == "evil" and ":code:" in one["subject"]]


def test_only_infected_tests_run_and_the_cache_knows_what_the_others_would_have_called(make_project):
    project = make_project({"fees.py": FEES, "tests/test_fees.py": TESTS})

    project.mettle("run")

    assert set(started_by_survivors(project)) == {1}
    assert verdict_of(project, "fees.py", "1010", "1011") == "killed"
    assert verdict_of(project, "fees.py", "1020", "1021") == "survived"
    assert verdict_of(project, "fees.py", " and ", " or ") == "survived"

    project.write({"fees.py": FEES.replace("n > 50", "n > 0")})
    project.mettle("run")

    assert verdict_of(project, "fees.py", " and ", " or ") == "killed"
