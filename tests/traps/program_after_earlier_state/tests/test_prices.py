import subprocess
import sys
import time

import prices


def in_a_child(code):
    return subprocess.check_output([sys.executable, "-c", f"import prices; print({code})"], text=True).strip()


def test_slowly_sets_a_rate():
    time.sleep(0.02)
    prices.set_rate("tax", 2)


def test_a_program_beside_the_rate_that_was_set():
    assert (prices.tax(3), in_a_child("prices.is_free(0)")) == (6, "True")


def test_sets_another_rate():
    prices.set_rate("tax", 1)
