"""What hd-PS tells the writer to hide. A guard is an unpublished column with the least count behind a row's figures."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from rxvigil.pipelines.hdps.model.analysis import Analysis, Method, Tallies
from rxvigil.pipelines.hdps.model.variables import INVESTIGATORS
from rxvigil.pipelines.hdps.tables.rows import Row
from rxvigil.pipelines.results.table import Table, published_columns
from rxvigil.sccs_core.arrays import Flags, Ints
from rxvigil.sccs_core.propensity.cohort import Cohort
from rxvigil.sccs_core.propensity.selection import Associations

NO_COUNT = 2**40
"""Stands for zero among counts whose least is sought, since a zero is never hidden."""
DIFFERENCE = ("risk_difference", "rd_lower", "rd_upper")
_BROSS = {
    "patients": ["_larger_arm"],
    **{f"{arm}_{name}": ["_by_arm"] for arm in ("treatment", "comparator") for name in ("patients", "prevalence")},
    "events": ["_by_outcome"],
    "outcome_rr": ["_by_outcome", "_larger_arm", "patients"],
    "score": ["_by_arm", "_by_outcome"],
    "prevalence": ["patients", "_larger_arm"],
    "treatment_ratio": ["_by_arm"],
}


def least(*counts: ArrayLike) -> Ints:
    """The least count above zero, element by element: it is small if any of them is."""
    stacked = np.stack(np.broadcast_arrays(*counts)).astype(np.int64)
    return np.asarray(np.where(stacked > 0, stacked, NO_COUNT).min(axis=0))


def least_cell(treated: Flags, event: Flags | None = None) -> int:
    """Of the arms' sizes, and of their events and non-events."""
    return int(least(*np.bincount(treated if event is None else 2 * treated + event, minlength=1)))


def blanked_by(guard: str, columns: Iterable[str]) -> dict[str, list[str]]:
    return {column: [guard] for column in columns}


def effect_guards(smallest: int, tallies: Sequence[Tallies], method: Method, is_crude: bool) -> dict[str, int]:
    """`smallest` is the cohort's least cell. Matched pairs have plain counts of events of their own."""
    matched = [each[method] for each in tallies if method[1] == "matching"]
    paired = int(least(0, *(events for each in matched if each for events in each.sums[0, :, 1])))
    return {"_crude": smallest if is_crude else NO_COUNT, "_paired": paired, "_events": min(smallest, paired)}


def effects_table(name: str, rows: Sequence[Row], omit: Sequence[str] = ()) -> Table:
    """Where few have the event, a crude figure is blank, and a model's is coarse and has no standard error."""
    table = pa.Table.from_pylist(rows).drop_columns(omit)
    figures = [column for column in published_columns(table) if pa.types.is_floating(table[column].type)]
    special = {"log_se": ["_events"]} | {column: ["_crude", "_paired"] for column in DIFFERENCE}
    derived = {column: special.get(column, ["_crude"]) for column in figures}
    return Table(name, table, derived=derived, coarse=blanked_by("_events", figures))


def resampling_table(rows: Sequence[Row]) -> Table:
    """As `effects_table`. A distance would give the reference back."""
    derived = blanked_by("_crude", ["geometric_mean_rr", "low_rr", "high_rr"]) | {"reference": ["_reference"]}
    derived |= {column: ["_crude", "_reference"] for column in ("log_distance", "distance_change")}
    return Table("resampling", pa.Table.from_pylist(rows), derived=derived, coarse=blanked_by("_events", derived))


def bross_guards(found: Associations, cohort: Cohort) -> dict[str, Ints]:
    """A code's events and ratio give the cohort's events, and so those of a hidden arm.

    A total is hidden when both its parts are small, since 2 and 8 can each be split in only one such way.
    """
    return {
        "_by_arm": least(*found.treated, *found.comparators, least_cell(cohort.treated)),
        "_by_outcome": least(*found.events, least_cell(cohort.treated, cohort.event)),
        "_larger_arm": least(*np.maximum(found.treated, found.comparators)),
    }


def bross_table(name: str, rows: pa.Table) -> Table:
    derived = {column: guards for column, guards in _BROSS.items() if column in rows.column_names}
    return Table(name, rows, ("patients", "treatment_patients", "comparator_patients", "events"), derived)


def balance_guards(analysis: Analysis, method: Method) -> Ints:
    """The least count behind each row. Categories add up to the arm, so one more is hidden than is small."""
    spread, covariates = analysis.comparisons[method].moments, analysis.described
    indicator = np.array([not each.continuous for each in covariates], bool)
    guards = least(*spread.holders, *(spread.patients - spread.holders) * indicator, *spread.patients)
    categories = (n for n, each in enumerate(covariates) if each.source in INVESTIGATORS and not each.continuous)
    for _, levels in groupby(categories, lambda n: (covariates[n].source, covariates[n].name)):
        rising = sorted(levels, key=guards.__getitem__)
        guards[rising[1:]] = guards[rising[:-1]]
    return guards
