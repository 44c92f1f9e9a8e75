from margins import WIDEST, label, margin


def test_a_narrow_page():
    assert isinstance(margin(0), int)


def test_margins_come_in_fours():
    assert margin(1) % 4 == 0


def test_the_widest_label():
    assert label(9) == WIDEST
