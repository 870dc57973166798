"""Events by time since exposure, for the pairs that a reader will look at first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.sccs.extract.catalogue import Catalogue
from rxvigil.pipelines.sccs.model.arrays import Extract
from rxvigil.pipelines.sccs.model.cases import Cases
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sccs.tables.contrasts import list_contrasts
from rxvigil.pipelines.sccs.tables.rows import block, stacked
from rxvigil.sccs_core.arrays import Ints
from rxvigil.sccs_core.case_series.onset import EDGES, events_by_onset

MOST_NAMED = 16
LEADING = 4


def onset_table(study: SccsStudy, extract: Extract, signals: Table | None) -> Table | None:
    """Of the only database, or of all of them pooled."""
    database, terms = extract.catalogue.databases[-1], defaultdict(list)
    for outcome, term in dict.fromkeys(_featured(study, extract.catalogue, database, signals)):
        terms[outcome].append(term)
    blocks = [one for outcome in terms for one in _blocks(study, Cases(extract, database, outcome), terms[outcome])]
    return Table("onset", stacked(blocks), ["events", "_least"], {"events": ["_least"]}) if blocks else None


def _featured(
    study: SccsStudy, catalogue: Catalogue, database: str, signals: Table | None
) -> Iterator[tuple[str, int]]:
    """The study's named terms on its outcomes, then the first pairs of each list."""
    named = [
        *dict.fromkeys(study.first_with_same_eras),
        *(term for pair in list_contrasts(study, catalogue) for term in pair),
    ]
    outcomes = [outcome for outcome in catalogue.outcomes if catalogue.cases_of(database, outcome)]
    yield from [(outcome, term) for outcome in outcomes for term in named][:MOST_NAMED]
    if signals:
        rows = signals.rows.select(["database", "list", "signal", "outcome", "_term"])
        rows = rows.filter(pc.equal(rows["database"], database))
        for leading in (rows["signal"], pc.equal(rows["list"], "set_apart")):
            yield from ((row["outcome"], row["_term"]) for row in rows.filter(leading)[:LEADING].to_pylist())


def _blocks(study: SccsStudy, cases: Cases, terms: Sequence[int]) -> Iterator[pa.Table]:
    catalogue, drug_starts = cases.extract.catalogue, list(cases.of_drugs("day_0"))
    for term in terms:
        sets = list(cases.of_exposure("day_0", term)) if term < len(catalogue.exposures) else drug_starts
        starts = [windows.renumbered(np.array([term])) for windows in sets]
        stratum, first = np.unique(np.concatenate([windows.stratum for windows in starts]), return_index=True)
        if len(stratum):
            started = np.concatenate([windows.first for windows in starts])[first]
            observed, expected = events_by_onset(cases.strata, stratum, started)
            yield block(
                len(observed),
                database=cases.database,
                outcome=cases.outcome,
                term=catalogue.terms[term],
                label=catalogue.labels[term],
                first_day=EDGES[:-1],
                last_day=EDGES[1:] - 1,
                events=observed,
                expected=expected.round(1),
                _least=_least_in_same_window(study, term, observed),
            )


def _least_in_same_window(study: SccsStudy, term: int, observed: Ints) -> Ints:
    """A window of fixed length has its events in `estimates`, so its weeks are hidden together or not at all."""
    sharing = zip(study.exposures.values(), study.first_with_same_eras, strict=True)
    windows = [exposure.window for exposure, first in sharing if first == term] or [study.drug_window]
    least = observed.copy()
    for window in windows:
        within = (EDGES[1:] > window.first_offset) & (EDGES[:-1] <= window.last_offset)
        if window.last_anchor == "start" and observed[within].any():
            least[within] = np.where(least > 0, least, observed.max())[within].min()
    return least
