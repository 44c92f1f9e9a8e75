import prefs


def test_sees_the_default_only_when_alone():
    assert prefs.width() == 80


def test_passes_in_any_order():
    assert prefs.is_tidy()
