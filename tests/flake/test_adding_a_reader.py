import sys

import pytest

from testmettle.flake.readers import catalogue, formats

TEXT = """
from testmettle.flake.model import FAILED, PASSED
from testmettle.flake.readers.cases import Case
from testmettle.flake.readers.catalogue import TextFormat

def read(chunks, summary):
    lines = [line.partition(" - ") for line in "".join(chunks).splitlines()]
    yield [Case("checks", "", name, PASSED if word.startswith("ok") else FAILED) for word, _, name in lines if name]

FORMAT = TextFormat("Checks", (".checks",), lambda head: head.startswith("Checks"), read)
"""
XML = """
from testmettle.flake.model import FAILED, PASSED
from testmettle.flake.readers.cases import Case
from testmettle.flake.readers.catalogue import XmlFormat
from testmettle.flake.readers.xml_stream import Dialect

class Trials(Dialect):
    def __init__(self, parser, summary):
        super().__init__(parser, summary)
        self.openers["test"] = self.add

    def add(self, test):
        self.cases.append(Case("trials", test["type"], test["method"], PASSED if test["result"] == "Pass" else FAILED))

FORMAT = XmlFormat("Trials", (".xml",), ("trials",), Trials)
"""


@pytest.fixture
def two_more_files(tmp_path_factory, monkeypatch):
    folder, readers = tmp_path_factory.mktemp("formats"), {"made_up_text": TEXT, "made_up_xml": XML}
    for name, source in readers.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.setattr(formats, "__path__", [*formats.__path__, str(folder)])
    catalogue.all_formats.cache_clear()
    yield
    catalogue.all_formats.cache_clear()
    for name in readers:
        sys.modules.pop(f"{formats.__name__}.{name}", None)


def test_a_reader_is_one_file(flake, two_more_files):
    flake.write("reports/a.checks", "Checks\nok 1 - adds\nbad 2 - totals\n")
    flake.write("reports/b.xml", '<trials><test type="Cart" method="Adds" result="Pass"/></trials>')

    assert flake.counts("reports") == (3, 2, 1, 0, 0)
    assert set(flake.listed()) == {"checks::::adds", "checks::::totals", "trials::Cart::Adds"}
    assert "Checks, Trials" in flake("gate", flake.write("c.txt", "prose"), "--exit-code", 0, exit_code=2).stderr
