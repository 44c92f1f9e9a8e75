import tempfile

import borrowing
import pytest

NAMES = ["variable", "import_path", "librarys_function", "librarys_table", "logs", "threads_own", "file"]


@pytest.mark.parametrize("name", NAMES)
def test_borrowing(name):
    getattr(borrowing, name)()


def test_temporary_file():
    borrowing.temporary_file(tempfile.gettempdir())
