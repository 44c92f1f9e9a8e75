import importlib

import tuned


def test_imports_first():
    import late  # noqa: F401


def test_reads_later():
    import late

    assert late.FEE == 7


def test_reload(monkeypatch):
    monkeypatch.setenv("TURBO", "yes")
    assert importlib.reload(tuned).SPEED == 21
