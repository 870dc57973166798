"""Keeps an unmasked table, with its masking rules, in one private Parquet file."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rxvigil.pipelines.results.table import Table


def store_table(table: Table, path: Path) -> None:
    rules = {
        "counts": list(table.counts),
        "derived": {name: list(counts) for name, counts in table.derived.items()},
        "coarse": {name: list(counts) for name, counts in table.coarse.items()},
        "sums": list(table.sums),
        "splits": list(table.splits),
    }
    with pq.ParquetWriter(path, table.rows.schema, use_dictionary=repetitive_columns(table.rows)) as writer:
        writer.write_table(table.rows)
        writer.add_key_value_metadata({"rules": json.dumps(rules, default=int)})


def stored_table(path: Path) -> Table:
    with pq.ParquetFile(path) as file:
        rules = json.loads(file.metadata.metadata[b"rules"])
        sums, splits = ([[(row, name) for row, name in cells] for cells in rules[kind]] for kind in ("sums", "splits"))
        return Table(
            path.stem,
            file.read(use_threads=False).replace_schema_metadata(),
            rules["counts"],
            rules["derived"],
            sums,
            splits,
            rules["coarse"],
        )


def repetitive_columns(rows: pa.Table) -> list[str]:
    """Those that are worth a Parquet dictionary. Trying one on estimates doubles the time to write them."""
    return [field.name for field in rows.schema if not pa.types.is_floating(field.type)]
