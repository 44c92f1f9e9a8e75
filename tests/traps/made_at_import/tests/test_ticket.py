import tempfile
from pathlib import Path

from ticket import is_late, is_lost

NUMBERS = Path(__file__).with_name("numbers.txt").open("rb", buffering=0)
INBOX = Path(tempfile.mkdtemp())
(INBOX / "letter").write_text("5")


def test_reads_on_from_the_start():
    assert not is_late(int(NUMBERS.read(2)) * 9)


def test_uses_up_the_letter():
    assert not is_lost(int((INBOX / "letter").read_text()))
    (INBOX / "letter").unlink()
    INBOX.rmdir()
