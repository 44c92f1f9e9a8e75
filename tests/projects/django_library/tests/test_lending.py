import pytest

from library.lending import donate, is_plentiful
from library.models import Book


@pytest.mark.django_db
def test_the_shelf_is_as_the_migration_left_it():
    [book] = Book.objects.all()
    assert book.copies == 5
    assert not any(is_plentiful(book))
    assert Book.objects.create().copies == 7


@pytest.mark.django_db(transaction=True)
def test_a_donation_is_committed():
    assert donate(1).copies == 1
