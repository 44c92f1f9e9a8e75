import dawdle


def test_nap():
    assert dawdle.nap() is None


def test_busy():
    assert dawdle.busy() is None


def test_count():
    assert dawdle.count(5, 5) is None
