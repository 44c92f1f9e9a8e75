from visits import COUNT, visit


def test_first_visit():
    assert visit(1) == (False, False)
    assert COUNT.value == 1
