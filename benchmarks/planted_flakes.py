"""A suite of 500 tests with flakes of known causes planted in it."""

import random
import textwrap
from pathlib import Path

FILES, TESTS = 20, 500
HEADER = "import datetime, os, random, time\n\nimport shop\n"
SHOP = """
SETTINGS, STOCK, HOOKS = {"currency": "EUR"}, {}, []


def total(prices):
    return sum(prices)
"""

# Name: body, and for a flake its cause and culprits.
HELPERS = {
    "test_switches_currency": 'shop.SETTINGS["currency"] = "USD"',
    "test_sets_a_variable": 'os.environ["SHOP_DEBUG"] = "1"',
    "test_stocks_pens": 'shop.STOCK["pen"] = 3',
    "test_adds_a_hook": 'shop.HOOKS.append("a")',
    "test_adds_another_hook": 'shop.HOOKS.append("b")',
}
FLAKES = {
    "test_currency": ('assert shop.SETTINGS["currency"] == "EUR"', "order", ["test_switches_currency"]),
    "test_not_debugging": ('assert "SHOP_DEBUG" not in os.environ', "order", ["test_sets_a_variable"]),
    "test_pens_in_stock": ('assert shop.STOCK["pen"] == 3', "order", ["test_stocks_pens"]),
    "test_few_hooks": ("assert len(shop.HOOKS) < 2", "order", ["test_adds_a_hook", "test_adds_another_hook"]),
    "test_first_colour": ('assert list({"red", "green"})[0] == "red"', "hash_seed", []),
    "test_epoch_year": ("assert datetime.datetime.fromtimestamp(0).year == 1970", "timezone", []),
    "test_half_the_time": ("assert random.random() > 0.5", "random", []),
    "test_a_fifth_of_the_time": ("assert os.urandom(1)[0] >= 51", "random", []),
    "test_a_tenth_of_the_time": ("assert random.random() > 0.1", "random", []),
}
BROKEN = {"test_always_fails": "assert shop.total([1]) == 2"}


def plant(folder: Path, planted: dict[str, str], seed: int, milliseconds: float = 0) -> dict[str, str]:
    """Put each of the tests at a random place among sound ones. Returns their node ids, in the suite's order."""
    chance = random.Random(seed)
    names = dict(zip(chance.sample(range(TESTS), len(planted)), planted, strict=True))
    work = f"time.sleep({milliseconds / 1000})\n" if milliseconds else ""
    (folder / "tests").mkdir(parents=True)
    (folder / "pyproject.toml").write_text('[tool.pytest.ini_options]\npythonpath = ["."]\n')
    (folder / "shop.py").write_text(SHOP.lstrip())
    ids = {}
    for file in range(FILES):
        path, text = f"tests/test_part_{file:02}.py", HEADER
        for place in range(file * TESTS // FILES, (file + 1) * TESTS // FILES):
            name = names.get(place, f"test_total_{place}")
            body = planted.get(name, f"assert shop.total([{place}, 1]) == {place + 1}")
            text += f"\n\ndef {name}():\n{textwrap.indent(work + body, '    ')}\n"
            if name in planted:
                ids[name] = f"{path}::{name}"
        (folder / path).write_text(text)
    return ids
