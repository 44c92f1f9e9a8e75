"""Writes a project of any size: modules of six functions, and ten tests for each function."""

from pathlib import Path

FUNCTIONS, CASES = 6, 10
TESTS_PER_MODULE = FUNCTIONS * CASES


def function(number, edition=0):
    """Ten lines, of which another edition changes nine, and the meaning of none."""
    total, item = f"total{edition}", f"item{edition}"
    return f"""def price{number}(amounts, limit{edition}):
    {total} = {number}
    for {item} in amounts:
        if {item} > limit{edition}:
            {total} += {item} - limit{edition}
        elif {item} >= 0:
            {total} += 1
    if {total} > 40:
        return {total} // 2
    return {total}
"""


def module(edited=False):
    return "\n\n".join(function(number, edition=int(edited and not number)) for number in range(FUNCTIONS))


def tests(name, milliseconds):
    space, text = {}, f"from shop import {name}\nfrom work import work\n"
    exec(module(), space)
    for number in range(FUNCTIONS):
        for case in range(CASES):
            arguments = list(range(-1, 2 * case)), case % 7
            text += f"\n\ndef test_price{number}_{case}():\n" + f"    work({milliseconds})\n" * bool(milliseconds)
            text += f"    assert {name}.price{number}{arguments} == {space[f'price{number}'](*arguments)}\n"
    return text


WORK = '''import time


def work(milliseconds):
    """Stands for what a real test spends in fixtures and libraries."""
    end = time.process_time() + milliseconds / 1000
    while time.process_time() < end:
        pass
'''


def generate(root, test_count, milliseconds):
    files = {
        "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src", "tests"]\n',
        ".gitignore": "__pycache__/\n",
        "src/shop/__init__.py": "",
        "tests/work.py": WORK,
    }
    for name in (f"part{number}" for number in range(max(1, test_count // TESTS_PER_MODULE))):
        files |= {f"src/shop/{name}.py": module(), f"tests/test_{name}.py": tests(name, milliseconds)}
    for name, text in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_text(text)
    return Path(root)
