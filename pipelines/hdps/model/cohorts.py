"""The extract as arrays: one cohort for each database, period and scenario."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array, csr_array

from rxvigil.pipelines.hdps.extract.extracted import array, columns_of, folder_of, read
from rxvigil.pipelines.hdps.model.variables import INVESTIGATORS, Variables
from rxvigil.pipelines.hdps.study import HdpsStudy
from rxvigil.sccs_core.arrays import Flags
from rxvigil.sccs_core.propensity.cohort import Cohort, seeded_hash
from rxvigil.sccs_core.propensity.occasions import Occasions
from rxvigil.sccs_core.propensity.selection import Rules


class Key(NamedTuple):
    database: str
    period: str
    scenario: str


@dataclass(frozen=True)
class Population:
    """A cohort, with the names of its columns and whatever else is known of its patients."""

    cohort: Cohort
    patients: pa.Table
    demographics: Variables
    predefined: Variables
    codes: pa.Table
    """dimension, code and label, for each column of the cohort's counts."""
    traces: pa.Table
    traced: csr_array
    """Counts, with a column for each row of `traces`."""

    @property
    def controls(self) -> dict[str, Flags]:
        return {name: array(column) for name, column in columns_of(self.patients, "control")}


def rules_of(study: HdpsStudy) -> Rules:
    options = study.selection.model_dump(exclude={"rules", "path"})
    return Rules(**options, thesis=study.selection.rules == "thesis")


def bytes_to_analyse(study: HdpsStudy, populations: Mapping[Key, Population]) -> int:
    """Roughly, the peak memory of one task on the largest cohort."""
    counts = [population.cohort.counts for population in populations.values()]
    return int(max(60 * each.nnz + 400 * each.shape[0] for each in counts)) + 32 * study.selection.k**2


def load_populations(study: HdpsStudy, extract: Path) -> dict[Key, Population]:
    return dict(pair for name in study.database_names for pair in _load(study, name, folder_of(extract, name)))


def _load(study: HdpsStudy, database: str, folder: Path) -> Iterator[tuple[Key, Population]]:
    everyone, groups, traces = (read(folder, name) for name in ("patients", "groups", "traces"))
    occasions = Occasions.of(len(everyone), *map(array, read(folder, "records").columns))
    codes = {name: groups.filter(pc.equal(groups["scenario"], name)) for name in study.scenarios}
    counts = {name: occasions.count(_membership(table, occasions)) for name, table in codes.items()}
    traced = occasions.count(_membership(traces, occasions))
    for period, members in columns_of(everyone, "period"):
        patients, rows = everyone.filter(members), np.flatnonzero(array(members))
        demographics, predefined = (Variables.of(patients, role, study.least_named) for role in INVESTIGATORS)
        for scenario, table in codes.items():
            cohort = Cohort(
                array(patients["treated"]),
                array(patients["event"]),
                seeded_hash(array(patients["id_hash"]), study.seed),
                demographics.modelled().values,
                predefined.modelled().values,
                counts[scenario][rows],
                array(pc.index_in(table["dimension"], pa.array(study.dimension_names, pa.string()))),
            )
            names = table.select(["dimension", "code", "label"])
            population = Population(cohort, patients, demographics, predefined, names, traces, traced[rows])
            yield Key(database, period, scenario), population


def _membership(groups: pa.Table, occasions: Occasions) -> csc_array:
    members = groups["members"].combine_chunks()
    codes, starts = members.flatten().to_numpy(), members.offsets.to_numpy()
    return csc_array((np.ones(len(codes), bool), codes, starts), shape=(occasions.codes.shape[1], len(groups)))
