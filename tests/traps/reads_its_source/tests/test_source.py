import inspect
from pathlib import Path

import compiled
import formula


def test_text():
    assert "side * 4" in inspect.getsource(formula.area)


def test_executed_by_hand():
    names = {}
    exec((Path(__file__).parent.parent / "plugin.py").read_text(), names)
    assert names["ANSWER"] == 7


def test_bytecode():
    assert compiled.constant.__code__.co_consts[-1] == 11
    assert not compiled.constant.__code__.co_names
