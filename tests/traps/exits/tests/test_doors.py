import pytest

import doors


@pytest.mark.parametrize(("door", "n"), [("politely", 1), ("abruptly", 2), ("violently", 3), ("silently", 4)])
def test_stays_shut(door, n):
    assert getattr(doors, door)(n) is None
