"""The places that hold a CDM's tables: a folder of files, or a schema of a DuckDB file."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Protocol

import duckdb
from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm.cells import parsed, present
from rxvigil.pipelines.cdm.connection import identifier, literal
from rxvigil.pipelines.cdm.files import TableFiles, parquet_rows
from rxvigil.pipelines.cdm.folder import fingerprint_file, look_alikes, table_files
from rxvigil.pipelines.cdm.schema import Kind, kinds_of
from rxvigil.pipelines.cdm.settings import Database
from rxvigil.pipelines.cdm.stored import LocalTable, StoredTable, column_types
from rxvigil.pipelines.errors import DataError


class Source(Protocol):
    @property
    def label(self) -> str: ...

    def table(self, name: str, schema: str | None) -> StoredTable | None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class FileTable(LocalTable):
    files: TableFiles

    def place(self, column: str, value: str | None) -> str:
        return self.files.place(column, value)


class Folder:
    def __init__(
        self, db: DuckDBPyConnection, path: Path, database: Database, scratch: Path, note: Callable[[str], None]
    ) -> None:
        self.db, self.path, self.database, self.scratch, self.note = db, path, database, scratch, note
        self.label = str(path)
        self._files = table_files(path)

    def table(self, name: str, schema: str | None) -> StoredTable | None:
        if passed_over := look_alikes(self.path, name):
            self.note(f"Not read as part of {name}, because of its name: {', '.join(passed_over)}.")
        if name not in self._files:
            return None
        if len(self._files[name]) > 1:
            self.note(f"{name} is read from {len(self._files[name])} files.")
        kinds = kinds_of(name)
        if self._files[name]:
            files = TableFiles(self.db, self._files[name], kinds, self._column_names(name), athena=name == "concept")
            held = {column: kinds[column] for column in files.column_names() if column in kinds}
            if files.parquet or held:
                with files.reading():
                    rows = parquet_rows(files.parquet) if files.parquet else self._parsed_once(files, held)
                    return FileTable(self.db, files.label, rows, column_types(self.db, rows), files)
        nothing = f"(SELECT {', '.join(f'NULL::VARCHAR AS {column}' for column in kinds)} LIMIT 0)"
        return LocalTable(self.db, f"{name} in {self.label}", nothing, dict.fromkeys(kinds, "VARCHAR"))

    def close(self) -> None:
        """Nothing is held open."""

    def _column_names(self, table: str) -> Sequence[str] | None:
        given = self.database.columns
        if not isinstance(given, Path):
            return {name.lower(): names for name, names in (given or {}).items()}.get(table)
        headers = table_files(given).get(table)
        return TableFiles(self.db, headers, kinds_of(table)).column_names() if headers else None

    def _parsed_once(self, files: TableFiles, kinds: dict[str, Kind]) -> str:
        """Text is parsed into Parquet under the scratch folder, where every call and shard of a run finds it.

        A cell that does not parse keeps its text beside it, and matters only if the study reads its column.
        """
        typed = [column for column, kind in kinds.items() if kind != "text"]
        formats = [self.database.date_format] if self.database.date_format else []
        values = [f"{parsed(column, kinds[column], formats)} AS {column}_value" for column in typed]
        cells = [column for column in kinds if column not in typed] + [
            f"{column}_value, if({column}_value IS NULL, {present(column)}, NULL) AS {column}_text" for column in typed
        ]
        query = f"SELECT {', '.join(cells)} FROM (SELECT {', '.join(['*', *values])} FROM cdm_text)"
        rows = parquet_rows([self._copy(query, files, list(kinds))])
        counts = ", ".join(f"count({column}_text)" for column in typed)
        unparsed = self.db.execute(f"SELECT {counts} FROM {rows}").fetchall()[0] if typed else ()
        columns = [column for column in kinds if column not in typed] + [
            f"coalesce({column}_text, {column}_value::VARCHAR) AS {column}" if count else f"{column}_value AS {column}"
            for column, count in zip(typed, unparsed, strict=True)
        ]
        return f"(SELECT {', '.join(columns)} FROM {rows})"

    def _copy(self, query: str, files: TableFiles, columns: Sequence[str]) -> Path:
        from filelock import FileLock  # Slow to import, and only text files need it.

        key = sha256(repr([query, files.texts, *map(fingerprint_file, files.paths)]).encode()).hexdigest()[:24]
        copy = self.scratch / f"parsed-{key}.parquet"
        with FileLock(copy.with_suffix(".lock")):
            if not copy.exists():
                partial = copy.with_suffix(".partial")
                files.run(f"COPY ({query}) TO {literal(partial)} (FORMAT parquet)", columns)
                partial.replace(copy)
        return copy


class DuckDbFile:
    def __init__(self, db: DuckDBPyConnection, path: Path) -> None:
        self.db, self.label = db, str(path)
        self._alias = f"cdm_{sha256(bytes(path)).hexdigest()[:8]}"
        try:
            db.execute(f"ATTACH {literal(path)} AS {self._alias} (TYPE duckdb, READ_ONLY)")
        except duckdb.Error as error:
            if "lock" in str(error).replace(str(path), "").replace("block", ""):
                raise DataError(f"Another program has {path} open for writing. Close it there first.") from None
            raise DataError(f"{path} is not a readable DuckDB file. For CSV or Parquet, name the folder.") from None
        self._tables = db.execute(
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = ?", [self._alias]
        ).fetchall()

    def table(self, name: str, schema: str | None) -> StoredTable | None:
        if not (found := find_table(self.label, self._tables, name, schema)):
            return None
        rows = identifier(self._alias, *found)
        return LocalTable(self.db, f"{'.'.join(found)} in {self.label}", rows, column_types(self.db, rows))

    def close(self) -> None:
        """The file closes with the connection."""


def find_table(
    label: str, tables: Collection[tuple[str, str]], name: str, schema: str | None
) -> tuple[str, str] | None:
    """A table's schema and name as a database spells them. The default schema is the one with the person table."""
    if schema is None:
        homes = {home for home, table in tables if table.lower() == "person"} or {
            home for home, table in tables if table.lower() == name
        }
        if len(homes) > 1:
            raise DataError(f"{label} has a CDM in each of {', '.join(sorted(homes))}. Choose one under `schemas`.")
    else:
        spelled = {home for home, _ in tables if home.lower() == schema.lower()}
        if not (homes := spelled & {schema} or spelled):
            raise DataError(f"{label} has no schema {schema} with CDM tables that this user may read.")
    return min(((home, table) for home, table in tables if home in homes and table.lower() == name), default=None)
