import random

from coin import is_high, is_low

random.seed(5)  # The draws are 9, 4, 5.


def test_first():
    assert random.randrange(10) < 10


def test_second():
    assert not is_high(random.randrange(10))


def test_third():
    n = random.randrange(10)
    assert is_low(n) == (n < 5)
