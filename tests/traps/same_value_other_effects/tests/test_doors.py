"""Each test passes the same values in this process with the mutation as without it, and yet can tell."""

import subprocess
import sys
from collections import defaultdict
from unittest import mock

import doors
import pytest


class Door:
    is_locked = False
    colour = "red"


def test_a_plain_door():
    assert doors.is_open(Door())
    assert not doors.has_key({"front": []}, "front")
    assert doors.fits(10)
    assert not doors.is_tall(10)
    assert not doors.is_heavy(10)
    assert not doors.is_thick(1)


def test_the_lock_is_asked():
    with mock.patch.object(Door, "is_locked", new_callable=mock.PropertyMock, return_value=False) as lock:
        doors.is_open(Door())
    assert lock.call_count == 1


def test_paint_goes_on_the_door_itself():
    doors.paint(door := Door(), "red")
    assert vars(door) == {"colour": "red"}


def test_asking_for_a_key_makes_its_hook():
    doors.has_key(keys := defaultdict(list), "front")
    assert list(keys) == ["front"]


def test_another_program_tries_the_limit():
    assert doors.fits(10)
    subprocess.run([sys.executable, "-c", "import doors; assert doors.fits(90)"], check=True)


@pytest.fixture(scope="module")
def tall():
    return doors.is_tall(200)


def test_a_fixture_is_set_up(tall):
    pass


def test_a_fixture_has_tried_the_limit(tall):
    assert tall


@pytest.mark.parametrize("is_heavy", [doors.is_heavy(40)])
def test_a_parameter_has_tried_the_limit(is_heavy):
    assert not is_heavy


def test_the_import_has_tried_the_limit():
    assert not doors.THICK


def test_numbers_begin_at_nought():
    assert next(doors.numbers(5)) == 0


def test_what_the_import_began_has_a_gap():
    assert 2 not in doors.NUMBERS
