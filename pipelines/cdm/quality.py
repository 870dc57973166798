"""Counts of what was dropped, merged or cut."""

from collections import Counter
from collections.abc import Iterable, Mapping

import pyarrow as pa

from rxvigil.pipelines.results.table import Table

Quality = Counter[tuple[str, str]]
"""Counts by CDM table and finding. Those of disjoint sets of people add up."""


def quality_table(databases: Mapping[str, Iterable[Quality]]) -> Table:
    """The `data_quality` result, from the counts of each database's shards."""
    rows = [
        {"database": database, "table": table, "finding": finding, "count": count}
        for database, shards in databases.items()
        for (table, finding), count in sorted(sum(shards, Quality()).items())
    ]
    schema = pa.schema({"database": pa.string(), "table": pa.string(), "finding": pa.string(), "count": pa.int64()})
    return Table("data_quality", pa.Table.from_pylist(rows, schema), counts=["count"])
