from hub import HANDLERS, Hub


def test_first():
    assert Hub.get()


def test_in_the_middle():
    assert Hub.get()["size"] == 15


def test_registry():
    function, rank = HANDLERS["double"]
    assert (function(3), rank) == (6, 3)


def test_last():
    assert Hub.get()
