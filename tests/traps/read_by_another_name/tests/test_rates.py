import json
import sys

import pytest

import rates

DOUBLE = rates.DERIVED_FROM * 2


@pytest.fixture(scope="class")
def wide():
    return rates.FOR_A_FIXTURE


def test_fills_the_cache_and_imports():
    import late  # noqa: F401

    assert rates.cached()
    assert rates.Reduced().inherited


def test_deletes_and_restores(monkeypatch):
    monkeypatch.delattr(rates, "RESTORED")
    assert not hasattr(rates, "RESTORED")


class TestWide:
    def test_sets_up(self, wide):
        assert wide

    def test_uses(self, wide):
        assert wide == [71]


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (lambda: rates.other_name[0], 11),
        (lambda: getattr(rates, "computed".upper()), 21),
        (lambda: rates.cached()[0], 41),
        (lambda: DOUBLE, 102),
        (lambda: sys.modules["late"].COPY, 81),
        (lambda: rates.PRICES["tea"], 101),
        (lambda: sum(rates.WALKED.values()), 121),
        (lambda: rates.by_method("tea") * rates.BY_METHOD["milk"], 131),
        (lambda: json.dumps(rates.DUMPED), '{"tea": 141}'),
        (lambda: rates.RESTORED, 151),
        (lambda: rates.Reduced().inherited, 161),
    ],
)
def test_value(read, expected):
    assert read() == expected


def test_going_through_the_names():
    assert 31 in list(vars(rates).values())
