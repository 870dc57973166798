"""The investigator's covariates as columns: a number as it is, and an indicator for each category."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array, csr_array, hstack

from rxvigil.pipelines.hdps.extract.extracted import Role, array, columns_of
from rxvigil.sccs_core.arrays import Flags, Floats

INVESTIGATORS: tuple[Role, Role] = ("demographics", "predefined")


@dataclass(frozen=True)
class Covariate:
    source: str
    """demographics, predefined, intensity, or the dimension of a selected code."""
    name: str
    level: str = ""
    label: str = ""
    continuous: bool = False
    reference: bool = False
    """The commonest category, which is described but has no column in the model."""

    def __str__(self) -> str:
        return (self.label or self.name) + (f" ({self.level})" if self.level else "")


@dataclass(frozen=True)
class Variables:
    covariates: list[Covariate]
    values: csr_array

    @classmethod
    def of(cls, patients: pa.Table, role: Role, least_named: int = 0) -> "Variables":
        """A category of fewer than `least_named` patients is numbered, since its label could point to them."""
        found = [
            pair for name, column in columns_of(patients, role) for pair in _encode(role, name, column, least_named)
        ]
        columns = [csc_array((len(patients), 0)), *(csc_array(values[:, None], dtype=float) for _, values in found)]
        return cls([covariate for covariate, _ in found], hstack(columns, format="csc").tocsr())

    def modelled(self) -> "Variables":
        kept = [place for place, covariate in enumerate(self.covariates) if not covariate.reference]
        return Variables([self.covariates[place] for place in kept], self.values[:, np.array(kept, int)])


def _encode(
    role: Role, name: str, column: pa.ChunkedArray, least_named: int
) -> Iterator[tuple[Covariate, Floats | Flags]]:
    if pa.types.is_boolean(column.type):
        yield Covariate(role, name), array(column)
    elif pa.types.is_floating(column.type) and pc.count_distinct(column).as_py() > 2:
        yield Covariate(role, name, continuous=True), array(column.fill_null(pc.mean(column)))
        if column.null_count:
            yield Covariate(role, name, "missing"), array(column.is_null())
    else:
        column = column.cast(pa.string()).fill_null("missing")
        levels = {level: array(pc.equal(column, level)) for level in sorted(column.unique().to_pylist())}
        commonest = max(levels, key=lambda level: levels[level].sum(), default=None)
        rare = count(1)
        for level, members in levels.items():
            named = level == "missing" or members.sum() >= least_named
            yield (
                Covariate(role, name, level if named else f"rare category {next(rare)}", reference=level == commonest),
                members,
            )
