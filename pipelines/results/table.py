"""A result table, with what the writer must know to keep its small counts secret."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

Cell = tuple[int, str]
"""A row number and a column name."""

Results = Mapping[str, pa.Table]
"""Published tables by name, already masked: a hidden count is null, and `text.count` says how to show it."""


@dataclass(frozen=True)
class Table:
    """Unmasked rows. A column whose name starts with `_` takes part in the masking rules but is never published."""

    name: str
    rows: pa.Table
    counts: Sequence[str] = ()
    """Columns that count people, events or records."""
    derived: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Columns that would give a count back, each with the count columns that blank it when hidden in its row."""
    sums: Sequence[Sequence[Cell]] = ()
    """Sets of count cells of which one is the total of the others, each in the order in which to give them up."""
    splits: Sequence[Sequence[Cell]] = ()
    """The same for cells that add up to a total which a reader finds in another table."""
    coarse: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """As `derived`, for a model's estimates, which are cut to two significant figures and not blanked."""


def mask_column(name: str) -> str:
    """In `Results`, the column beside a count that holds `<5` where the count is small, and null elsewhere."""
    return f"_mask_{name}"


def published_columns(rows: pa.Table) -> list[str]:
    return [name for name in rows.column_names if not name.startswith("_")]
