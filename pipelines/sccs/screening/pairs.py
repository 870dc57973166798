"""The wide estimates, one for each database, outcome and term, as arrays that other tables can be lined up with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rxvigil.pipelines.sccs.extract.catalogue import Catalogue
from rxvigil.pipelines.sccs.tables.rows import numbers
from rxvigil.sccs_core.arrays import Flags, Floats, Ints
from rxvigil.sccs_core.evidence.wide import without_prior

PREFERRED_MODELS = ["hierarchical", "separate", "aggregated"]


@dataclass(frozen=True)
class Axes:
    databases: list[str]
    outcomes: list[str]
    terms: int

    @staticmethod
    def of(catalogue: Catalogue) -> "Axes":
        return Axes(catalogue.databases, list(next(iter(catalogue.cases.values()))), len(catalogue.terms))

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.databases), len(self.outcomes), self.terms

    def cells(self, rows: pa.Table, outcome_column: str, term_column: str = "_term") -> Ints:
        """Each row's place in a flattened array of this shape; one past the end for a row with no coefficient."""
        place = _places(rows["database"], self.databases) * len(self.outcomes) + _places(
            rows[outcome_column], self.outcomes
        )
        term = rows[term_column].fill_null(-1).to_numpy()
        return np.where(term < 0, np.prod(self.shape), place * self.terms + term)

    def grid(self, cells: Ints, values: Floats | Ints, empty: float) -> Floats:
        """Values by row as an array of this shape."""
        grid = np.full(np.prod(self.shape) + 1, empty)
        grid[cells] = values
        return grid[:-1].reshape(self.shape)


def _places(column: pa.ChunkedArray, names: list[str]) -> Ints:
    return np.asarray(pc.index_in(column, pa.array(names)).fill_null(0).to_numpy(), np.int64)


def by_row(grid: NDArray[Any], cells: Ints, empty: float) -> NDArray[Any]:
    return np.append(grid.ravel(), empty)[cells]


class Pairs:
    """Each array is databases by outcomes by terms, with NaN where there is no estimate."""

    def __init__(self, catalogue: Catalogue, estimates: pa.Table) -> None:
        self.catalogue, self.axes = catalogue, Axes.of(catalogue)
        self.cells = self.axes.cells(estimates, "_cases_of")
        self.mode = self.axes.grid(self.cells, numbers(estimates["_wide_log_rr"]), np.nan)
        self.variance = self.axes.grid(self.cells, numbers(estimates["_wide_variance"]), np.nan)

        self.log_rr, self.se = without_prior(self.mode, self.variance)
        """As if no term had been shrunk. An exposure never was."""
        exposures = np.s_[..., : len(catalogue.exposures)]
        self.log_rr[exposures] = np.where(np.isfinite(self.mode[exposures]), self.mode[exposures], np.nan)
        self.se[exposures] = np.sqrt(self.variance[exposures])

        least_preferred_first = np.argsort(-_places(estimates["model"], PREFERRED_MODELS), kind="stable")
        self.row = self.axes.grid(self.cells[least_preferred_first], least_preferred_first, -1).astype(np.int64)
        """The row of `estimates` from the first of the preferred models that has one."""

    def of_drugs(self, outcomes: list[str]) -> Flags:
        """The pairs of a drug and one of these outcomes."""
        drug = np.arange(self.axes.terms) >= len(self.catalogue.exposures)
        return np.asarray(np.isfinite(self.mode) & np.isin(self.axes.outcomes, outcomes)[:, None] & drug)
