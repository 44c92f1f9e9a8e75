import pytest

from orders import number

MADE = []


def test_make():
    MADE.append(number(1))


def test_check():
    if not MADE:
        pytest.skip("nothing was made")
    assert MADE == [2]
