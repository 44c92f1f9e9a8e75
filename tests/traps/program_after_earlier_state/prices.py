RATES = {}


def set_rate(name, rate):
    RATES[name] = rate


def tax(amount):
    return amount * RATES.get("tax", 0)


def is_free(amount):
    return amount <= 0
