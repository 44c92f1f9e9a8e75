import pytest

from stores import connect


@pytest.fixture(scope="session")
def memory():
    return connect(1)


@pytest.fixture(scope="session", params=["memory"])
def store(request):
    return request.getfixturevalue(request.param)


def test_first(store):
    assert store != "closed"


def test_second(store):
    assert store == 2


def test_third(store):
    assert store != "closed"
