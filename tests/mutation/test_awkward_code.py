import runpy
import sys
from pathlib import Path

import pytest

from testmettle.mutation import screening
from testmettle.mutation.source import compile_quietly, with_subject

HERE = Path(__file__).parent
AWKWARD = (HERE / "samples" / "awkward.txt").read_bytes()
faults_in = runpy.run_path(str(HERE / "audit.py"))["faults_in"]


def test_every_edit_of_awkward_code_compiles_and_parses_to_what_was_meant():
    assert list(faults_in(AWKWARD)) == []


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is newer")
def test_so_does_every_edit_of_newer_syntax():
    assert list(faults_in((HERE / "samples" / "newer.txt").read_bytes())) == []


def test_screening_by_expression_loses_nothing_and_admits_only_what_compiles(module, monkeypatch):
    found = module(AWKWARD)
    thorough = set(found.mutations("all"))
    monkeypatch.setattr(screening, "LONG_SUBJECT", 0)
    quick = set(found.mutations("all"))

    assert quick >= thorough
    for mutation in quick - thorough:
        assert compile_quietly(with_subject(found.file, mutation.subject, mutation.source).decode(), "awkward.py")


def test_mutations_are_unique_and_in_file_order(module):
    mutations = module(AWKWARD).mutations("all")

    assert len({m.identification for m in mutations}) == len(mutations) > 500
    assert [m.line for m in mutations] == sorted(m.line for m in mutations)
    assert mutations == module(AWKWARD).mutations("all")


def test_the_other_operators_only_add_to_the_default_ones(module):
    assert set(module(AWKWARD).mutations()) < set(module(AWKWARD).mutations("all"))


def test_a_long_chain_does_not_exhaust_the_stack(module):
    assert len(module("def f(n):\n    return " + " + ".join(["n"] * 600)).mutations("swap_arithmetic")) == 599
    assert len(module("if " + " + ".join(["n"] * 600) + " > 1: use()").mutations("shift_boundary")) == 1
