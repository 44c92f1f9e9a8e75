"""A small project that can be edited at random, and whose suite passes after every edit."""

import json
import random
from dataclasses import dataclass, replace

MODULES = {"alpha": ("f0", "f1"), "beta": ("f2", "f3")}
PADDING = 26  # So many tests that a trial does not simply run them all.


@dataclass(frozen=True)
class Function:
    limit: int
    below: str  # What it returns under the limit, and else.
    above: str
    cached: bool = False


@dataclass(frozen=True)
class Check:
    file: str
    function: str
    argument: int | str  # Or `sample`, a fixture, or `stored`, which a data file holds.
    is_strict: bool


class EditableProject:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.values = {"STEP": 2, "sample": 3, "stored": 4, "remark": 0}
        self.functions = {name: self._function(name) for names in MODULES.values() for name in names}
        self.checks = {number: self._check() for number in range(7)}

    def _term(self, name):
        earlier = [f"f{number}(x)" for number in range(int(name[1]))]
        return self.chance.choice(["x", "x + 1", "x + STEP", "Box(x).size()", *earlier, *earlier])

    def _function(self, name):
        return Function(self.chance.randrange(2, 6), self._term(name), self._term(name), self.chance.random() < 0.15)

    def _check(self):
        choose = self.chance.choice
        argument = choose([*range(7), "sample", "stored"])
        return Check(choose("abc"), choose(list(self.functions)), argument, self.chance.random() < 0.8)

    def edit(self):
        """Returns what it did."""
        chance = self.chance
        name, number = chance.choice(list(self.functions)), chance.choice(list(self.checks))
        function, check = self.functions[name], self.checks[number]
        kind = chance.choice(["limit", "term", "term", "cache", "add", "delete", "weaken", "argument", *self.values])
        if kind in self.values:
            self.values[kind] = (self.values[kind] + chance.randrange(1, 6)) % 7
        elif kind == "limit":
            self.functions[name] = replace(function, limit=function.limit % 6 + 1)
        elif kind == "term":
            self.functions[name] = replace(function, **{chance.choice(["below", "above"]): self._term(name)})
        elif kind == "cache":
            self.functions[name] = replace(function, cached=not function.cached)
        elif kind == "add" or len(self.checks) < 4:
            self.checks[max(self.checks) + 1] = self._check()
        elif kind == "delete":
            del self.checks[number]
        elif kind == "weaken":
            self.checks[number] = replace(check, is_strict=not check.is_strict)
        else:
            self.checks[number] = replace(check, argument=chance.randrange(7))
        return kind

    def _source(self, names):
        return "".join(
            "\n\n" + "@functools.cache\n" * one.cached + f"def {name}(x):\n"
            f"    if x < {one.limit}:\n        return {one.below}\n    return {one.above}\n"
            for name, one in self.functions.items()
            if name in names
        )

    def files(self):
        values = self.values
        common = f"STEP = {values['STEP']}\n\n\nclass Box(list):\n    def __init__(self, x):\n        self.x = x\n\n"
        common += "    def size(self):\n        return self.x * 2\n"
        heading = "# A remark.\n" * values["remark"] + "import functools\nfrom common import STEP, Box\n"
        space = {}
        exec(f"import functools\n{common}{self._source(self.functions)}", space)
        files = {
            "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
            "README.md": f"Edition {values['remark']}\n",
            "common.py": common,
            "alpha.py": heading + self._source(MODULES["alpha"]),
            "beta.py": heading + "from alpha import f0, f1\n" + self._source(MODULES["beta"]),
            "tests/conftest.py": f"import pytest\n\n@pytest.fixture\ndef sample():\n    return {values['sample']}\n",
            "tests/stored.json": json.dumps(values["stored"]),
            "tests/test_padding.py": "".join(f"def test_{n}():\n    assert {n} >= 0\n" for n in range(PADDING)),
        }
        for number, check in self.checks.items():
            path, module = f"tests/test_{check.file}.py", "alpha" if check.function in MODULES["alpha"] else "beta"
            argument = "json.load(open('tests/stored.json'))" if check.argument == "stored" else check.argument
            expected = space[check.function](values.get(check.argument, check.argument))
            files[path] = files.get(path, "import json\nimport alpha, beta\n") + (
                f"\ndef test_{number}({'sample' * (check.argument == 'sample')}):\n"
                f"    assert {module}.{check.function}({argument}) {f'== {expected}' if check.is_strict else '>= 0'}\n"
            )
        return files
