"""Picks from masked tables. Large ones stay in Arrow until they are cut to what will be shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.sccs_core.arrays import Floats

Row = Mapping[str, Any]
Interval = tuple[float | None, float | None, float | None]
"""An estimate, and its lower and upper bound."""


def where(table: pa.Table, **wanted: object) -> pa.Table:
    """The rows in which each column has the value, or one of a list of values."""
    kept = np.ones(len(table), bool)
    for name, value in wanted.items():
        values = pa.array(value if isinstance(value, list) else [value], table[name].type)
        kept &= pc.is_in(table[name], values).to_numpy()
    return table if kept.all() else table.filter(kept)


def head(table: pa.Table, most: int | None = None) -> list[Row]:
    return list(table[:most].to_pylist())


def distinct(table: pa.Table, column: str) -> list[Any]:
    """In order of first appearance."""
    return list(pc.unique(table[column]).drop_null().to_pylist())


def firsts(table: pa.Table, *columns: str) -> pa.Table:
    """The first row of each combination of the columns' values."""
    key = np.zeros(len(table), np.int64)
    for name in columns:
        values = pc.unique(table[name])
        key = key * len(values) + pc.index_in(table[name], values).to_numpy()
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    return table.take(np.sort(starts[np.unique(key[starts], return_index=True)[1]]))


def parts(table: pa.Table, columns: Sequence[str], most: int) -> list[tuple[Row, pa.Table]]:
    """The first few combinations of the columns' values, each with its rows."""
    return [(key, where(table, **key)) for key in head(firsts(table.select(columns), *columns), most)]


def highest(table: pa.Table, values: Floats, most: int) -> pa.Table:
    """The rows with the highest values, from the top down. Missing values come last."""
    return table.take(np.argsort(-values, kind="stable")[:most])


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in columns)].append(row)
    return dict(groups)


def numbers(table: pa.Table, column: str) -> Floats:
    """With NaN for what is missing or hidden."""
    return np.asarray(table[column].to_numpy(), float)


def interval(row: Row, prefix: str = "") -> Interval:
    return row.get(f"{prefix}rr"), row.get(f"{prefix}lower"), row.get(f"{prefix}upper")
