"""What a parcel costs to send, in cents."""

FREE_FROM = 5000
BASE_FEE = 490


def fee(order_total: int, kilograms: int, express: bool = False) -> int:
    if kilograms <= 0:
        raise ValueError("a parcel must weigh something")
    if order_total >= FREE_FROM and not express:
        return 0
    cents = BASE_FEE + 100 * kilograms
    return cents * 2 if express else cents
