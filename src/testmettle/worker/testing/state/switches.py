"""The state of a process that no object of the project holds: its folder, its environment, the library's switches."""

import contextvars
import gc
import locale
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from ...compat import cpython
from .. import chance
from .kinds import Contents, Kind, as_pairs

SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGPIPE", "SIGCHLD") if hasattr(signal, name)
]
CURRENT_TEST = "PYTEST_CURRENT_TEST"
# Tests replace these for a while, as a wide fixture does from its first test to its last.
_getcwd, _chdir, _umask, _environ = os.getcwd, os.chdir, os.umask, os.environ


def switches() -> Iterator[tuple[str, object, Kind]]:
    """Give each one's name, the object to watch, and the way to read and write it."""
    store, handler_of = cpython.environment_store(), cpython.signal_handler_reader()
    yield "environment", store, Kind(_read_environment, _write_environment, is_mapping=True, is_polled=store is None)
    yield "folder", None, _switch(_read_folder, _chdir)
    yield "umask", None, _switch(_read_umask, _umask)
    yield "recursion limit", None, _switch(sys.getrecursionlimit, sys.setrecursionlimit)
    yield "garbage collector", None, _switch(gc.isenabled, lambda is_on: gc.enable() if is_on else gc.disable())
    yield (
        "locale",
        None,
        _switch(lambda: locale.setlocale(locale.LC_ALL), lambda name: locale.setlocale(locale.LC_ALL, name)),
    )
    yield "tracing", None, _switch(lambda: (sys.gettrace(), sys.getprofile()))
    yield (
        "signals",
        None,
        Kind(lambda _: tuple(map(handler_of, SIGNALS)), _write_signals, is_polled=True, is_shallow=True),
    )
    yield "random", None, _switch(chance.seeded_state, chance.restore)
    yield "numpy.random", None, _switch(_read_numpy, _write_numpy)
    yield "decimal", None, _switch(_read_decimal)
    yield "socket timeout", None, _switch(lambda: _call("socket", "getdefaulttimeout"))
    yield "logging", None, Kind(_read_loggers, _write_loggers, is_mapping=True, is_polled=True)
    yield "context variables", None, Kind(_read_context, _write_context, is_mapping=True, is_polled=True)
    yield "threads", None, _threads()


def _switch(read: Callable[[], Any], write: Callable[[Any], object] | None = None) -> Kind:
    def write_contents(_: object, contents: Contents) -> None:
        assert write
        write(contents[0])

    return Kind(lambda _: (read(),), write_contents if write else None, is_polled=True, is_shallow=True)


def _call(module: str, function: str) -> Any:
    """Ask a module that may not be loaded."""
    found = getattr(sys.modules.get(module), function, None)
    return found and found()


def _read_environment(store: Any) -> Contents:
    variables = dict(_environ if store is None else store)
    for name in (CURRENT_TEST, CURRENT_TEST.encode()):
        variables.pop(name, None)
    return tuple(chain.from_iterable(sorted(variables.items())))


def _write_environment(_: object, contents: Contents) -> None:
    wanted, zone = dict(as_pairs(tuple(map(os.fsdecode, contents)))), _environ.get("TZ")
    for name in _environ.keys() - wanted.keys():
        del _environ[name]
    _environ.update(wanted)
    if zone != wanted.get("TZ") and hasattr(time, "tzset"):
        time.tzset()


def _read_folder() -> str:
    try:
        return _getcwd()
    except OSError:  # It has been deleted.
        return ""


def _read_umask() -> int:
    mask = _umask(0o22)
    _umask(mask)
    return mask


def _write_signals(_: object, handlers: Contents) -> None:
    for number, handler in zip(SIGNALS, handlers, strict=True):
        signal.signal(number, signal.Handlers(handler) if isinstance(handler, int) else handler)


def _read_numpy() -> Any:
    """Give the state of the global generator, if the suite has seeded it."""
    is_seeded = getattr(_call("numpy.random", "get_bit_generator"), "seed_seq", True) is None
    state = _call("numpy.random", "get_state") if is_seeded and chance.RESEEDING_PLUGIN not in sys.modules else None
    return (state[0], tuple(state[1].tolist()), *state[2:]) if type(state) is tuple else None


def _write_numpy(state: Any) -> None:
    if state:
        sys.modules["numpy.random"].set_state(state)


def _read_decimal() -> Any:
    """Leave out the flags, which each inexact sum sets."""
    decimal: Any = sys.modules.get("decimal")
    if not hasattr(decimal, "DefaultContext"):
        return None
    ours, usual = ((one.prec, one.rounding, one.traps) for one in (decimal.getcontext(), decimal.DefaultContext))
    return None if ours == usual else repr(ours)


def _loggers() -> Iterator[logging.Logger]:
    yield logging.root
    yield from (one for one in list(logging.root.manager.loggerDict.values()) if isinstance(one, logging.Logger))


UNTOUCHED_LOGGER = (logging.NOTSET, False, True, (), ())


def _read_loggers(_: object) -> Contents:
    contents: list[Any] = ["<disabled>", logging.root.manager.disable]
    for logger in _loggers():
        if logger.level or logger.disabled or not logger.propagate or logger.handlers or logger.filters:
            handlers = tuple(handler for handler in logger.handlers if not _is_the_frameworks(handler))
            contents += logger.name, (logger.level, logger.disabled, logger.propagate, handlers, tuple(logger.filters))
    return tuple(contents)


def _is_the_frameworks(handler: logging.Handler) -> bool:
    return type(handler).__module__.startswith("_pytest")


def _write_loggers(_: object, contents: Contents) -> None:
    wanted = dict(as_pairs(contents))
    for logger in _loggers():
        level, logger.disabled, logger.propagate, handlers, filters = wanted.get(logger.name, UNTOUCHED_LOGGER)
        logger.handlers[:] = [*handlers, *filter(_is_the_frameworks, logger.handlers)]
        logger.filters[:] = filters
        logger.level = level
    logging.disable(wanted["<disabled>"])  # This also clears what loggers remember of their levels.


def _read_context(_: object) -> Contents:
    variables = sorted(contextvars.copy_context().items(), key=lambda item: item[0].name)
    return tuple(part for item in variables if type(item[1]).__module__ != "decimal" for part in item)


def _write_context(_: object, contents: Contents) -> None:
    """A variable that has been set cannot be unset, which reading it again will show."""
    for variable, value in as_pairs(contents):
        variable.set(value)


def _threads() -> Kind:
    """Only a thread that is left running is a change. One that ends at last is none."""
    seen: set[threading.Thread] = set()

    def count() -> int:
        if threading.active_count() > 1:
            seen.update(threading.enumerate())
            seen.discard(threading.main_thread())
        return len(seen)

    return _switch(count)
