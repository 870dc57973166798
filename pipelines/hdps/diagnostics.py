"""Whether each adjusted estimate can be trusted: balance, equipoise, power and systematic error."""

from collections.abc import Iterator, Mapping, Sequence
from math import exp, isnan, nan

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.hdps.analysis import CRUDE, Analysis
from rxvigil.pipelines.hdps.cohorts import Key, Population
from rxvigil.pipelines.hdps.estimates import IDENTITY, Row, identity
from rxvigil.pipelines.hdps.rows import NO_COUNT, least, least_cell
from rxvigil.pipelines.results.table import Table
from rxvigil.sccs_core.arrays import Z95
from rxvigil.sccs_core.propensity.balance import in_equipoise

THRESHOLDS = {"balance": 0.1, "equipoise": 0.2, "power": 10.0, "systematic_error": 0.25}
"""Equipoise passes from its threshold up, and the others up to theirs."""
MIN_CONTROLS = 5
Z_POWER = 0.8416212335729143
"""The normal quantile of 80% power."""


def diagnostics_table(
    populations: Mapping[Key, Population],
    analyses: Mapping[Key, Analysis],
    estimates: Sequence[Row],
    nulls: Sequence[Row],
) -> Table:
    errors = {identity(null): null["systematic_error"] for null in nulls if null["controls"] >= MIN_CONTROLS}
    rows = []
    for estimate in estimates:
        if estimate["adjustment"] == "crude":
            continue
        key = Key(*identity(estimate)[:3])
        figures = dict.fromkeys(THRESHOLDS, (nan, NO_COUNT))
        if key in analyses:
            figures |= dict(_of_the_cohort(populations[key], analyses[key], estimate))
        power = np.inf if estimate["status"] == "infinite" else exp(min((Z95 + Z_POWER) * estimate["log_se"], 700))
        figures["power"] = power, estimate["_crude"]
        figures["systematic_error"] = errors.get(identity(estimate), nan), NO_COUNT
        for name, (figure, guard) in figures.items():
            row = {column: estimate[column] for column in IDENTITY} | {"diagnostic": name, "figure": figure}
            rows.append(row | {"threshold": THRESHOLDS[name], "verdict": _verdict(name, figure), "_least": guard})
    return Table("diagnostics", pa.Table.from_pylist(rows), derived={"figure": ["_least"]})


def _of_the_cohort(
    population: Population, analysis: Analysis, estimate: Row
) -> Iterator[tuple[str, tuple[float, int]]]:
    """Figures, each with the least count that it could give back."""
    treated, comparison = (
        population.cohort.treated,
        analysis.comparisons.get((estimate["strategy"], estimate["adjustment"])),
    )
    if comparison is None:
        return
    within = in_equipoise(analysis.scores[estimate["strategy"]].values, treated)
    yield "equipoise", (float(within.mean()), int(least(least_cell(within), least_cell(treated))))
    if analysis.described:
        gaps = np.abs(comparison.moments.standardised_difference(analysis.comparisons[CRUDE].moments))
        yield "balance", (float(gaps.max().round(2)), least_cell(treated))


def _verdict(name: str, figure: float) -> str:
    if isnan(figure):
        return "not_assessed"
    return "pass" if (figure >= THRESHOLDS[name] if name == "equipoise" else figure <= THRESHOLDS[name]) else "fail"
