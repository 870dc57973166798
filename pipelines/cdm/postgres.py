"""PostgreSQL as a source: one read-only snapshot, from which only the wanted columns and rows are sent."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

import duckdb
from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm.connection import identifier
from rxvigil.pipelines.cdm.schema import TABLES, kinds_of
from rxvigil.pipelines.cdm.sources import find_table
from rxvigil.pipelines.cdm.stored import Narrowing, StoredTable
from rxvigil.pipelines.errors import DataError, StudyError

try:
    from adbc_driver_postgresql import dbapi  # type: ignore[import-untyped]
except ImportError:
    raise StudyError("Reading PostgreSQL needs its driver: pip install 'rxvigil[postgresql]'") from None

_CATALOGUE = """
    SELECT nspname::text, relname::text, attname::text, format_type(atttypid, atttypmod)
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND attnum > 0 AND NOT attisdropped AND lower(relname) = ANY($1)
        AND has_schema_privilege(pg_namespace.oid, 'USAGE')"""
_INTEGERS = ("smallint", "integer", "bigint", *(f"numeric({digits},0)" for digits in range(1, 19)))
_REMEDIES = {
    "42501": "this user may not read it. Ask for SELECT on it",
    "57014": "the query was cancelled or timed out",
}


class Server:
    """libpq finds the password, in PGPASSWORD or ~/.pgpass, so it never passes through here."""

    def __init__(self, db: DuckDBPyConnection, url: str) -> None:
        self.db, self.label = db, url
        try:
            self._connection = dbapi.connect(url, autocommit=True)
        except dbapi.Error as error:
            reason = " ".join(str(error).rpartition("Failed to connect: ")[2].split()).rstrip(".")
            raise DataError(
                f"Cannot connect to {url}: {reason}. Check the URL; a password goes in PGPASSWORD or ~/.pgpass."
            ) from None
        self._columns: dict[tuple[str, str], dict[str, str]] = {}
        with self.cursor(url) as cursor:
            cursor.executescript("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            cursor.executescript("SET LOCAL TimeZone = 'UTC'")
            cursor.execute(_CATALOGUE, [list(TABLES)])
            for schema, table, column, kind in cursor.fetchall():
                self._columns.setdefault((schema, table), {})[column] = kind

    def table(self, name: str, schema: str | None) -> StoredTable | None:
        found = find_table(self.label, self._columns, name, schema)
        return ServerTable(self, *found, self._columns[found]) if found else None

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def cursor(self, subject: str) -> Iterator[dbapi.Cursor]:
        """The server's own messages can quote a cell, so only their codes are passed on."""
        try:
            with self._connection.cursor() as cursor:
                yield cursor
        except (dbapi.Error, duckdb.InvalidInputException) as error:
            state = getattr(error, "sqlstate", None)
            reason = _REMEDIES.get(state or "", f"see the server's log{f' for SQLSTATE {state}' if state else ''}")
            raise DataError(f"Reading {subject} failed: {reason}.") from None


@dataclass(frozen=True)
class ServerTable:
    server: Server
    schema: str
    name: str
    columns: Mapping[str, str]
    """PostgreSQL's type of each column, by its name as spelled there."""

    @property
    def label(self) -> str:
        return f"{self.schema}.{self.name} in {self.server.label}"

    @property
    def types(self) -> Mapping[str, str]:
        return {
            name.lower(): "BIGINT"
            if kind in _INTEGERS
            else "DATE"
            if kind.startswith(("date", "timestamp"))
            else "VARCHAR"
            for name, kind in self.columns.items()
        }

    def has_rows(self) -> bool:
        with self.server.cursor(self.label) as cursor:
            cursor.execute(f"SELECT 1 FROM {identifier(self.schema, self.name)} LIMIT 1")
            return bool(cursor.fetchall())

    def fetch(self, columns: Sequence[str], narrowing: Narrowing = (), *, distinct: bool = False) -> str:
        slots = count()
        conditions = [
            " OR ".join(self._among(column, query, f"rxvigil.values_{next(slots)}") for column, query in one.items())
            or "false"
            for one in narrowing
        ]
        cells = ", ".join(f"{self._cell(column)} AS {column}" for column in dict.fromkeys(columns)) or "1"
        db, into = self.server.db, f"cdm_fetched_{self.name.lower()}"
        with self.server.cursor(self.label) as cursor:
            cursor.execute(f"""
                SELECT {"DISTINCT" * distinct} {cells} FROM {identifier(self.schema, self.name)}
                WHERE ({") AND (".join(conditions or ["true"])})""")
            db.execute(f"DROP TABLE IF EXISTS {into}")
            db.from_arrow(cursor.fetch_record_batch()).create(into)
        return into

    def place(self, column: str, value: str | None) -> str:
        return f"A cell of {self.label}, column {column}"

    def _spelled(self, column: str) -> str:
        return identifier(next(name for name in self.columns if name.lower() == column))

    def _cell(self, column: str) -> str:
        cell, kind = self._spelled(column), self.types[column]
        if kind == "DATE":
            return f"CASE WHEN isfinite({cell}) THEN {cell}::date WHEN {cell} = 'infinity' THEN date '9999-12-31' END"
        return f"{cell}::{'bigint' if kind == 'BIGINT' else 'text'}"

    def _among(self, column: str, query: str, slot: str) -> str:
        """The values travel in a setting, since a query with parameters cannot stream its rows."""
        values = self.server.db.sql(f"SELECT list(DISTINCT value) FROM ({query}) AS wanted(value)")
        with self.server.cursor(self.label) as cursor:
            statement = f"SELECT length(set_config('{slot}', coalesce($1::text, '{{}}'), true))"
            cursor.execute(statement, values.to_arrow_table())
            cursor.fetchall()
        cell = self._spelled(column)
        if self.types[column] == "BIGINT" and str(values.types[0]) == "BIGINT[]":
            return f"{cell} IN (SELECT unnest(current_setting('{slot}')::bigint[]))"
        # This lets through every spelling of a wanted value; the exact test follows in DuckDB.
        is_text = kinds_of(self.name.lower())[column] == "text"
        loose = "lower(trim({}::text))" if is_text else r"regexp_replace(trim({}::text), '[.]0+$', '')"
        wanted = f"SELECT {loose.format('value')} FROM unnest(current_setting('{slot}')::text[]) AS value"
        return f"{loose.format(cell)} IN ({wanted})"
