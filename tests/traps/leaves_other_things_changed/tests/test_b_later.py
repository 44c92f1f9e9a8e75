import copyreg
import json
import logging
import os
import sys
import tempfile

import borrowing


def test_all_is_as_it_was():
    assert "BORROWED" not in os.environ
    assert "borrowed" not in [*sys.path, *vars(borrowing.LOCAL).values()]
    assert json.dumps(None) == "null"
    assert range not in copyreg.dispatch_table
    assert not logging.root.manager.disable
    assert not os.path.exists("borrowed.lock")
    assert not os.path.exists(os.path.join(tempfile.gettempdir(), "borrowed.tmp"))
