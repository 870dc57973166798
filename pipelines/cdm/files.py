"""The one reader of users' files: CDM tables, ready patient tables and code maps, as delimited text or Parquet."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm.connection import connect, identifier, literal
from rxvigil.pipelines.cdm.folder import is_parquet, parts_of
from rxvigil.pipelines.cdm.stored import column_types, row_of
from rxvigil.pipelines.cdm.text_file import TextFile, column_key, find_layout
from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.resources import Resources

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

    def run(self, statement: str, columns: Sequence[str]) -> None:
        """Run a statement on the view `cdm_text`: the columns as trimmed text, with null for an empty cell."""
        try:
            self._run(statement, columns, self.texts)
        except DataError:
            if not self.texts:
                raise
            # DuckDB's strict parser, the only one that cannot misread, refuses mixed line ends and lines of spaces.
            scratch = Path(self.db.execute("SELECT current_setting('temp_directory')").fetchall()[0][0]).parent
            with TemporaryDirectory(dir=scratch) as folder:
                copies = [text.tidied(Path(folder, f"{number}.txt")) for number, text in enumerate(self.texts)]
                self._run(statement, columns, copies)

    def _run(self, statement: str, columns: Sequence[str], texts: Sequence[TextFile]) -> None:
        cells = ", ".join(f"nullif(trim({name}::VARCHAR), '') AS {name}" for name in map(identifier, columns))
        selects = [text.select(columns) for text in texts] or [f"SELECT {cells} FROM {parquet_rows(self.parquet)}"]
        with self.reading({copy.path: text.path for copy, text in zip(texts, self.texts, strict=True)}):
            self.db.execute(f"CREATE OR REPLACE VIEW cdm_text AS {' UNION ALL '.join(selects)}")
            self.db.execute(statement)

    def place(self, column: str, value: str | None) -> str:
        """The file, column and line of the first cell with this text (None for empty), for a message."""
        for text in self.texts:
            if line := text.line_of(column_key(column), value):
                return f"{text.path}, column {column}, line {line}"
        for path in self.parquet:
            rows = parquet_rows([path])
            names = [name for name in column_types(self.db, rows) if column_key(name) == column_key(column)]
            if names and (row := row_of(self.db, rows, names[0], value)):
                return f"{path}, column {column}, row {row}"
        return f"{self.label}, column {column}"

    @contextmanager
    def reading(self, originals: Mapping[Path, Path] | None = None) -> Iterator[None]:
        """Rewords DuckDB's complaints about the files, or about copies of them, since they quote the rows."""
        try:
            yield
        except duckdb.Error as error:
            message = str(error)
            named = dict(zip(self.paths, self.paths, strict=True)) | dict(originals or {})
            file = next((original for path, original in named.items() if str(path) in message), None)
            # Anything else, such as a full disk, is no fault of the files.
            if not (file or type(error) in (duckdb.Error, duckdb.InvalidInputException) or "GZIP" in message.upper()):
                raise
            fault = next((fault for sign, fault in _CSV_FAULTS.items() if sign in message), None)
            if fault and (line := re.search(r"Line: (\d+)", message)):
                raise DataError(f"{file or self.label}, line {line[1]}, {fault}.") from None
            raise DataError(f"{file or self.label} is damaged or cut short. Export it again.") from None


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
    files.run(
        f"CREATE OR REPLACE TABLE {identifier(into)} AS SELECT {cells} FROM cdm_text", sorted(set(names.values()))
    )
    return files


def read_code_map(path: Path) -> list[tuple[str, str]]:
    """The distinct pairs of code and group, sorted and as typed. Rows with an empty cell are left out.

    The columns are those named code and group, or else the file's only two, with the code first.
    """
    with TemporaryDirectory() as scratch, connect(Resources(), Path(scratch)) as db:
        files = _open(db, path, ())
        names = [name for name in files.column_names() if name]
        names = ["code", "group"] if {"code", "group"} <= set(names) else names
        if len(names) != 2 or names[0] == names[1]:
            raise DataError(f"{path} needs a header row and two columns: the code, then its group.")
        files.run("CREATE TABLE pairs AS SELECT DISTINCT * FROM cdm_text", names)
        pairs = sorted((code, group) for code, group in db.execute("FROM pairs").fetchall() if code and group)
    if not pairs:
        raise DataError(f"{path} maps no code to a group.")
    codes, groups = ({column_key(cell) for cell in column} for column in zip(*pairs, strict=True))
    if re.fullmatch(r"[a-z]?\d[\w.*]*", names[0]) or names[1] in groups:
        raise DataError(f"{path} has no header row. Put one at the top, such as code,group.")
    if len(codes) < len(groups) and names[0] != "code":
        raise DataError(f"{path} has more groups than codes. Put the codes first, or name the columns code and group.")
    return pairs
