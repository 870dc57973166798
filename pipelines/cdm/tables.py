"""Every CDM version and source as the same typed tables."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm.cells import DAY_FIRST, MONTH_FIRST, parsed, present
from rxvigil.pipelines.cdm.connection import identifier
from rxvigil.pipelines.cdm.schema import TABLES, VOCABULARY_TABLES, Kind
from rxvigil.pipelines.cdm.settings import Database, is_server
from rxvigil.pipelines.cdm.sources import DuckDbFile, Folder, Source
from rxvigil.pipelines.cdm.stored import LocalTable, StoredTable
from rxvigil.pipelines.errors import DataError

_INTEGERS = ("BIGINT", "INTEGER", "SMALLINT", "TINYINT", "UINTEGER", "USMALLINT", "UTINYINT")
_TYPES = {"id": "BIGINT", "number": "BIGINT", "date": "DATE", "text": "VARCHAR"}
_SAME_EITHER_WAY = re.compile(r"0?(\d+)\D0?\1\D")
_ID_HOMES = {"person_id": "person", "visit_id": "visit_occurrence"}
"""The table whose ids decide whether an id is an integer or text everywhere."""


class Tables:
    """Opens a table, and checks a column, only when it is first read."""

    def __init__(self, db: DuckDBPyConnection, database: Database, scratch: Path) -> None:
        self.db, self._database, self._scratch = db, database, scratch
        self._sources: dict[str, Source] = {}
        self._stored: dict[str, StoredTable | None] = {}
        self._filled: dict[str, bool] = {}
        self._cells: dict[tuple[str, str], str] = {}
        self._id_types: dict[str, str] = {}
        self.notes: list[str] = []
        self.label = self._source(database.source).label

    def close(self) -> None:
        for source in self._sources.values():
            source.close()

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def blame_damage(self) -> None:
        """Raise for an opened table that cannot be read through. DuckDB's own error seldom names the file."""
        for stored in self._stored.values():
            if isinstance(stored, LocalTable):
                try:
                    self.db.execute(f"SELECT max(hash(COLUMNS(*))) FROM {stored.rows}").fetchall()
                except duckdb.Error:
                    raise DataError(f"{stored.label} is damaged. Export it again.") from None

    def stored(self, table: str) -> StoredTable | None:
        if table not in self._stored:
            database, schemas = self._database, self._database.schemas
            source, schema = database.source, schemas.cohort if table == "cohort" else None
            if table in VOCABULARY_TABLES:
                source, schema = database.vocabulary or source, schemas.vocabulary
            schema = schema or (schemas.cdm if source == database.source else None)
            self._stored[table] = self._source(source).table(table, schema)
            if source != database.source and not self._stored[table]:
                raise DataError(f"The vocabulary {source} has no {table} table.")
        return self._stored[table]

    def require(self, table: str) -> StoredTable:
        if not (stored := self.stored(table)):
            other = ", and no rows in drug_era" if table == "drug_exposure" and not self.has_rows("drug_era") else ""
            raise DataError(f"{self.label} has no {table} table, which this study needs{other}.")
        return stored

    def has_rows(self, table: str) -> bool:
        if table not in self._filled:
            stored = self.stored(table)
            self._filled[table] = stored is not None and stored.has_rows()
        return self._filled[table]

    def name_of(self, table: str, column: str) -> str | None:
        """What this database calls a column, if it has it."""
        stored, known = self.stored(table), TABLES[table].get(column)
        return next((name for name in known.names if name in stored.types), None) if stored and known else None

    def view(
        self,
        into: str,
        table: str,
        columns: Sequence[str],
        people: str | None = None,
        among: Mapping[str, str] | None = None,
        *,
        distinct: bool = False,
    ) -> None:
        """Show typed columns as a view, until the table's next one. Absent tables and optional columns are empty.

        `people` names a table of person_id. `among` gives columns each a query, and keeps a row if any finds it.
        """
        narrowing = [{"person_id": f"SELECT person_id FROM {identifier(people)}"}] if people else []
        narrowing += [dict(among)] if among else []
        cells = {column: self._cell(table, column) for column in (*columns, *(c for one in narrowing for c in one))}
        names = {column: name for column in cells if (name := self.name_of(table, column))}
        rows = "(SELECT 1 LIMIT 0)"
        if stored := self.stored(table):
            by_name = [{names[c]: query for c, query in one.items() if c in names} for one in narrowing]
            rows = stored.fetch(list(names.values()), by_name, distinct=distinct)
        conditions = [" OR ".join(f"{cells[c]} IN ({query})" for c, query in one.items()) for one in narrowing]
        self.db.execute(f"""
            CREATE OR REPLACE VIEW {into} AS
            SELECT {"DISTINCT" * distinct} {", ".join(f"{cells[c]} AS {identifier(c)}" for c in columns)}
            FROM {rows} WHERE ({") AND (".join(conditions or ["true"])})""")

    def id_type(self, column: str = "person_id") -> str:
        """BIGINT if every id is an integer, however it is stored; else VARCHAR."""
        if column not in self._id_types:
            stored, name = self.stored(_ID_HOMES[column]), self.name_of(_ID_HOMES[column], column)
            text = stored and name and stored.types[name] not in _INTEGERS and self._unparsed(stored, name, "id", [])
            self._id_types[column] = "VARCHAR" if text else "BIGINT"
        return self._id_types[column]

    def _source(self, location: str) -> Source:
        if location not in self._sources:
            if is_server(location):
                from rxvigil.pipelines.cdm.postgres import Server  # Needs the optional driver.

                self._sources[location] = Server(self.db, location)
            elif (path := Path(location)).is_dir():
                self._sources[location] = Folder(self.db, path, self._database, self._scratch, self.note)
            elif path.exists():
                self._sources[location] = DuckDbFile(self.db, path)
            else:
                raise DataError(f"There is no folder or file {path}.")
        return self._sources[location]

    def _cell(self, table: str, column: str) -> str:
        if (table, column) not in self._cells:
            self._cells[table, column] = self._typed(table, column)
        return self._cells[table, column]

    def _typed(self, table: str, column: str) -> str:
        known = TABLES[table].get(column) or next(other[column] for other in TABLES.values() if column in other)
        wanted = self.id_type(column) if known.kind == "id" else _TYPES[known.kind]
        stored, name = self.stored(table), self.name_of(table, column)
        if not (stored and name):
            if stored and known.required and column in TABLES[table]:
                raise DataError(f"{stored.label} has no column {known.names[0]}, which this study needs.")
            return f"NULL::{wanted}"
        held = stored.types[name]
        if column == "folded_name":
            return f"lower({_text(name)})"
        if held == "TIMESTAMP WITH TIME ZONE" and known.kind == "date":
            return f"timezone('UTC', {name})::DATE"
        if known.kind == "text" or (held.startswith(("DATE", "TIMESTAMP")) if wanted == "DATE" else held in _INTEGERS):
            return f"{name}::{wanted}"
        if wanted == "VARCHAR":
            return f"coalesce(({parsed(_text(name), 'id', [])})::VARCHAR, {present(_text(name))})"
        if known.kind == "date":
            return parsed(_text(name), "date", self._date_formats(stored, name))
        if bad := self._unparsed(stored, name, known.kind, []):
            like = f", as the ids in {_ID_HOMES[column]} are" if known.kind == "id" else ""
            raise DataError(f"{stored.place(name, bad[0])}, is not a whole number{like}. Correct it or leave it empty.")
        return parsed(_text(name), known.kind, [])

    def _date_formats(self, stored: StoredTable, name: str) -> list[str]:
        """The formats, besides those that can be read in only one way, that the whole column settles."""
        given = [self._database.date_format] if self._database.date_format else []
        if not (bad := self._unparsed(stored, name, "date", given)):
            return given
        if not given:
            day_first, month_first = (self._unparsed(stored, name, "date", order) for order in (DAY_FIRST, MONTH_FIRST))
            if not day_first and not month_first and not all(map(_SAME_EITHER_WAY.match, bad)):
                raise DataError(
                    f"{stored.place(name, bad[0])}, could have the day or the month first."
                    " Say which in the study's `cdm`, with `date_format: '%d/%m/%Y'` or `date_format: '%m/%d/%Y'`."
                )
            if not day_first or not month_first:
                return MONTH_FIRST if day_first else DAY_FIRST
            bad = min(day_first, month_first, key=len)
        raise DataError(
            f"{stored.place(name, bad[0])}, is not a date. Correct it, or give the column's spelling"
            " as `date_format` in the study's `cdm`."
        )

    def _unparsed(self, stored: StoredTable, name: str, kind: Kind, date_formats: list[str]) -> list[str]:
        """Some of the texts in a whole column that are not of its kind."""
        cells = f"SELECT DISTINCT {present(_text(name))} AS cell FROM {stored.fetch([name], distinct=True)}"
        failed = f"cell IS NOT NULL AND ({parsed('cell', kind, date_formats)}) IS NULL"
        query = f"WITH cells AS MATERIALIZED ({cells}) FROM cells WHERE {failed} ORDER BY cell LIMIT 50000"
        return [cell for (cell,) in self.db.execute(query).fetchall()]


def _text(name: str) -> str:
    return f"trim({name}::VARCHAR)"
