HANDLERS = {}


def register(function):
    HANDLERS[function.__name__] = function, 1 + 2
    return function


@register
def double(n):
    return n * 2


class Hub:
    only = None

    @classmethod
    def get(cls):
        if cls.only is None:
            cls.only = {"size": 10 + 5}
        return cls.only
