"""The columns that several result tables share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.sccs.extract.catalogue import Catalogue
from rxvigil.pipelines.sccs.model.analysis import Analysis
from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series.estimates import STATUSES, Estimates

COUNTS = ("exposed_cases", "exposed_events")


def block(size: int, **columns: Any) -> pa.Table:
    """Rows from arrays, and from texts and numbers that hold for all of them."""
    return pa.table(
        {
            name: pa.repeat(value, size) if isinstance(value, str | int | float) else value
            for name, value in columns.items()
        }
    )


def stacked(blocks: Iterable[pa.Table]) -> pa.Table:
    """A column that a block lacks is empty in its rows."""
    return pa.concat_tables(blocks, promote_options="default").combine_chunks()


def keys(analysis: Analysis, outcome: str) -> dict[str, str]:
    """An aggregated estimate goes by its group's name, even where the group has one outcome."""
    name = analysis.name if analysis.model == "aggregated" else outcome
    return {"database": analysis.database, "model": analysis.model, "outcome": name}


def with_counts(name: str, rows: pa.Table) -> Table:
    """A pooled or aggregated count is hidden whenever one of its parts is, since the others would give that away."""
    least = {count: [f"_least_{count}"] for count in COUNTS}
    return Table(name, rows, counts=[*COUNTS, *(column for (column,) in least.values())], derived=least)


class TermNames:
    def __init__(self, catalogue: Catalogue) -> None:
        self._terms, self._labels = pa.array(catalogue.terms, pa.string()), pa.array(catalogue.labels, pa.string())

    def __call__(self, numbers: Ints) -> dict[str, pa.Array]:
        return {"term": self._terms.take(numbers), "label": self._labels.take(numbers)}


def ratios(estimates: Estimates, prefix: str = "") -> dict[str, Floats]:
    logs = {"rr": estimates.value, "lower": estimates.lower, "upper": estimates.upper}
    return as_ratios({prefix + name: values for name, values in logs.items()})


def as_ratios(logs: Mapping[str, Floats]) -> dict[str, Floats]:
    with np.errstate(over="ignore"):
        return {name: np.exp(values.astype(float)) for name, values in logs.items()}


def statuses(estimates: Estimates) -> pa.Array:
    return pa.array(STATUSES).take(estimates.status)


def part(estimates: Estimates, rows: slice | Ints) -> Estimates:
    return Estimates(*(values[rows] for values in estimates))  # type: ignore[arg-type]


def numbers(column: pa.ChunkedArray) -> Floats:
    """With NaN for the empty cells."""
    return np.asarray(column.to_numpy(), float)
