"""The layout of a delimited text file: its separator, its header, and the line on which a cell stands."""

import csv
import gzip
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from glob import escape
from itertools import islice
from pathlib import Path
from typing import Self

from rxvigil.pipelines.cdm.connection import identifier, literal
from rxvigil.pipelines.errors import DataError

SEPARATORS = ",\t;|"
HEAD_LINES = 50
LONGEST_LINE = 2**21


def column_key(name: str) -> str:
    """A column's name as it is compared."""
    return "_".join(name.strip(" \t'\"").lower().split())


@dataclass(frozen=True)
class TextFile:
    path: Path
    separator: str
    names: Sequence[str]
    skip: int
    """The lines above the first row."""
    single_quotes: bool = False
    """Cells may stand in single quotes, as the header's do."""
    bare_quotes: bool = False
    """A double quote does not open a cell."""

    def select(self, columns: Sequence[str]) -> str:
        """SQL for the columns as trimmed text, without empty rows. A column that the file lacks is null."""
        places = [f"c{place}" for place in range(len(self.names))]
        cells = [
            f"{self._cell(places[self.names.index(name)]) if name in self.names else 'NULL::VARCHAR'}"
            f" AS {identifier(name)}"
            for name in columns
        ]
        quote = literal("" if self.bare_quotes else '"')
        types = ", ".join(f"{place}: 'VARCHAR'" for place in places)
        rows = f"""
            SELECT {", ".join(cells)} FROM read_csv(
                {literal(escape(str(self.path)))}, auto_detect = false, header = false, skip = {self.skip},
                delim = {literal(self.separator)}, quote = {quote}, escape = {quote}, columns = {{{types}}},
                compression = '{"gzip" if _is_gzip(self.path) else "none"}', hive_partitioning = false)"""
        # Files joined end to end repeat their header.
        is_header = " AND ".join(f"lower({identifier(name)}) IS NOT DISTINCT FROM {literal(name)}" for name in columns)
        is_empty = f"coalesce({', '.join(map(identifier, columns))}) IS NULL"
        return f"SELECT * FROM ({rows}) WHERE NOT ({is_empty} OR {is_header})"

    def _cell(self, place: str) -> str:
        if self.single_quotes:
            place = rf"regexp_replace({place}, '^ *''(.*)'' *$', '\1')"
        if self.bare_quotes:
            # Some writers quote just the cells that hold a quote.
            unquoted = f"""replace({place}[2:-2], '""', '"')"""
            place = f"""if(regexp_full_match({place}, '"([^"]|"")*"'), {unquoted}, {place})"""
        return f"nullif(trim({place}), '')"

    def tidied(self, copy: Path) -> Self:
        """A copy with the same line numbers, one kind of line end, and no lines of only spaces and separators."""
        blank = f" \t\n{self.separator}"
        with copy.open("w", encoding="utf-8", errors="surrogateescape") as stream:
            stream.writelines(line if line.strip(blank) else "\n" for line in _lines(self.path, "surrogateescape"))
        return replace(self, path=copy)

    def line_of(self, column: str, value: str | None) -> int | None:
        """The first line on which the column holds the value."""
        if column not in self.names:
            return None
        place, padding = self.names.index(column), " '" if self.single_quotes else " "
        quote = None if self.bare_quotes else '"'
        rows = csv.reader(islice(_lines(self.path), self.skip, None), delimiter=self.separator, quotechar=quote)
        try:
            for row in rows:
                if len(row) > place and row[place].strip(padding) == (value or "") and "".join(row).strip():
                    return self.skip + rows.line_num
        except csv.Error:
            pass
        return None


def find_layout(path: Path, expected: Collection[str], names: Sequence[str] | None = None) -> TextFile | None:
    """None for a file with no text. `names` are the columns of a file that need not have a header.

    The header is the line with most of the `expected` names or, with none expected, the first of the widest.
    """
    head = list(islice(_lines(path), HEAD_LINES))
    rows = [
        (number, separator, cells)
        for number, line in enumerate(head)
        for separator in SEPARATORS
        if line.strip(f'{SEPARATORS} "\n') and any(cells := _split(line, separator))
    ]
    if not rows and len(head) < HEAD_LINES:
        return None
    if not rows:
        raise DataError(f"{path} starts with {HEAD_LINES} empty lines. Remove them.")
    if names is not None:
        return _layout_of_named(path, rows, [column_key(name) for name in names])
    number, separator, cells = max(
        rows, key=lambda row: len(set(row[2]) & set(expected)) if expected else _fit(row, rows)
    )
    if expected and not set(cells) & set(expected):
        raise DataError(
            f"{path} has no header row that names {next(iter(expected))}. Add one or, for a CDM table,"
            " give the column names under `columns` in the study's `cdm`."
        )
    if repeated := [name for name in expected if cells.count(name) > 1]:
        raise DataError(f"{path} has two columns named {repeated[0]}. Remove or rename one.")
    return TextFile(path, separator, cells, number + 1, single_quotes=head[number].startswith("'"))


Row = tuple[int, str, list[str]]


def _fit(row: Row, rows: Sequence[Row]) -> tuple[bool, int, int]:
    """A header has several names, and the lines split the way it does."""
    _, separator, cells = row
    filled = sum(map(bool, cells))
    return filled > 1, sum(other[1] == separator and len(other[2]) == len(cells) for other in rows), filled


def _layout_of_named(path: Path, rows: Sequence[Row], names: list[str]) -> TextFile:
    number, separator, cells = max((row for row in rows if row[0] == rows[0][0]), key=lambda row: len(row[2]))
    if len(cells) != len(names):
        raise DataError(f"{path}, line {number + 1}, has {len(cells)} cells, but `columns` names {len(names)}.")
    if set(cells) & set(names):
        return TextFile(path, separator, cells, number + 1)
    return TextFile(path, separator, names, number)


def _split(line: str, separator: str) -> list[str]:
    try:
        return [column_key(cell) for cell in next(csv.reader([line], delimiter=separator))]
    except csv.Error:
        return []


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _lines(path: Path, errors: str = "replace") -> Iterator[str]:
    """Bytes that are not UTF-8 are left for DuckDB to find, since it knows their line."""
    try:
        with (gzip.open if _is_gzip(path) else open)(path, "rt", encoding="utf-8-sig", errors=errors) as stream:
            while line := stream.readline(LONGEST_LINE):
                if "\0" in line:
                    raise DataError(f"{path} is not UTF-8 text or Parquet. Save it as one of them.")
                yield line
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path} cannot be read: {getattr(error, 'strerror', None) or 'it is damaged'}.") from None
