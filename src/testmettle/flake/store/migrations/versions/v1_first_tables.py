"""The first tables."""

from alembic import op
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "mettle_runs",
        Column("id", Integer, primary_key=True),
        Column("key", Text, nullable=False, unique=True),
        Column("document", Text, nullable=False),
    )
    op.create_table(
        "mettle_reports",
        Column("key", Text, primary_key=True),
        Column("run", Integer, ForeignKey("mettle_runs.id", ondelete="CASCADE"), nullable=False, index=True),
    )
    op.create_table(
        "mettle_contexts", Column("id", Integer, primary_key=True), Column("document", Text, nullable=False)
    )
    op.create_table(
        "mettle_tests",
        Column("key", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        Column("test_id", Text, nullable=False),
        Column("suite", Text),
        Column("module", Text),
        Column("name", Text, nullable=False),
        Column("extra", Text),
    )
    op.create_table(
        "mettle_results",
        Column("id", Integer, primary_key=True),
        Column("run", Integer, ForeignKey("mettle_runs.id", ondelete="CASCADE"), nullable=False, index=True),
        Column("context", Integer, ForeignKey("mettle_contexts.id"), nullable=False),
        Column("outcomes", LargeBinary, nullable=False),
        Column("tests", LargeBinary, nullable=False),
        Column("milliseconds", LargeBinary, nullable=False),
    )
    op.create_table(
        "mettle_attempts",
        Column("run", Integer, ForeignKey("mettle_runs.id", ondelete="CASCADE"), primary_key=True),
        Column("context", Integer, ForeignKey("mettle_contexts.id"), primary_key=True),
        Column("test", BigInteger, primary_key=True, index=True),
        Column("document", Text, nullable=False),
    )
    op.create_table("mettle_notes", Column("name", Text, primary_key=True), Column("document", Text, nullable=False))
    op.create_table(
        "mettle_findings", Column("id", Integer, primary_key=True), Column("document", Text, nullable=False)
    )
