"""The tables, as the latest migration leaves them.

A run's results are packed into arrays, not kept a row each: every judgement reads them all, and ten million rows
would take ten times as long to read. Documents are JSON in ASCII, so that any text fits in any database.
"""

import json
import sys
from array import array
from typing import Any, TypeVar

import msgspec
from sqlalchemy import BigInteger, Column, ForeignKey, Integer, LargeBinary, MetaData, Table, Text

REVISION = "2"
VERSION_TABLE = "mettle_version"

Document = TypeVar("Document")

metadata = MetaData()


def _run(**options: Any) -> Column[int]:
    return Column("run", Integer, ForeignKey("mettle_runs.id", ondelete="CASCADE"), nullable=False, **options)


def _context(**options: Any) -> Column[int]:
    return Column("context", Integer, ForeignKey("mettle_contexts.id"), nullable=False, **options)


runs = Table(
    "mettle_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("document", Text, nullable=False),
)
reports = Table("mettle_reports", metadata, Column("key", Text, primary_key=True), _run(index=True))
contexts = Table(
    "mettle_contexts", metadata, Column("id", Integer, primary_key=True), Column("document", Text, nullable=False)
)
tests = Table(
    "mettle_tests",
    metadata,
    Column("key", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("test_id", Text, nullable=False),
    Column("suite", Text),
    Column("module", Text),
    Column("name", Text, nullable=False),
    Column("file", Text),
    Column("extra", Text),  # Fields of an imported bundle that mean nothing to us.
)
results = Table(  # A large run has several rows.
    "mettle_results",
    metadata,
    Column("id", Integer, primary_key=True),
    _run(index=True),
    _context(),
    Column("outcomes", LargeBinary, nullable=False),  # A byte each.
    Column("tests", LargeBinary, nullable=False),  # 64-bit keys, little-endian.
    Column("milliseconds", LargeBinary, nullable=False),  # 32-bit, little-endian.
)
attempts = Table(  # Only for results that failed or took several attempts.
    "mettle_attempts",
    metadata,
    _run(primary_key=True),
    _context(primary_key=True),
    Column("test", BigInteger, primary_key=True, index=True),
    Column("document", Text, nullable=False),
)
notes = Table(
    "mettle_notes", metadata, Column("name", Text, primary_key=True), Column("document", Text, nullable=False)
)
findings = Table(  # Of hunts, whose runs are no part of the history.
    "mettle_findings", metadata, Column("id", Integer, primary_key=True), Column("document", Text, nullable=False)
)


def encoded(document: object) -> str:
    return json.dumps(msgspec.to_builtins(document), separators=(",", ":"))


def decoded(text: str, shape: type[Document]) -> Document:
    return msgspec.convert(json.loads(text), shape)


def packed(numbers: "array[int]") -> bytes:
    return _little_endian(numbers[:]).tobytes()


def unpacked(typecode: str, data: bytes) -> "array[int]":
    return _little_endian(array(typecode, data))


def _little_endian(numbers: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers
