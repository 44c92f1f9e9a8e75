"""Changes to live dictionaries and classes that Python has no way to ask for."""

import struct
from functools import cache
from typing import Any

from . import fall_back

POINTER = struct.calcsize("P")


def _class_field(dictionary: dict[Any, Any]) -> Any:
    import ctypes

    return ctypes.c_size_t.from_address(id(dictionary) + object.__basicsize__ - POINTER)


def set_class(dictionary: dict[Any, Any], subclass: type) -> None:
    """Make a plain dictionary an instance of a subclass that has no attributes of its own."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(subclass))
    _class_field(dictionary).value = id(subclass)


def forget_lookups(kind: type) -> None:
    """Make the interpreter look in a class's dictionary again, and not in its caches."""
    import ctypes

    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


@cache
def can_set_class() -> bool:
    sample: dict[Any, Any] = {}
    subclass = type("Subclass", (dict,), {"__slots__": ()})
    try:
        if _class_field(sample).value == id(dict) and subclass.__basicsize__ == dict.__basicsize__:
            set_class(sample, subclass)
            forget_lookups(subclass)
    except (ImportError, AttributeError):  # Python can be built without ctypes.
        pass
    if type(sample) is not subclass:
        fall_back("Python's dict", "a mutation that changes what an import leaves is tried against the whole suite")
    return type(sample) is subclass
