"""A table as its source holds it, before its cells are typed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm.connection import any_rows, identifier

Narrowing = Sequence[Mapping[str, str]]
"""Conditions that must all hold. Each maps columns to queries, and holds when any column's value is in its query."""


class StoredTable(Protocol):
    @property
    def label(self) -> str:
        """What a message calls the table."""

    @property
    def types(self) -> Mapping[str, str]:
        """DuckDB's type of each column, by its name in lower case."""

    def has_rows(self) -> bool: ...

    def fetch(self, columns: Sequence[str], narrowing: Narrowing = (), *, distinct: bool = False) -> str:
        """SQL for at least these columns and rows, good until the next call. A server sends no more than them."""

    def place(self, column: str, value: str | None) -> str:
        """Where a cell with this text is, without the text."""


@dataclass(frozen=True)
class LocalTable:
    """Rows that DuckDB reads itself, and so narrows itself."""

    db: DuckDBPyConnection
    label: str
    rows: str
    types: Mapping[str, str]

    def has_rows(self) -> bool:
        return any_rows(self.db, self.rows)

    def fetch(self, columns: Sequence[str], narrowing: Narrowing = (), *, distinct: bool = False) -> str:
        return self.rows

    def place(self, column: str, value: str | None) -> str:
        return f"{self.label}, column {column}, row {row_of(self.db, self.rows, column, value)}"


def column_types(db: DuckDBPyConnection, rows: str) -> dict[str, str]:
    relation = db.sql(f"FROM {rows}")
    return {name.lower(): str(kind) for name, kind in zip(relation.columns, relation.types, strict=True)}


def row_of(db: DuckDBPyConnection, rows: str, column: str, value: str | None) -> int | None:
    cells = f"SELECT row_number() OVER () AS row, nullif(trim({identifier(column)}::VARCHAR), '') AS cell FROM {rows}"
    row: int | None = db.execute(
        f"SELECT min(row) FROM ({cells}) WHERE cell IS NOT DISTINCT FROM ?", [value]
    ).fetchall()[0][0]
    return row
