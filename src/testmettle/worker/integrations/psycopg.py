"""Notices, in the baseline, connections that database drivers make from C, where no audit event shows them."""

import functools
import hashlib
import sys
from collections.abc import Callable
from typing import Any

ADDRESS = ("conninfo", "dsn", "dbname", "database", "host", "port")


class Connections:
    def __init__(self, claim: Callable[[str], None]) -> None:
        self._claim = claim
        self._watched: set[str] = set()

    def watch_loaded_drivers(self) -> None:
        for name in ("psycopg", "psycopg2"):
            driver: Any = sys.modules.get(name)
            if name in self._watched or not hasattr(driver, "connect"):
                continue
            self._watched.add(name)
            driver.connect = self._noting(driver.connect)
            for kind in (getattr(driver, "Connection", None), getattr(driver, "AsyncConnection", None)):
                if connect := getattr(getattr(kind, "connect", None), "__func__", None):
                    kind.connect = classmethod(self._noting(connect))  # type: ignore[union-attr]

    def _noting(self, connect: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(connect)
        def noting(*arguments: Any, **options: Any) -> Any:
            address = [word for word in arguments if isinstance(word, str)], [options.get(key) for key in ADDRESS]
            # It may hold a password.
            self._claim(f"database {hashlib.sha256(repr(address).encode()).hexdigest()[:6]}")
            return connect(*arguments, **options)

        return noting
