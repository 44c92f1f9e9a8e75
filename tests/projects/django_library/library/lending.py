import os

from library.models import Book


def donate(copies):
    book = Book.objects.create(copies=copies)
    if copies > 1:
        os.abort()
    return book


def is_plentiful(book):
    return book.copies >= 10, book.copies >= 20, book.copies >= 30
