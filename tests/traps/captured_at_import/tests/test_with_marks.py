import pytest

import sizes


@pytest.mark.parametrize("size", [sizes.FOR_A_PARAMETER])
def test_parameter(size):
    assert size == 31


@pytest.mark.parametrize("n", range(50, sizes.CASES))
def test_one_more_case_fails(n):
    assert n == 50


@pytest.mark.skipif(sizes.SKIPS_FROM == 61, reason="it would fail")
def test_is_skipped():
    raise AssertionError
