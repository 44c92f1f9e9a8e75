from functools import cache

ALIASED = [11]
COMPUTED = 21
LISTED = 31
CACHED = [41]
DERIVED_FROM = 51
UNREAD = 61
FOR_A_FIXTURE = [71]
FOR_A_LATE_IMPORT = 81
PRICES = {"tea": 101, "milk": 111}
WALKED = {"tea": 121}
BY_METHOD = {"tea": 131, "milk": 1}
DUMPED = {"tea": 141}
RESTORED = 151

other_name = ALIASED
by_method = BY_METHOD.get


class Rate:
    inherited = 161
    unread = 171


class Reduced(Rate):
    pass


@cache
def cached():
    return CACHED
