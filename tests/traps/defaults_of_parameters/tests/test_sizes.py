import inspect
import subprocess
import sys

import sizes


def test_called():
    assert sizes.called() == 11 and sizes.by_keyword() == 21 and sizes.always_given(3) == 3


def test_signature():
    assert str(inspect.signature(sizes.documented)) == "(size=41)"


def test_what_the_import_made():
    assert (sizes.COPY(), sizes.FIRST, sizes.USUAL) == (51, 61, 131)


def test_generator():
    assert next(sizes.NUMBERS) == 71


def test_replaced():
    assert sizes.replaced() == 83


def test_child():
    assert subprocess.check_output([sys.executable, "-c", "import sizes; print(sizes.in_a_child())"]).strip() == b"91"


def test_fills_the_cache():
    assert sizes.remembered() < 0


def test_reads_the_cache():
    assert sizes.remembered() == -101


def test_box():
    assert sizes.Box(depth=1).area == 111 and sizes.Box(1).area > 0
