"""Run by Alembic, inside the transaction of the command that found the history out of date."""

from alembic import context

from testmettle.flake.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
