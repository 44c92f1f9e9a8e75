import pytest

import forms


def test_is_a_generator_without_yielding():
    assert list(forms.nothing(False)) == []


def test_closure():
    assert forms.triple(2) == 6


def test_generator_made_at_import():
    assert next(forms.TICKETS) == 9


def test_local_shadows_the_global():
    with pytest.raises(UnboundLocalError):
        forms.limit(False)


def test_super():
    assert len(forms.Child()) == 7


def test_a_method_that_uses_its_class():
    square = forms.Square()
    square.reset()
    assert (square.sides, square.side) == (0, 1)
