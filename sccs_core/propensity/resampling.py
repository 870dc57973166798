"""Smaller, rarer or less exposed versions of a cohort."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rxvigil.sccs_core.arrays import Flags, Floats, Ints
from rxvigil.sccs_core.propensity.cohort import Cohort

Scheme = Literal["size", "incidence", "exposure"]


def resample(cohort: Cohort, scheme: Scheme, share: float, rng: np.random.Generator) -> Cohort:
    """Keep a share of the patients, of the cases (the rest become non-cases) or of the treated (the rest are replaced
    by comparators, drawn with replacement)."""

    def some(group: Flags) -> Ints:
        return np.sort(rng.choice(np.flatnonzero(group), round(share * int(group.sum())), replace=False))

    if scheme == "size":
        return cohort.take(some(np.ones_like(cohort.treated)))
    if scheme == "incidence":
        event = np.zeros_like(cohort.event)
        event[some(cohort.event)] = True
        return replace(cohort, event=event)
    kept, comparators = some(cohort.treated), np.flatnonzero(~cohort.treated)
    drawn = rng.choice(comparators, int(cohort.treated.sum()) - len(kept))
    return cohort.take(np.sort(np.concatenate([kept, comparators, drawn])))


@dataclass(frozen=True)
class Summary:
    estimated: int
    ratios: tuple[float, ...]
    """The geometric mean, and the 2.5th and 97.5th percentiles."""
    distance: float
    """Of the geometric mean from the reference, on the log scale."""


def summarise(log_ratios: Floats, reference: float) -> Summary:
    """Of the replicates that are not NaN, against a reference log ratio."""
    found = log_ratios[~np.isnan(log_ratios)]
    figures = [found.mean(), *np.quantile(found, [0.025, 0.975])] if len(found) else [np.nan] * 3
    return Summary(len(found), tuple(np.exp(figures).tolist()), abs(float(figures[0]) - reference))
