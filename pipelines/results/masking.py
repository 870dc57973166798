"""Hides a table's small counts, and whatever would give them back."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rxvigil.pipelines.results.complement import complement
from rxvigil.pipelines.results.table import Cell, Table, mask_column, published_columns


def mask(table: Table, min_cell_count: int) -> pa.Table:
    """The table as `Results` holds it."""
    rows = table.rows
    summed = {name for cells in (*table.sums, *table.splits) for _, name in cells}
    sources = {name for names in (*table.derived.values(), *table.coarse.values()) for name in names}
    values = {name: _whole_numbers(rows[name]) for name in {*table.counts, *summed, *sources}}
    small = {name: (counts > 0) & (counts < min_cell_count) for name, counts in values.items()}
    blank = {name: np.zeros(len(rows), bool) for name in values}
    for row, name in _complement(table, values, min_cell_count):
        blank[name][row] = True

    hidden = {name: small[name] | blank[name] for name in values}
    # Counts that follow from other counts come first, since they blank what is derived from them in turn.
    for name in sorted(table.derived, key=lambda name: name not in values):
        hidden[name] = np.logical_or.reduce([hidden[it] for it in (name, *table.derived[name]) if it in hidden])

    published = published_columns(rows)
    columns = {name: _without(rows[name], hidden.get(name)) for name in published}
    for name, counts in table.coarse.items():
        columns[name] = _coarsened(columns[name], np.logical_or.reduce([hidden[it] for it in counts]))
    for name in published:
        if name in values:
            columns[mask_column(name)] = pc.if_else(small[name] & ~blank[name], f"<{min_cell_count}", None)
    return pa.table(columns)


def _complement(table: Table, values: dict[str, NDArray[np.int64]], min_cell_count: int) -> Iterable[Cell]:
    cells = {(row, name): values[name].item(row) for cells in (*table.sums, *table.splits) for row, name in cells}
    return complement(cells, table, min_cell_count)


def _whole_numbers(column: pa.ChunkedArray) -> NDArray[np.int64]:
    """Null is 0. A mean count is rounded down, but never to 0."""
    numbers = np.nan_to_num(column.cast(pa.float64(), safe=False).to_numpy(), posinf=0)
    return np.asarray(np.where(numbers < 1, np.ceil(numbers), numbers), np.int64)


def _coarsened(column: pa.ChunkedArray, chosen: NDArray[np.bool_]) -> pa.Array:
    values = np.array(column.to_numpy())
    values[chosen] = [float(f"{value:.2g}") for value in values[chosen]]
    return pa.array(values, mask=np.isnan(values))


def _without(column: pa.ChunkedArray, hidden: NDArray[np.bool_] | None) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type) and pc.any(pc.is_nan(column)).as_py():
        column = pc.if_else(pc.is_nan(column), None, column)
    return column if hidden is None or not hidden.any() else pc.if_else(hidden, None, column)
