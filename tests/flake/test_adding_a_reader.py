import sys

import pytest

from testmettle.flake.readers import catalogue, formats

TAP = """
from testmettle.flake.model import FAILED, PASSED
from testmettle.flake.readers.cases import Case
from testmettle.flake.readers.catalogue import TextFormat

def read(chunks, summary):
    lines = [line.partition(" - ") for line in "".join(chunks).splitlines()]
    yield [Case("tap", "", name, PASSED if word.startswith("ok") else FAILED) for word, _, name in lines if name]

FORMAT = TextFormat("TAP", (".tap",), lambda head: head.startswith("TAP version"), read)
"""
XUNIT = """
from testmettle.flake.model import FAILED, PASSED
from testmettle.flake.readers.cases import Case
from testmettle.flake.readers.catalogue import XmlFormat
from testmettle.flake.readers.xml_stream import Dialect

class XUnit(Dialect):
    def __init__(self, parser, summary):
        super().__init__(parser, summary)
        self.openers["test"] = self.add

    def add(self, test):
        self.cases.append(Case("xunit", test["type"], test["method"], PASSED if test["result"] == "Pass" else FAILED))

FORMAT = XmlFormat("xUnit.net", (".xml",), ("assemblies",), XUnit)
"""


@pytest.fixture
def two_more_files(tmp_path_factory, monkeypatch):
    folder, readers = tmp_path_factory.mktemp("formats"), {"made_up_tap": TAP, "made_up_xunit": XUNIT}
    for name, source in readers.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(folder)])
    catalogue.all_formats.cache_clear()
    yield
    catalogue.all_formats.cache_clear()
    for name in readers:
        sys.modules.pop(f"{formats.__name__}.{name}", None)


def test_a_reader_is_one_file(flake, two_more_files):
    flake.write("reports/a.tap", "TAP version 14\nok 1 - adds\nnot ok 2 - totals\n")
    flake.write("reports/b.xml", '<assemblies><test type="Cart" method="Adds" result="Pass"/></assemblies>')

    assert flake.counts("reports") == (3, 2, 1, 0, 0)
    assert set(flake.listed()) == {"tap::::adds", "tap::::totals", "xunit::Cart::Adds"}
    assert "TAP, xUnit.net" in flake("gate", flake.write("c.txt", "prose"), "--exit-code", 0, exit_code=2).stderr
