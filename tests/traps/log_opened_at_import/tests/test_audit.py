from pathlib import Path

import audit


def test_nothing_is_logged():
    audit.check(1)
    assert Path(audit.PATH).read_text() == ""
