"""Keeps an unmasked table, with its masking rules, in one private Parquet file."""

import json
from pathlib import Path

import pyarrow.parquet as pq

from rxvigil.pipelines.results.table import Table


def store_table(table: Table, path: Path) -> None:
    rules = {
        "counts": list(table.counts),
        "derived": {name: list(counts) for name, counts in table.derived.items()},
        "sums": list(table.sums),
    }
    with pq.ParquetWriter(path, table.rows.schema) as writer:
        writer.write_table(table.rows)
        writer.add_key_value_metadata({"rules": json.dumps(rules, default=int)})


def stored_table(path: Path) -> Table:
    with pq.ParquetFile(path) as file:
        rules = json.loads(file.metadata.metadata[b"rules"])
        sums = [[(row, name) for row, name in cells] for cells in rules["sums"]]
        return Table(path.stem, file.read().replace_schema_metadata(), rules["counts"], rules["derived"], sums)
