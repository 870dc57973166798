"""Fits one analysis, and keeps what the tables need of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.sccs.model.analysis import WIDE, Analysis, Model, Outcome, model_of, prior_of
from rxvigil.pipelines.sccs.model.columns import Source
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.pipelines.sccs.tables.contrasts import MISSING, Contrast, contrast_columns
from rxvigil.pipelines.sccs.tables.rows import TermNames, block, keys, part, ratios, statuses
from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series.estimates import NOT_IDENTIFIABLE, Estimates, Fit, fit


@dataclass(frozen=True)
class FittedOutcome:
    terms: Ints
    estimates: Estimates
    contrasts: Estimates
    exposed_cases: Ints
    exposed_events: Ints


@dataclass(frozen=True)
class Fitted:
    beta: Floats
    outcomes: dict[str, FittedOutcome]
    tables: dict[str, list[pa.Table]]
    """Blocks of the tables that need nothing from any other fit."""


def fit_analysis(
    study: SccsStudy,
    source: Source,
    variances: Mapping[str, Mapping[str, float]],
    contrasts: list[Contrast],
    analysis: Analysis,
) -> Fitted:
    model, catalogue = model_of(source, analysis), source.extract.catalogue
    prior = prior_of(study, analysis, model.tree, variances.get(str(analysis), {}))
    exposures = np.flatnonzero((model.term >= 0) & (model.term < len(catalogue.exposures)))
    fitted = fit(model.likelihood, prior, exposures, tuned=study.prior.variance is None)
    outcomes = {}
    tables: dict[str, list[pa.Table]] = {"pathology": [], "time_effects": [], "likelihood_profiles": []}
    pairs = contrast_columns(model, contrasts)
    for name, outcome, own in zip(analysis.outcomes, model.outcomes, model.likelihood.slices, strict=True):
        terms, timeline = slice(len(outcome.terms)), outcome.series.timeline
        outcomes[name] = FittedOutcome(
            outcome.terms,
            part(part(fitted.estimates, own), terms),
            _contrasts(fitted, next(pairs)),
            timeline.exposed_cases[terms],
            timeline.exposed_events[terms],
        )
        if analysis.model != WIDE:
            where = keys(analysis, name)
            tables["time_effects"] += _time_effects(fitted, outcome, own, where)
            tables["likelihood_profiles"] += [
                _profile(fitted, column, where | {"term": catalogue.exposures[model.term[column]]})
                for column in exposures[(exposures >= own.start) & (exposures < own.stop)]
                if fitted.estimates.status[column] < NOT_IDENTIFIABLE
            ]
    if analysis.model == "hierarchical":
        tables["pathology"].append(_pathology(fitted, model, analysis, TermNames(catalogue)))
    return Fitted(fitted.beta, outcomes, tables)


def _contrasts(fitted: Fit, pairs: Ints) -> Estimates:
    present = pairs[:, 0] != MISSING
    columns = np.unique(pairs[present])
    found = fitted.combinations(columns, (pairs[:, :1] == columns).astype(float) - (pairs[:, 1:] == columns))
    numbers = (np.where(present, values, np.nan) for values in found[:-1])
    return Estimates(*numbers, status=np.where(present, found.status, NOT_IDENTIFIABLE))  # type: ignore[misc]


def _time_effects(fitted: Fit, outcome: Outcome, own: slice, where: Mapping[str, str]) -> list[pa.Table]:
    columns = np.arange(own.start + len(outcome.terms), own.stop)
    blocks = []
    for curve in outcome.curves:
        against_reference = fitted.combinations(columns, curve.basis - curve.basis[curve.reference])
        described = {"source": curve.database, "effect": curve.effect, "at": curve.at, "label": curve.labels}
        blocks.append(block(len(curve.at), **where, **described, **ratios(against_reference)))
    return blocks


def _profile(fitted: Fit, column: int, where: Mapping[str, str]) -> pa.Table:
    log_rr, height, slope = fitted.profiler.curve(
        column, fitted.estimates.lower[column], fitted.estimates.upper[column]
    )
    return block(len(log_rr), **where, log_rr=log_rr, log_likelihood=height, slope=slope)


def _pathology(fitted: Fit, model: Model, analysis: Analysis, names: TermNames) -> pa.Table:
    terms, first = np.unique(model.term, return_index=True)
    nodes = model.tree.node[first[terms >= 0]]
    effects = part(fitted.shared_effects(), nodes)
    return block(
        len(nodes),
        database=analysis.database,
        group=analysis.name,
        **names(terms[terms >= 0]),
        log_rr=effects.value,
        **ratios(effects),
        status=statuses(effects),
        outcomes=model.tree.outcomes[nodes],
    )
