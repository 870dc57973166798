"""The one reader of users' files: CDM tables, ready patient tables and code maps, as delimited text or Parquet."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from glob import escape
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm.connection import identifier, literal
from rxvigil.pipelines.cdm.folder import is_parquet, parts_of
from rxvigil.pipelines.cdm.stored import column_types, row_of
from rxvigil.pipelines.cdm.text_file import TextFile, column_key, find_layout
from rxvigil.pipelines.errors import DataError

_CSV_FAULTS = {
    "Expected Number of Columns": "does not have as many cells as the header. Complete or remove it",
    "unterminated quote": "has a quote that is not closed. Put the cell in quotes, and double those inside it",
    "Invalid unicode": "is not UTF-8. Save the file as UTF-8",
    "Maximum line size": "is longer than 2 MB. Look for a quote that is not closed",
}


class TableFiles:
    """The files of one table. With `athena`, a tab-separated file is read as unquoted."""

    def __init__(
        self,
        db: DuckDBPyConnection,
        paths: Sequence[Path],
        expected: Collection[str] = (),
        names: Sequence[str] | None = None,
        *,
        athena: bool = False,
    ) -> None:
        self.db, self.paths = db, paths
        self.label = f"{paths[0]} (and {len(paths) - 1} more)" if len(paths) > 1 else str(paths[0])
        try:
            self.parquet = [path for path in paths if is_parquet(path)]
        except OSError as error:
            raise DataError(f"{error.filename} cannot be read: {error.strerror}.") from None
        layouts = (find_layout(path, expected, names) for path in paths if path not in self.parquet)
        self.texts: list[TextFile] = [
            replace(text, bare_quotes=athena and text.separator == "\t") for text in layouts if text
        ]
        if self.parquet and self.texts:
            raise DataError(f"{self.parquet[0]} and {self.texts[0].path} hold the same table. Keep one format.")
        for text in self.texts[1:]:
            if differing := (set(text.names) ^ set(self.texts[0].names)) & set(expected):
                raise DataError(f"Only one of {self.texts[0].path} and {text.path} has the column {min(differing)}.")

    def column_names(self) -> list[str]:
        if not self.parquet:
            return list(self.texts[0].names) if self.texts else []
        with self.reading():
            return list(column_types(self.db, parquet_rows(self.parquet)))

    def as_text(self, columns: Sequence[str]) -> str:
        """SQL for the columns as trimmed text, with null for an empty cell."""
        if self.texts:
            return "(" + " UNION ALL ".join(text.select(columns) for text in self.texts) + ")"
        cells = ", ".join(f"nullif(trim({name}::VARCHAR), '') AS {name}" for name in map(identifier, columns))
        return f"(SELECT {cells} FROM {parquet_rows(self.parquet)})"

    def place(self, column: str, value: str | None) -> str:
        """The file, column and line of the first cell with this text (None for empty), for a message."""
        for text in self.texts:
            if line := text.line_of(column_key(column), value):
                return f"{text.path}, column {column}, line {line}"
        for path in self.parquet:
            if row := row_of(self.db, parquet_rows([path]), column, value):
                return f"{path}, column {column}, row {row}"
        return f"{self.label}, column {column}"

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Rewords DuckDB's complaints about the files, which quote the rows."""
        try:
            yield
        except duckdb.Error as error:
            message = str(error)
            if isinstance(error, duckdb.OutOfMemoryException | duckdb.InterruptException) or "write" in message[:40]:
                raise
            file = next((path for path in self.paths if str(path) in message), self.label)
            fault = next((fault for sign, fault in _CSV_FAULTS.items() if sign in message), None)
            if fault and (line := re.search(r"Line: (\d+)", message)):
                raise DataError(f"{file}, line {line[1]}, {fault}.") from None
            raise DataError(f"{file} is damaged or cut short, or mixes line endings. Export it again.") from None


def parquet_rows(paths: Sequence[Path]) -> str:
    files = ", ".join(literal(escape(str(path))) for path in paths)
    return f"read_parquet([{files}], union_by_name = {len(paths) > 1}, hive_partitioning = false)"


def _open(db: DuckDBPyConnection, path: Path, expected: Sequence[str]) -> TableFiles:
    files = TableFiles(db, parts_of(path) or [path], expected)
    if not files.column_names():
        raise DataError(f"{path} is empty.")
    return files


def read_table(db: DuckDBPyConnection, path: Path, into: str, columns: Sequence[str]) -> TableFiles:
    """Make a table of a file's columns, under the names asked for, as trimmed text with null for an empty cell.

    The result's `place` says where a cell is that the caller cannot use.
    """
    files = _open(db, path, [column_key(column) for column in columns])
    held = {column_key(name): name for name in files.column_names()}
    for column in columns:
        if column_key(column) not in held:
            nearest = get_close_matches(column_key(column), held, n=1, cutoff=0)[0]
            raise DataError(f"{path} has no column {column}; the nearest is {nearest}.")
    names = {column: held[column_key(column)] for column in columns}
    cells = ", ".join(f"{identifier(name)} AS {identifier(column)}" for column, name in names.items())
    rows = files.as_text(list(dict.fromkeys(names.values())))
    with files.reading():
        db.execute(f"CREATE OR REPLACE TABLE {identifier(into)} AS SELECT {cells} FROM {rows}")
    return files


def read_code_map(path: Path) -> list[tuple[str, str]]:
    """The distinct pairs of a two-column file, sorted and as typed. Rows with an empty cell are left out."""
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as db:
        files = _open(db, path, ())
        names = [name for name in files.column_names() if name]
        if len(names) != 2 or names[0] == names[1]:
            raise DataError(f"{path} needs a header row and two columns: the code, then its group.")
        if files.texts and re.fullmatch(r"[a-z]{0,2}\d[\w.*]*", names[0]):
            raise DataError(f"{path} starts with a code. Put a header row above it, such as code,group.")
        with files.reading():
            pairs = db.execute(f"SELECT DISTINCT * FROM {files.as_text(names)}").fetchall()
    return sorted((code, group) for code, group in pairs if code and group)
