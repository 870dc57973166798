"""Whether each adjusted estimate can be trusted: balance, equipoise, power and systematic error."""

from collections.abc import Mapping, Sequence
from math import exp, inf, isnan, nan
from typing import cast

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.cdm.settings import POOLED
from rxvigil.pipelines.hdps.model.analysis import CRUDE, Analysis, Method
from rxvigil.pipelines.hdps.model.cohorts import Key, Population
from rxvigil.pipelines.hdps.tables.estimates import IDENTITY, identity
from rxvigil.pipelines.hdps.tables.masking import NO_COUNT, least_cell
from rxvigil.pipelines.hdps.tables.rows import Row
from rxvigil.pipelines.results.table import Table
from rxvigil.sccs_core.arrays import Z95, Flags
from rxvigil.sccs_core.propensity.balance import in_equipoise
from rxvigil.sccs_core.propensity.cohort import Strategy

THRESHOLDS = {"balance": 0.1, "equipoise": 0.2, "power": 10.0, "systematic_error": 0.25}
"""Equipoise passes from its threshold up, and the others up to theirs."""
MIN_CONTROLS = 5
Z_POWER = 0.8416212335729143
"""The normal quantile of 80% power."""

Figure = tuple[float, int]
"""A diagnostic's figure, and the least count that it could give back."""


def diagnostics_table(
    populations: Mapping[Key, Population],
    analyses: Mapping[Key, Analysis],
    estimates: Sequence[Row],
    nulls: Sequence[Row],
) -> Table:
    """A pooled estimate has the balance and equipoise of its worst database."""
    errors = {identity(null): null["systematic_error"] for null in nulls if null["controls"] >= MIN_CONTROLS}
    rows, unknown = [], (nan, NO_COUNT)
    for estimate in (each for each in estimates if each["adjustment"] != "crude"):
        method = estimate["strategy"], estimate["adjustment"]
        members = [
            (populations[key].cohort.treated, analysis)
            for key, analysis in analyses.items()
            if estimate["database"] in (key.database, POOLED)
            and key[1:] == (estimate["period"], estimate["scenario"])
            and method in analysis.comparisons
        ]
        figures = {
            "balance": max((_balance(*member, method) for member in members), default=unknown),
            "equipoise": min((_equipoise(*member, method) for member in members), default=unknown),
            "power": (_detectable_ratio(estimate), estimate["_events"]),
            "systematic_error": (errors.get(identity(estimate), nan), NO_COUNT),
        }
        for name, (figure, guard) in figures.items():
            row = {column: estimate[column] for column in IDENTITY} | {"diagnostic": name, "figure": figure}
            rows.append(row | {"threshold": THRESHOLDS[name], "verdict": _verdict(name, figure), "_least": guard})
    return Table("diagnostics", pa.Table.from_pylist(rows), derived={"figure": ["_least"]})


def _balance(treated: Flags, analysis: Analysis, method: Method) -> Figure:
    """Rounded, since the covariate that it comes from may have a small count."""
    gaps = analysis.comparisons[method].moments.standardised_difference(analysis.comparisons[CRUDE].moments)
    return float(np.abs(gaps).max().round(2)) if len(gaps) else nan, least_cell(treated)


def _equipoise(treated: Flags, analysis: Analysis, method: Method) -> Figure:
    within = in_equipoise(analysis.scores[cast(Strategy, method[0])].values, treated)
    return float(within.mean()), min(least_cell(within), least_cell(treated))


def _detectable_ratio(estimate: Row) -> float:
    return inf if estimate["status"] == "infinite" else exp(min((Z95 + Z_POWER) * estimate["log_se"], 700))


def _verdict(name: str, figure: float) -> str:
    if isnan(figure):
        return "not_assessed"
    return "pass" if (figure >= THRESHOLDS[name] if name == "equipoise" else figure <= THRESHOLDS[name]) else "fail"
