"""Notices, in a survey, connections that database drivers make from C, where no audit event shows them."""

import hashlib
import sys
from collections.abc import Callable
from typing import Any


class Connections:
    def __init__(self, claim: Callable[[str], None]) -> None:
        self._claim = claim
        self._watched: set[str] = set()

    def watch_loaded_drivers(self) -> None:
        for name in ("psycopg", "psycopg2"):
            if name not in self._watched and (driver := sys.modules.get(name)):
                self._watched.add(name)
                if hasattr(driver, "_connect"):
                    vars(driver)["_connect"] = self._noting(driver._connect, 0)
                elif base := getattr(driver, "BaseConnection", None):
                    base._connect_gen = classmethod(self._noting(base._connect_gen.__func__, 1))

    def _noting(self, connect: Callable[..., Any], place: int) -> Callable[..., Any]:
        def noting(*arguments: Any, **options: Any) -> Any:
            # The address may hold a password.
            self._claim(f"database {hashlib.sha256(repr(arguments[place : place + 1]).encode()).hexdigest()[:6]}")
            return connect(*arguments, **options)

        return noting
