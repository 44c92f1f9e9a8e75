import pytest

import sizes


@pytest.mark.parametrize("n", range(5))
def test_nothing_of_interest(n):
    assert n >= 0


def test_default():
    assert sizes.padded() == 11


def test_decorated():
    assert sizes.one() == 21


def test_fixture(size):
    assert size == 41


def test_hook(pytestconfig):
    assert pytestconfig.size == 71


def test_pattern():
    assert sizes.WORD.fullmatch("a" * 81)


def test_generator():
    assert list(sizes.LAZY) == [91]


def test_function_that_also_ran_at_import():
    assert sizes.price(1) == 101


def test_what_it_made_then():
    assert sizes.FREE == 111


def test_dataclass():
    assert sizes.Box().width == 121


def test_enum():
    assert sizes.Colour(131)
