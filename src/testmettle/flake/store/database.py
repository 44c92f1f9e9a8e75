"""Opens a history for one transaction, bringing its tables up to date first."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, create_engine, inspect, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from testmettle.flake.store.address import Address
from testmettle.flake.store.tables import REVISION, VERSION_TABLE, metadata
from testmettle.model.errors import UserError
from testmettle.model.installing import missing_extra
from testmettle.model.secrets import Secrets

_LOCK_WAIT_SECONDS = 600  # Longer than the ingest of the largest report.
_LOCK = int.from_bytes(b"mettle", "big")


@contextmanager
def writing(address: Address) -> Iterator[Connection]:
    """Open a transaction that waits for other writers. Nothing is kept unless the block ends normally."""
    with _connected(address) as connection:
        if address.file:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            # If the server's default were stricter, the view would be from before the wait for the lock.
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK})")
        if _revision(connection, address) != REVISION:
            _migrate(connection)
        yield connection
        connection.commit()


@contextmanager
def reading(address: Address) -> Iterator[Connection]:
    """Open a steady view. A history that does not exist reads as an empty one, and is not created."""
    if address.may_exist:
        with _connected(address) as connection:
            if address.file:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            revision = _revision(connection, address)
            if revision == REVISION:
                yield connection
                return
        if revision:
            with writing(address) as connection:
                yield connection
            return
    with create_engine("sqlite://", poolclass=NullPool).connect() as connection:
        metadata.create_all(connection)
        yield connection


@contextmanager
def _connected(address: Address) -> Iterator[Connection]:
    try:
        with _engine(address).connect() as connection:
            if address.file:
                connection.exec_driver_sql("PRAGMA foreign_keys = ON")
                connection.exec_driver_sql("PRAGMA cache_size = -32000")
            yield connection
    except DBAPIError as error:
        cause = " ".join(Secrets(address.secrets).mask(str(error.orig)).split())
        remedy = (
            "Check that the file is a mettle history, that it can be written, and that the disk has room."
            if address.file
            else "Check the URL, and that the server is running and the database exists."
        )
        raise UserError(f"Cannot use the history at {address}: {cause.rstrip('.')}.", remedy) from None


def _engine(address: Address) -> Engine:
    # Python's sqlite3 is told to begin no transaction of its own, because it would begin them too late.
    options: dict[str, object] = {"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
    if not address.file:
        options = {} if "connect_timeout" in address.url.query else {"connect_timeout": 20}
        options["client_encoding"] = "utf8"  # Or a database in SQL_ASCII, the default in the C locale, gives bytes.
    try:
        return create_engine(address.url, poolclass=NullPool, connect_args=options)
    except ArgumentError:
        raise UserError(f"The URL of the history at {address} has a malformed option.", "Correct it.") from None
    except ImportError:
        raise missing_extra("PostgreSQL needs a driver.", "postgresql") from None


def _revision(connection: Connection, address: Address) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision and not (revision.isdecimal() and int(revision) <= int(REVISION)):
        raise UserError(
            f"The history at {address} has format {revision}, and this release reads formats up to {REVISION}.",
            "Upgrade testmettle. The history was left untouched.",
        )
    return revision


def _migrate(connection: Connection) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(settings, "head")
