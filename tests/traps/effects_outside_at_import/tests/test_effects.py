import copy
import csv
import json
import logging
import mimetypes
import os
from collections.abc import Sized
from pathlib import Path

import pytest

from setup_all import Bag


@pytest.mark.parametrize("n", range(5))
def test_nothing_of_interest(n):
    assert n >= 0


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (lambda: issubclass(Bag, Sized), True),
        (lambda: mimetypes.guess_type("a.bag")[0], "text/x-11"),
        (csv.field_size_limit, 21),
        (lambda: json.BAG_SIZE, 31),
        (lambda: json.BAG, 41),
        (lambda: copy.copy(Bag()), 51),
        (lambda: os.environ["BAG"], "61"),
        (lambda: logging.getLogger("bag").level, 71),
        (lambda: Path("bag.txt").read_text(), "81"),
    ],
)
def test_effect(read, expected):
    assert read() == expected
