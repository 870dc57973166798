"""The work on one cohort, as tasks: its own outcome, each negative control, and the estimate as k grows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import csr_array, hstack

from rxvigil.pipelines.hdps.extract.extracted import array
from rxvigil.pipelines.hdps.model.cohorts import Key, Population, rules_of
from rxvigil.pipelines.hdps.model.variables import Covariate
from rxvigil.pipelines.hdps.study import HdpsStudy
from rxvigil.sccs_core.arrays import Flags, Ints
from rxvigil.sccs_core.propensity.adjustment import Sample, adjust
from rxvigil.sccs_core.propensity.balance import Moments, effective_size, moments
from rxvigil.sccs_core.propensity.cohort import BLOCKS, Cohort, Strategy
from rxvigil.sccs_core.propensity.effect import Tally, kaplan_meier_tally, tally
from rxvigil.sccs_core.propensity.score import Score, fit_score
from rxvigil.sccs_core.propensity.selection import LEVELS, Candidates, Ranking, find_candidates

Method = tuple[str, str]
"""A strategy and an adjustment."""
CRUDE = ("none", "crude")
PATH = (0, 5, 10, 25, 50, 100, 200, 500, 1000, 2000)

Tallies = dict[Method, Tally | None]
"""None where the score did not converge."""


@dataclass(frozen=True)
class Comparison:
    """The two arms under one method."""

    moments: Moments
    largest_weight: float
    effective_size: float


@dataclass(frozen=True)
class Analysis:
    candidates: tuple[Ints, Ints, Ints]
    """Each one's code, level and threshold."""
    ranking: Ranking
    described: list[Covariate]
    """The columns of each comparison's moments."""
    scores: dict[Strategy, Score]
    modelled: dict[Strategy, list[Covariate]]
    tallies: Tallies = field(default_factory=dict)
    kaplan_meier: Tallies = field(default_factory=dict)
    comparisons: dict[Method, Comparison] = field(default_factory=dict)

    def named(self, strategy: Strategy, columns: Flags) -> list[str]:
        return [str(self.modelled[strategy][column]) for column in np.flatnonzero(columns)]


def methods_of(study: HdpsStudy) -> list[Method]:
    return [CRUDE, *((strategy, adjustment) for strategy in study.strategies for adjustment in study.adjustments)]


def analyse(study: HdpsStudy, populations: Mapping[Key, Population], key: Key) -> Analysis:
    population, rules = populations[key], rules_of(study)
    cohort, days = population.cohort, array(population.patients["days"])
    candidates = find_candidates(cohort.counts, cohort.dimension, rules)
    ranking, selected = cohort.select(candidates, rules)
    scores = {each: fit_score(cohort.covariates(each, selected, rules), cohort.treated) for each in study.strategies}

    demographics, predefined = population.demographics, population.predefined
    empirical = _intensity(study, cohort) + _selected(population, candidates, ranking.order[: rules.k])
    blocks = [demographics.values, predefined.values, *cohort.empirical(selected, rules)]
    values = hstack(blocks, format="csr", dtype=float)
    names = {"demographics": demographics.modelled().covariates, "predefined": predefined.modelled().covariates}
    names["empirical"] = empirical
    analysis = Analysis(
        (candidates.code, candidates.level, candidates.threshold),
        ranking,
        demographics.covariates + predefined.covariates + empirical,
        scores,
        {each: [name for block in BLOCKS[each] for name in names[block]] for each in study.strategies},
    )
    for method, sample in _samples(study, cohort, scores).items():
        analysis.tallies[method] = analysis.kaplan_meier[method] = _tally(cohort, sample)
        if sample:
            rows, weights = sample.rows, sample.weight
            analysis.kaplan_meier[method] = kaplan_meier_tally(
                sample, cohort.treated[rows], cohort.event[rows], days[rows]
            )
            spread = moments(values, cohort.treated, sample.standardised(cohort.treated))
            analysis.comparisons[method] = Comparison(spread, float(weights.max(initial=0)), effective_size(weights))
    return analysis


def analyse_control(study: HdpsStudy, populations: Mapping[Key, Population], task: tuple[Key, str]) -> Tallies:
    population = populations[task[0]]
    return compare(study, replace(population.cohort, event=population.controls[task[1]]))


def compare(study: HdpsStudy, cohort: Cohort) -> Tallies:
    """Selection, score and adjustment, with nothing described."""
    rules, selected = rules_of(study), _select(study, cohort)
    scores = {each: fit_score(cohort.covariates(each, selected, rules), cohort.treated) for each in study.strategies}
    return {method: _tally(cohort, sample) for method, sample in _samples(study, cohort, scores).items()}


def trace_path(study: HdpsStudy, populations: Mapping[Key, Population], key: Key) -> dict[int, Tallies]:
    """The leading strategy with fewer than `k` selected covariates, each fit starting from the last."""
    cohort, rules, strategy = populations[key].cohort, rules_of(study), study.leading_strategy
    selected, score, path = _select(study, cohort), None, {}
    for k in (k for k in PATH if k < rules.k):
        score = fit_score(cohort.covariates(strategy, selected[:, :k], rules), cohort.treated, score)
        path[k] = {
            method: _tally(cohort, sample) for method, sample in _samples(study, cohort, {strategy: score}).items()
        }
    return path


def _select(study: HdpsStudy, cohort: Cohort) -> csr_array:
    rules = rules_of(study)
    return cohort.select(find_candidates(cohort.counts, cohort.dimension, rules), rules)[1]


def _samples(study: HdpsStudy, cohort: Cohort, scores: Mapping[Strategy, Score]) -> dict[Method, Sample | None]:
    samples: dict[Method, Sample | None] = {CRUDE: Sample.of(np.arange(len(cohort.treated)))}
    for strategy, score in scores.items():
        for adjustment in study.adjustments:
            sample = adjust(adjustment, score.values, cohort.treated, cohort.tiebreak, study.trim)
            samples[strategy, adjustment] = sample if score.converged else None
    return samples


def _tally(cohort: Cohort, sample: Sample | None) -> Tally | None:
    return tally(sample, cohort.treated[sample.rows], cohort.event[sample.rows]) if sample else None


def _selected(population: Population, candidates: Candidates, chosen: Ints) -> list[Covariate]:
    codes = population.codes.take(candidates.code[chosen]).to_pylist()
    return [
        Covariate(code["dimension"], code["code"], LEVELS[level], code["label"])
        for code, level in zip(codes, candidates.level[chosen], strict=True)
    ]


def _intensity(study: HdpsStudy, cohort: Cohort) -> list[Covariate]:
    return [
        Covariate("intensity", f"{dimension} {unit}", f"quartile {quartile}")
        for dimension in (study.dimension_names[: cohort.dimensions] if study.selection.intensity else ())
        for unit in ("records", "codes")
        for quartile in (2, 3, 4)
    ]
