"""The risk ratio and risk difference of a sample, from sums that can be pooled over databases."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, inf, nan, sqrt

import numpy as np

from rxvigil.sccs_core.arrays import Z95, Flags, Floats, Ints
from rxvigil.sccs_core.evidence.scalar_search import crossing
from rxvigil.sccs_core.propensity.adjustment import Sample

SIGN = np.array([-1, 1])
"""Arms are numbered 0 for the comparator and 1 for the treatment."""


@dataclass(frozen=True)
class Tally:
    sums: Floats
    """By stratum and arm: the weight of the patients, and of the events."""
    products: Floats
    """By stratum: the 4 by 4 products of those four sums within a cluster, added over the clusters."""
    robust: bool

    def variance(self, strata: Flags, slope: Floats, risks: Floats) -> float:
        """The sandwich variance of the sum, over these strata and both arms, of slope × (events − risk × patients)."""
        gradient = np.stack([-slope * risks, slope], axis=2).reshape(-1, 4)
        return max(float(np.einsum("si,sij,sj->", gradient, self.products[strata], gradient)), 0)


@dataclass(frozen=True)
class Effect:
    status: str
    rr: float = nan
    lower: float = nan
    upper: float = nan
    log_se: float = nan
    risk_difference: float = nan
    rd_lower: float = nan
    rd_upper: float = nan


def tally(sample: Sample, treated: Flags, event: Floats | Flags) -> Tally:
    """`treated` and `event` are those of the sample's rows."""
    clusters, strata = sample.cluster.max(initial=-1) + 1, sample.stratum.max(initial=0) + 1
    cell = 2 * sample.cluster + treated
    parts = [np.bincount(cell, weight, 2 * clusters) for weight in (sample.weight, sample.weight * event)]
    totals = np.stack(parts, axis=1).reshape(-1, 4).astype(float, copy=False)
    stratum = np.zeros(clusters, int)
    stratum[sample.cluster] = sample.stratum
    blocks = [totals[stratum == each] for each in range(strata)]
    sums = np.array([block.sum(axis=0) for block in blocks]).reshape(-1, 2, 2)
    return Tally(sums, np.array([block.T @ block for block in blocks]), sample.robust)


def pool(tallies: Sequence[Tally]) -> Tally:
    """Each database keeps its own strata."""
    return Tally(
        np.concatenate([each.sums for each in tallies]),
        np.concatenate([each.products for each in tallies]),
        any(each.robust for each in tallies),
    )


def estimate(counted: Tally) -> Effect:
    """The log-binomial ratio that is common to the strata, and their Mantel–Haenszel difference."""
    patients, events = counted.sums[..., 0], counted.sums[..., 1]
    shared = np.asarray(patients.all(axis=1))
    informative = shared & (events.sum(axis=1) > 1e-9)
    if not shared.any():
        return Effect("no_overlap")
    if not informative.any():
        return Effect("no_events")
    return Effect(*_ratio(counted, informative), *_difference(counted, shared))


def _difference(counted: Tally, strata: Flags) -> tuple[float, float, float]:
    patients, events = counted.sums[strata].transpose(2, 0, 1)
    weight = patients.prod(axis=1) / patients.sum(axis=1)
    slope = SIGN * (weight / weight.sum())[:, None] / patients
    difference = float((slope * events).sum())
    variance = counted.variance(strata, slope, events / patients)
    margin = Z95 * sqrt(variance) if variance > 1e-24 else nan  # risks of 0 and 1 have no Wald interval
    return difference, difference - margin, difference + margin


def _ratio(counted: Tally, strata: Flags) -> tuple[str, float, float, float, float]:
    patients, events = counted.sums[strata].transpose(2, 0, 1)
    comparator_events, treated_events = events.sum(axis=0)
    if min(comparator_events, treated_events) < 1e-9:
        effective = patients**2 / counted.products[strata][:, [0, 2], [0, 2]]
        model = _LogBinomial(effective, events / patients)
        if treated_events < comparator_events:
            return "infinite", 0, 0, exp(model.solve(-Z95)), nan
        return "infinite", inf, exp(model.solve(Z95)), inf, nan
    model = _LogBinomial(patients, events / patients)
    log_rr = model.solve(0)
    risks, information = model.fitted(log_rr)
    variance = 1 / information.sum()
    if counted.robust:
        variance = counted.variance(strata, SIGN * variance * information[:, None] / (patients * risks), risks)
    if variance < 1e-10:  # a stratum in which everyone has the event pins the ratio, with no Wald interval
        return "boundary", exp(log_rr), nan, nan, nan
    error = sqrt(variance)
    return "ok", exp(log_rr), exp(log_rr - Z95 * error), exp(log_rr + Z95 * error), error


@dataclass(frozen=True)
class _LogBinomial:
    """Given the ratio, each stratum's most likely risks solve a quadratic, and never pass 1."""

    patients: Floats
    observed: Floats

    def fitted(self, log_rr: float) -> tuple[Floats, Floats]:
        """The risks by stratum and arm, and each stratum's information on the log ratio."""
        ratio, events = exp(log_rr), self.patients * self.observed
        linear = ratio * (self.patients[:, 1] + events[:, 0]) + self.patients[:, 0] + events[:, 1]
        total = events.sum(axis=1)
        root = np.sqrt(np.maximum(linear**2 - 4 * ratio * self.patients.sum(axis=1) * total, 0))
        risks = np.minimum(np.outer(2 * total / (linear + root), [1, ratio]), 1)
        return risks, 1 / np.maximum(((1 - risks) / (self.patients * risks)).sum(axis=1), 1e-30)

    def z(self, log_rr: float) -> float:
        """The score statistic, which is zero at the most likely ratio."""
        risks, information = self.fitted(log_rr)
        return float(information @ (self.observed / risks @ SIGN) / sqrt(information.sum()))

    def solve(self, z: float) -> float:
        """The log ratio at which the score statistic is `z`."""
        return float(crossing(lambda log_rr: np.array(z - self.z(float(log_rr))), np.array(-30.0), np.array(31.0)))


def kaplan_meier_tally(sample: Sample, treated: Flags, event: Flags, days: Ints) -> Tally:
    """As `tally`, with each stratum's and arm's risk by Kaplan–Meier. `days` runs to the event or to leaving.

    Each patient's event is replaced by the risk plus their influence on it, which is the event if nobody leaves.
    """
    influence = np.zeros(len(days))
    group = 2 * sample.stratum + treated
    for each in np.flatnonzero(np.bincount(group)):
        members = np.flatnonzero(group == each)
        influence[members] = _pseudo_events(sample.weight[members], event[members], days[members])
    counted = tally(sample, treated, influence)
    return Tally(counted.sums, counted.products, robust=True)


def _pseudo_events(weight: Floats, event: Flags, days: Ints) -> Floats:
    events = np.bincount(days, weight * event)
    at_risk = np.bincount(days, weight)[::-1].cumsum()[::-1]
    survival = np.prod(1 - events / at_risk)
    if survival < 1e-12:
        return np.ones(len(days))
    spared = at_risk - events
    influence = event / spared[days] - np.cumsum(events / at_risk / spared)[days]
    return np.asarray(1 - survival + survival * weight.sum() * influence)
