"""Builds result rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

Row = dict[str, Any]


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
