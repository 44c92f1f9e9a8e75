from tickets import row, seat, ticket


def test_tickets_come_in_tens():
    assert ticket() % 10 == 0


def test_seats_come_in_fours():
    assert seat() % 4 == 0


def test_rows_come_in_sixes():
    assert row() % 6 == 0
