"""Events by time since exposure, for the terms that a reader will look at first."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.sccs.model.arrays import Extract
from rxvigil.pipelines.sccs.model.cases import Cases
from rxvigil.pipelines.sccs.stages.rows import block, stacked
from rxvigil.sccs_core.case_series.onset import EDGES, events_by_onset


def onset_table(extract: Extract, database: str, wanted: Mapping[str, Iterable[int]]) -> Table | None:
    """`wanted` holds the terms' numbers by outcome."""
    blocks = [one for outcome, terms in wanted.items() for one in _blocks(extract, database, outcome, terms)]
    return Table("onset", stacked(blocks), counts=["events"]) if blocks else None


def _blocks(extract: Extract, database: str, outcome: str, terms: Iterable[int]) -> Iterator[pa.Table]:
    catalogue, cases = extract.catalogue, Cases(extract, database, outcome)
    drug_starts = list(cases.of_drugs("day_0"))
    for term in terms:
        sets = list(cases.of_exposure("day_0", term)) if term < len(catalogue.exposures) else drug_starts
        starts = [windows.renumbered(np.array([term])) for windows in sets]
        stratum, first = np.unique(np.concatenate([windows.stratum for windows in starts]), return_index=True)
        if len(stratum):
            started = np.concatenate([windows.first for windows in starts])[first]
            observed, expected = events_by_onset(cases.strata, stratum, started)
            yield block(
                len(observed),
                database=database,
                outcome=outcome,
                term=catalogue.terms[term],
                label=catalogue.labels[term],
                first_day=EDGES[:-1],
                last_day=EDGES[1:] - 1,
                events=observed,
                expected=expected.round(1),
            )
