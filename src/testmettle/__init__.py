"""Tells whether tests can be trusted: mutation testing for Python, flake history for any language.

The names in `__all__` are the whole public API.
"""

import sys

TYPE_CHECKING = False  # Every pytest run imports this module, so it loads nothing.
if TYPE_CHECKING:
    from testmettle.api import Mutation, Session, TestStatus, load_session, read_history, run
    from testmettle.model.errors import CannotJudge, UserError

__all__ = ["CannotJudge", "Mutation", "Session", "TestStatus", "UserError", "load_session", "read_history", "run"]

# No `__dir__`: freezegun reads every listed name of every module, and would import all of mettle into a test.
if not TYPE_CHECKING:  # A type checker that saw this would take any name as valid.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        home = "model.errors" if name in ("CannotJudge", "UserError") else "api"
        return getattr(import_module(f"{__name__}.{home}"), name)

    class _Package(type(sys)):
        def __setattr__(self, name: str, value: object) -> None:
            """Keep the import of the subpackage `run` from hiding the function of that name."""
            if name not in __all__ or not isinstance(value, type(sys)):
                super().__setattr__(name, value)

    sys.modules[__name__].__class__ = _Package
