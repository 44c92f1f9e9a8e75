"""Which loops get the shorter limit."""

import ast

import pytest
from testmettle.worker.loops import uncounted_loops

UNCOUNTED = {
    "a walk over links": "while link is not root:\n link = link.next",
    "a queue": "while queue:\n visit(queue.pop())",
    "an endless iterator": "while True:\n turns = cycle(turns)\n yield next(turns)",
}
COUNTED = {
    "a counter": "while n < limit:\n n += 1",
    "arithmetic": "while low < high:\n low = (low + high) // 2",
    "a clock": "while time.monotonic() < end:\n pass",
    "an iterator": "while next(rows, None):\n pass",
    "a stream": "while file.readline():\n pass",
}


@pytest.mark.parametrize("code", UNCOUNTED.values(), ids=UNCOUNTED)
def test_nothing_brings_these_to_an_end_by_degrees(code):
    assert len(uncounted_loops(ast.parse(code))) == 1


@pytest.mark.parametrize("code", COUNTED.values(), ids=COUNTED)
def test_these_may_only_be_slow(code):
    assert uncounted_loops(ast.parse(code)) == []
