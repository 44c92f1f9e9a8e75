import csv

from rows import parse


def test_parse():
    assert parse("a|b") == ["a", "b"]


def test_no_dialect_is_left():
    assert "piped" not in csv.list_dialects()
