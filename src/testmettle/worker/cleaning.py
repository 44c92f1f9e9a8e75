"""The pytest plugin of a worker's last run, which collects nothing: it only needs the project's database settings."""

import pytest

from .driver import Driver


class Cleaner(Driver):
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        self.databases.drop_all()
        return True
