"""Secrets of the environment reach nothing that a mutation run stores or prints. All those here are made up."""

import base64
import re
import zlib
from collections import Counter

import pytest
from verdicts import FORKED_ROUTE, caught_and_alive, result_of

from testmettle.report.mutation.formats import format_names

MARK = "Zq7xVb3k"
SECRETS = {"DATABASE_URL": f"postgresql://shop:{MARK}91pw@db.invalid/shop", "API_TOKEN": f"{MARK}52tk"}
FILES = {
    "shop.py": """
        import os, threading

        LOCKS = {os.environ["DATABASE_URL"]: threading.Lock()}
        SEEN = {os.environ["API_TOKEN"]: []}

        def levels(n):
            return [n >= 1, n >= 2, n >= 3, n >= 4, n >= 5]
    """,
    # As python-dotenv does, so that mettle's own process never has this one.
    "conftest.py": "import os\nos.environ['MAIL_PASSWORD'] = os.environ['API_TOKEN'][::-1]\n",
    "tests/test_shop.py": """
        import os, pytest
        from shop import levels

        URL, TOKEN, MAIL = (os.environ[name] for name in ("DATABASE_URL", "API_TOKEN", "MAIL_PASSWORD"))

        @pytest.mark.parametrize("secret", [TOKEN, URL, MAIL])
        def test_id(secret, tmp_path):
            (tmp_path / "receipt").write_text("")
            assert levels(1)[0] or secret != MAIL

        def test_printing():
            print(URL, TOKEN, MAIL)
            assert levels(2)[1], MAIL

        def test_comparing():
            assert {"token": TOKEN * levels(3)[2], "url": URL} == {"token": TOKEN, "url": URL}

        def generated():
            assert levels(4)[3]

        globals()[f"test_named_{TOKEN}"] = generated
    """,
}
RUN = "run", "--operator", "shift_boundary"
PACKED = re.compile(rb"(?<=>)eJ[\w+/=]+(?=<)")  # The parts of a page.


def leaks(project, *results):
    """Give the files, and the lines of output, that hold a secret."""
    texts = {line: line.encode() for result in results for line in result.output.splitlines()}
    for path in project.root.rglob("*"):
        if path.is_file():
            stored = texts[path.name] = path.read_bytes()
            parts = [zlib.decompress(base64.b64decode(part)) for part in PACKED.findall(stored)]
            assert parts or path.suffix != ".html"
            texts[path.name] += b"".join(parts)
    return [name for name, text in texts.items() if MARK.encode() in text or MARK[::-1].encode() in text]


def killer_of(project, edit):
    result = result_of(project, "shop.py", f"n >= {edit}", f"n > {edit}")
    return result["mutation_result"]["isolation_result"]["value"]["output"]["content"].splitlines()[0]


def test_no_file_and_no_output_holds_a_secret_and_masked_tests_are_found_again(make_project):
    project = make_project(FILES)

    first = project.mettle(*RUN, "--verbose", "--json", env=SECRETS)

    assert list(caught_and_alive(project).values()) == [True, True, True, True, False]
    assert first.json["routes"] == Counter(["warm"] * 4 + [FORKED_ROUTE])
    assert killer_of(project, 1).startswith("FAILED tests/test_shop.py::test_id[***")
    assert killer_of(project, 4) == "FAILED tests/test_shop.py::test_named_***"
    again = project.mettle(*RUN, "--json", env=SECRETS)
    assert again.json["reused"] == 5
    reports = [project.mettle("report", "--format", name, "-o", f"out.{name}") for name in ("html", *format_names())]
    assert {report.exit_code for report in reports} == {0}
    assert leaks(project, first, again, *reports) == []


def test_nor_does_what_the_users_own_command_prints(make_project):
    project = make_project(FILES | {"shop.py": "def levels(n):\n    return [True, n >= 2, True, True]\n"})

    result = project.mettle(*RUN, "--isolation", "process", "--", "-s", "--showlocals", env=SECRETS)

    log = result_of(project, "shop.py", ">= 2", "> 2")["mutation_result"]["isolation_result"]["log"]["content"]
    assert "postgresql://shop:***@db.invalid/shop *** ***" in log
    assert leaks(project, result) == []


@pytest.mark.parametrize("file", ["conftest.py", "tests/test_broken.py"])
def test_nor_the_error_of_a_suite_that_cannot_start(make_project, file):
    project = make_project(FILES | {file: "import os\nraise OSError('refused: ' + os.environ['API_TOKEN'])\n"})

    result = project.mettle(*RUN, env=SECRETS)

    assert "refused: ***" in result.stderr
    assert leaks(project, result) == []
