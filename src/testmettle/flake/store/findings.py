"""Keeps what hunts have found."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from testmettle.flake.store import tables
from testmettle.flake.store.tables import decoded, encoded
from testmettle.model.findings import Finding


def read_findings(connection: Connection) -> list[Finding]:
    return sorted(_rows(connection).values(), key=lambda finding: (finding.test, finding.cause))


def update_findings(connection: Connection, found: Sequence[Finding], lapsed: Collection[Finding]) -> None:
    """Store findings in place of the earlier ones of their test and cause, and drop those that have lapsed."""
    replaced = {(finding.test, finding.cause) for finding in found}
    rows = _rows(connection).items()
    if old := [{"row": row} for row, one in rows if (one.test, one.cause) in replaced or one in lapsed]:
        connection.execute(delete(tables.findings).where(tables.findings.c.id == bindparam("row")), old)
    if found:
        connection.execute(insert(tables.findings), [{"document": encoded(finding)} for finding in found])


def _rows(connection: Connection) -> dict[int, Finding]:
    return {row: decoded(document, Finding) for row, document in connection.execute(select(tables.findings))}
