import pytest
from conftest import SEEN

import pipes

assert pipes.SIZES == [2]


@pytest.fixture
def tank():
    yield
    assert pipes.drained(5) == 0


def test_teardown(tank):
    assert tank is None


def test_is_checked_at_the_end():
    SEEN.append(pipes.leaks(1))
