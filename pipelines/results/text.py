"""How masked results are shown to people, in the terminal and in the report."""

import math
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from rxvigil.pipelines.results.table import mask_column, published_columns

BLANK = "–"


def count(row: Mapping[str, Any], column: str) -> str:
    """A count from a row of `Results`: `12,345`, `<5`, or a dash where it is hidden to protect another."""
    if row[column] is None:
        return row.get(mask_column(column)) or BLANK
    return f"{row[column]:,.0f}"


def ratio(value: float | None) -> str:
    if value is None or math.isnan(value):
        return BLANK
    if math.isinf(value):
        return "∞"
    if value == 0:
        return "0"
    if 0.1 <= value < 100:
        return f"{value:.2f}"
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:#.2g}"


def ratio_with_interval(value: float | None, lower: float | None, upper: float | None) -> str:
    """Such as `1.52 (1.10 to 2.09)`."""
    bounds = ratio(lower), ratio(upper)
    return ratio(value) if bounds == (BLANK, BLANK) else f"{ratio(value)} ({bounds[0]} to {bounds[1]})"


def percentage(share: float | None, digits: int = 1) -> str:
    """A share from 0 to 1, such as `12.5%`."""
    return BLANK if share is None or math.isnan(share) else f"{share:.{digits}%}"


def cell(row: Mapping[str, Any], column: str) -> str:
    """Any cell of a row of `Results`."""
    value = row[column]
    if mask_column(column) in row:
        return count(row, column)
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def plain_rows(rows: pa.Table) -> list[dict[str, Any]]:
    """Rows for a script to read, with `<5` in the place of each small count."""
    names = published_columns(rows)
    return [{name: row.get(mask_column(name)) or row[name] for name in names} for row in rows.to_pylist()]
