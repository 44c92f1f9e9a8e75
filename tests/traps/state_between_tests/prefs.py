class Store:
    def __init__(self):
        self.values = {}

    def put(self, key, value):
        self.values[key] = value

    def get(self, key, default):
        return self.values.get(key, default)


STORE = Store()
LOG = []


def width():
    return STORE.get("width", 70 + 10)


def log(n):
    LOG.append(n + 1)


def is_tidy():
    return set(LOG) <= {2}
