"""These tests cover every line and branch, and still leave a hole: no order is right on the free limit."""

import pytest
from shipping import fee


def test_a_small_order_pays_by_weight():
    assert fee(1000, kilograms=1) == 590
    assert fee(1000, kilograms=3) == 790


def test_a_large_order_is_free():
    assert fee(9000, kilograms=3) == 0


def test_express_is_never_free():
    assert fee(9000, kilograms=3, express=True) == 1580


def test_a_parcel_has_a_weight():
    with pytest.raises(ValueError):
        fee(1000, kilograms=0)
