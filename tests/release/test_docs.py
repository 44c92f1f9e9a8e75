"""The README and the docs: their commands work, and their links lead somewhere."""

import os
import re
import shlex
import sys
import textwrap
from pathlib import Path

import click
import pytest
from harness import METTLE, PLUGINS
from markdown_it import MarkdownIt

from testmettle.cli.main import mettle

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))}
# Their own tests follow these, with what they need: another project, or a cluster.
ELSEWHERE = ("tutorial.md",)
NEEDS_A_SERVER = "--scheduler"
MAY_FIND = re.compile(r"mettle (run|test|flake hunt|flake gate)\b")


def tokens(page):
    blocks = MarkdownIt().enable("table").parse(PAGES[page].read_text("utf-8"))
    return [*blocks, *(inner for block in blocks for inner in block.children or ())]


def commands(page):
    """Each as far as its first pipe."""
    lines = []
    for block in (token for token in tokens(page) if token.type == "fence" and token.info in ("sh", "console")):
        prompt = r"\$ " if block.info == "console" else ""
        lines += re.findall(rf"^{prompt}((?:mettle |pytest --mettle)[^|\n]*)", block.content, re.MULTILINE)
    return lines


def find_command(words):
    """The command that these words after `mettle` begin with, and the rest of them."""
    command = mettle
    while isinstance(command, click.Group) and words and re.fullmatch("[a-z]+", words[0]):
        command = command.get_command(click.Context(command), words[0])
        assert command, f"There is no command `{words[0]}`"
        words = words[1:]
    return command, words


@pytest.mark.parametrize("page", [page for page in PAGES if page not in ELSEWHERE and commands(page)])
def test_the_commands_of_a_page_work_in_its_order(page, shipping):
    path = f"{Path(METTLE).parent}{os.pathsep}{os.environ['PATH']}"

    for line in (line for line in commands(page) if NEEDS_A_SERVER not in line):
        result = shipping.run("bash", "-c", line, env=PLUGINS | {"PATH": path})

        assert result.exit_code in ((0, 1) if MAY_FIND.match(line) else (0,)), f"{line}\n{result.output}"
        assert "Traceback" not in result.stderr, line


def test_the_commands_that_are_not_run_here_parse():
    lines = [line for page in PAGES for line in commands(page) if page in ELSEWHERE or NEEDS_A_SERVER in line]

    for line in lines:
        command, arguments = find_command(shlex.split(line, comments=True)[1:])
        assert not command.make_context(line, arguments).args

    assert lines


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_flags_named_in_prose_exist(page):
    named = (token.content for token in tokens(page) if token.type == "code_inline")
    unknown = []

    for text in (text for text in named if re.match("(mettle|flake|session) [a-z]", text)):
        command, words = find_command(re.findall(r"[^\s\[\]]+", text.removeprefix("mettle ").partition(" -- ")[0]))
        known = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
        unknown += [f"{word} in `{text}`" for word in words if re.match("--?[a-z]", word) and word not in known]

    assert unknown == []


def anchors(page):
    blocks = tokens(page)
    titles = (blocks[place + 1].content for place, token in enumerate(blocks) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    found = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    return [link for link in found if link and "://" not in link]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    def is_broken(link):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        return not target.exists() or (anchor and anchor not in anchors(target.name))

    assert list(filter(is_broken, links(page))) == []


def test_the_readme_leads_to_the_index_and_that_to_every_page():
    assert "docs/index.md" in links("README.md")
    assert set(PAGES) - {Path(link).name for link in links("index.md")} == {"README.md", "index.md"}


@pytest.mark.parametrize("page", [page for page, path in PAGES.items() if path.parent.name == "guide"])
def test_a_guide_has_no_word_of_the_engines(page):
    prose = " ".join(token.content for token in tokens(page) if token.type == "text")

    assert re.findall(r"\b(?:survey|scout|route|coordinator|fork server|trial|suspect)s?\b", prose, re.IGNORECASE) == []


def test_the_pages_that_errors_name_exist():
    code = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))

    assert [name for name in re.findall(r"docs/[\w/-]+\.md", code) if not (ROOT / name).exists()] == []


def test_the_readmes_finding_is_real(first_steps):
    [finding] = [token.content for token in tokens("README.md") if token.info == "diff"]

    assert finding in first_steps.first_run.stdout


def test_the_readmes_suggested_test_is_real(shipping):
    [test] = [token.content for token in tokens("README.md") if token.info == "python"]

    assert textwrap.indent(test, "+") in shipping.mettle("suggest", "22a28905").stdout


def test_one_file_adds_an_output_format(shipping, tmp_path):
    [code] = [token.content for token in tokens("contributing.md") if "def render(" in token.content]
    (tmp_path / "quickfix.py").write_text(code)
    added = f"from testmettle.report.mutation import formats; formats.__path__.append({str(tmp_path)!r})"
    start = f"{added}; from testmettle.cli.main import main; main()"

    result = shipping.run(sys.executable, "-c", start, "report", "--format", "quickfix")

    assert "src/shipping/__init__.py:10: Mutation survived: " in result.stdout
