"""The tables of candidate covariates and of traced codes, each with its Bross inputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.hdps.model.analysis import Analysis
from rxvigil.pipelines.hdps.model.cohorts import Key, Population
from rxvigil.pipelines.hdps.tables.masking import bross_guards, bross_table
from rxvigil.pipelines.hdps.tables.rows import block
from rxvigil.pipelines.results.table import Table
from rxvigil.sccs_core.propensity.cohort import Cohort
from rxvigil.sccs_core.propensity.selection import LEVELS, Associations, associate


def covariates_table(populations: Mapping[Key, Population], analyses: Mapping[Key, Analysis], k: int) -> Table:
    rows = pa.concat_tables(_candidates(key, populations[key], analysis, k) for key, analysis in analyses.items())
    return bross_table("covariates", rows)


def _candidates(key: Key, population: Population, analysis: Analysis, k: int) -> pa.Table:
    (code, level, threshold), ranking = analysis.candidates, analysis.ranking
    rank = np.full(len(code), len(code) + 1)
    rank[ranking.order] = np.arange(1, len(ranking.order) + 1)
    names, found, dropped = population.codes.take(code), ranking.associations, np.isnan(ranking.score)
    rows = block(
        key._asdict(),
        dimension=names["dimension"],
        code=names["code"],
        level=[LEVELS[each] for each in level],
        label=names["label"],
        min_count=threshold,
        score=ranking.score,
        rank=pa.array(rank, mask=dropped),
        selected=~dropped & (rank <= k),
        **_inputs(found, population.cohort) | {"outcome_rr": ranking.outcome_ratio},
        likely_instrument=found.likely_instruments(),
        treatment_proxy=found.treatment_proxies(),
    )
    return rows.take(np.argsort(rank, kind="stable"))


def trace_table(populations: Mapping[Key, Population]) -> Table:
    """A trace is the same in every scenario."""
    blocks = []
    for (database, period), population in {key[:2]: each for key, each in populations.items()}.items():
        cohort, traces = population.cohort, population.traces
        found = associate(population.traced.astype(bool).tocsc(), cohort.treated, cohort.event)
        names = {name: traces[name] for name in ("traced", "dimension", "grouping", "code", "label")}
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = {
                "prevalence": found.patients[0] / len(cohort.treated),
                "treatment_ratio": np.divide(*found.prevalences()),
            }
        blocks.append(block({"database": database, "period": period}, **names, **_inputs(found, cohort), **ratios))
    return bross_table("trace", pa.concat_tables(blocks))


def _inputs(found: Associations, cohort: Cohort) -> dict[str, Any]:
    treatment, comparator = found.prevalences()
    return {
        "patients": found.patients[0],
        "treatment_patients": found.treated[0],
        "comparator_patients": found.comparators[0],
        "events": found.events[0],
        "treatment_prevalence": treatment,
        "comparator_prevalence": comparator,
        "outcome_rr": found.outcome_ratio(),
        **bross_guards(found, cohort),
    }
