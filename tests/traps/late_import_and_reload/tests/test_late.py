import importlib

import tuned


def test_imports_first():
    import late  # noqa: F401


def test_reads_later():
    import late

    assert (late.FEE, late.Limits.MOST) == (7, 10)


def test_reload(monkeypatch):
    monkeypatch.setenv("TURBO", "yes")
    assert importlib.reload(tuned).SPEED == 21
