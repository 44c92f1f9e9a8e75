import pickle

from pickling import Point, as_text


def test_as_text():
    assert as_text(Point()) == "point"


def test_usual_pickling():
    assert isinstance(pickle.loads(pickle.dumps(Point())), Point)
