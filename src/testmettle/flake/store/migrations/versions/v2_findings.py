"""What hunts have found."""

from alembic import op
from sqlalchemy import Column, Integer, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "mettle_findings", Column("id", Integer, primary_key=True), Column("document", Text, nullable=False)
    )
