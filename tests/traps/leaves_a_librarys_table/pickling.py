import copyreg as registry
import pickle


class Point:
    pass


def as_text(point):
    registry.dispatch_table[Point] = lambda point: (str, ("point",))
    data = pickle.dumps(point)
    registry.dispatch_table.pop(Point)
    return pickle.loads(data)
