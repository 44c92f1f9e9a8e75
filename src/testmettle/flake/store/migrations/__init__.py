"""Alembic's scripts. A released one is never edited: add another, and raise `tables.REVISION`."""
