"""The tables that say how alike the arms are: Table 1, balance, the scores and their overlap, and who was compared."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.hdps.model.analysis import CRUDE, Analysis, Method
from rxvigil.pipelines.hdps.model.cohorts import Key, Population
from rxvigil.pipelines.hdps.model.variables import INVESTIGATORS
from rxvigil.pipelines.hdps.tables.masking import balance_guards, blanked_by, least, least_cell
from rxvigil.pipelines.hdps.tables.rows import block
from rxvigil.pipelines.results.table import Table
from rxvigil.sccs_core.propensity.balance import c_statistic, overlap

BINS = 20
ARMS = ("treatment", "comparator")
ARM_COUNTS = [f"{arm}_patients" for arm in ARMS]


def _keys(key: Key, method: Method) -> dict[str, str]:
    return {**key._asdict(), "strategy": method[0], "adjustment": method[1]}


def balance_tables(analyses: Mapping[Key, Analysis]) -> list[Table]:
    rows = pa.concat_tables(
        _balance(key, analysis, method) for key, analysis in analyses.items() for method in analysis.comparisons
    )
    summaries = [f"{arm}_{figure}" for figure in ("patients", "mean", "sd") for arm in ARMS]
    table1 = rows.filter(pc.is_in(rows["source"], pa.array(INVESTIGATORS)))
    table1 = table1.drop_columns(["label", "smd_before", "_before"]).rename_columns({"smd_after": "smd"})
    balance = rows.filter(pc.not_equal(rows["adjustment"], "crude")).drop_columns([*summaries, "continuous"])
    return [
        Table("table1", table1, ARM_COUNTS, blanked_by("_least", [*summaries, "smd"])),
        Table("balance", balance, derived={"smd_before": ["_before"], "smd_after": ["_least"]}),
    ]


def _balance(key: Key, analysis: Analysis, method: Method) -> pa.Table:
    before, after, covariates = (
        analysis.comparisons[CRUDE].moments,
        analysis.comparisons[method].moments,
        analysis.described,
    )
    continuous = np.array([each.continuous for each in covariates], bool)
    summaries = {
        "patients": np.where(continuous, after.patients, after.holders),
        "mean": after.mean,
        "sd": np.sqrt(after.variance),
    }
    return block(
        _keys(key, method),
        source=[each.source for each in covariates],
        covariate=[each.name for each in covariates],
        level=[each.level for each in covariates],
        label=[str(each) for each in covariates],
        continuous=continuous,
        **{f"{arm}_{name}": values[side] for name, values in summaries.items() for side, arm in enumerate(ARMS)},
        smd_before=before.standardised_difference(before),
        smd_after=after.standardised_difference(before),
        _before=balance_guards(analysis, CRUDE),
        _least=least(balance_guards(analysis, CRUDE), balance_guards(analysis, method)),
    )


def scores_table(populations: Mapping[Key, Population], analyses: Mapping[Key, Analysis]) -> Table:
    rows = [
        key._asdict()
        | {
            "strategy": strategy,
            "covariates": int((~score.aliased).sum()),
            "c_statistic": c_statistic(score.values, populations[key].cohort.treated),
            "converged": score.converged,
            "separated_patients": int(score.separated.sum()),
            "separating": "; ".join(analysis.named(strategy, score.separating)),
            "aliased": "; ".join(analysis.named(strategy, score.aliased)),
            "_arms": least_cell(populations[key].cohort.treated),
        }
        for key, analysis in analyses.items()
        for strategy, score in analysis.scores.items()
    ]
    derived = blanked_by("_arms", ["separated_patients", "c_statistic"])
    return Table("scores", pa.Table.from_pylist(rows), ["separated_patients"], derived)


def overlap_table(populations: Mapping[Key, Population], analyses: Mapping[Key, Analysis]) -> Table:
    def blocks() -> Iterator[pa.Table]:
        for key, analysis in analyses.items():
            treated, edges = populations[key].cohort.treated, np.arange(BINS + 1) / BINS
            for strategy, score in analysis.scores.items():
                counts = dict(zip(ARM_COUNTS, overlap(score.values, treated, BINS), strict=True))
                keys = {**key._asdict(), "strategy": strategy}
                yield block(keys, score_from=edges[:-1], score_to=edges[1:], **counts, _arms=least_cell(treated))

    rows = pa.concat_tables(blocks())
    splits = [
        [(first + int(place), name) for place in np.argsort(counts, kind="stable")]
        for name in ARM_COUNTS
        for first, counts in zip(range(0, len(rows), BINS), rows[name].to_numpy().reshape(-1, BINS), strict=True)
    ]
    return Table("overlap", rows, ARM_COUNTS, blanked_by("_arms", ARM_COUNTS), splits=splits)


def adjustments_table(analyses: Mapping[Key, Analysis]) -> Table:
    rows = []
    for key, analysis in analyses.items():
        everyone = analysis.comparisons[CRUDE].moments.patients.ravel()
        for method, comparison in list(analysis.comparisons.items())[1:]:
            compared = comparison.moments.patients.ravel()
            rows.append(
                _keys(key, method)
                | dict(zip(ARM_COUNTS, compared.tolist(), strict=True))
                | {"share_of_treated": compared[0] / everyone[0], "largest_weight": comparison.largest_weight}
                | {"effective_size": comparison.effective_size, "_least": int(least(*compared, *everyone))}
            )
    derived = blanked_by("_least", [*ARM_COUNTS, "share_of_treated", "effective_size"])
    return Table("adjustments", pa.Table.from_pylist(rows), ARM_COUNTS, derived)
