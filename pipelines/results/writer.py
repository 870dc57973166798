"""Writes a masked table as Parquet and as CSV, and reads published tables back."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rxvigil.pipelines.results.store import repetitive_columns
from rxvigil.pipelines.results.table import Results, mask_column, published_columns

ROWS_AT_ONCE = 100_000


def write_table(masked: pa.Table, folder: Path, name: str) -> None:
    names = published_columns(masked)
    pq.write_table(masked.select(names), folder / f"{name}.parquet", use_dictionary=repetitive_columns(masked))
    with (folder / f"{name}.csv").open("wb") as file:
        file.write(f"{','.join(_text(pa.array(names)).to_pylist())}\n".encode())
        for batch in masked.to_batches(ROWS_AT_ONCE):
            file.write(_lines([_cells(batch, column) for column in names]))


def read_tables(folder: Path) -> Results:
    return {path.stem: pq.ParquetFile(path).read(use_threads=False) for path in sorted(folder.glob("*.parquet"))}


def _cells(batch: pa.RecordBatch, name: str) -> pa.Array:
    column = batch[name]
    cells = column.cast(pa.string())
    if mask_column(name) in batch.column_names:
        return pc.coalesce(cells, batch[mask_column(name)])
    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return cells
    encoded = cells.dictionary_encode()
    return _text(encoded.dictionary).take(encoded.indices)


def _text(cells: pa.Array) -> pa.Array:
    """Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would see a formula."""
    if not pc.match_substring_regex(cells, '^\\s*[-=+@]|[",;\t\r\n]').true_count:
        return cells
    cells = pc.replace_substring_regex(cells, r"^(\s*[-=+@]|[\t\r])", r"'\1")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, '[",;\t\r\n]'), quoted, cells)


def _lines(columns: list[pa.Array]) -> pa.Buffer:
    """Arrow's own CSV writer quotes all of a text column or none of it, which would quote every count."""
    *first, last = columns
    ended = pc.binary_join_element_wise(last, "", "\n", null_handling="replace")
    lines = pc.binary_join_element_wise(*first, ended, ",", null_handling="replace")
    _, offsets, text = lines.buffers()
    return text[: np.frombuffer(offsets, np.int32)[len(lines)]]
