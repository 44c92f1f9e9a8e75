"""Keeps each test's file, which says who owns it."""

from alembic import op
from sqlalchemy import Column, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("mettle_tests", Column("file", Text))
