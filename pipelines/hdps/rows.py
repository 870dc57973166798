"""Builds result rows, and the unpublished columns that tell the writer what to blank."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from rxvigil.sccs_core.arrays import Flags, Ints

NO_COUNT = 2**40
"""Stands for zero among counts whose least is sought, since a zero is never hidden."""


def block(keys: Mapping[str, object], **columns: object) -> pa.Table:
    """Rows from arrays or lists of text, in which the keys and any other single value are repeated."""
    arrays = {
        name: pa.array(values, pa.string()) if isinstance(values, list) else values
        for name, values in {**keys, **columns}.items()
    }
    rows = next(len(values) for values in arrays.values() if not np.isscalar(values))  # type: ignore[arg-type]
    return pa.table(
        {name: pa.repeat(values, rows) if np.isscalar(values) else values for name, values in arrays.items()}
    )


def least(*counts: ArrayLike) -> Ints:
    """The least count above zero, element by element: it is small if any of them is."""
    stacked = np.stack(np.broadcast_arrays(*counts)).astype(np.int64)
    return np.asarray(np.where(stacked > 0, stacked, NO_COUNT).min(axis=0))


def least_cell(treated: Flags, event: Flags | None = None) -> int:
    """Of the arms' sizes, and of their events and non-events."""
    return int(least(*np.bincount(treated if event is None else 2 * treated + event, minlength=1)))


def blanked_by(guard: str, columns: Iterable[str]) -> dict[str, list[str]]:
    return {column: [guard] for column in columns}
