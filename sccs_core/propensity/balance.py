"""How alike the arms are: in their covariates, and in their scores."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from rxvigil.sccs_core.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Moments:
    """Weighted summaries of every covariate, with a row for the treated and one for the comparators."""

    patients: Ints
    """Those with any weight, as a single column."""
    holders: Ints
    """Those of them in whom the covariate is not zero."""
    mean: Floats
    variance: Floats

    def standardised_difference(self, unadjusted: "Moments") -> Floats:
        """In units of the spread before adjustment, so that only the means can change it."""
        gap = self.mean[0] - self.mean[1]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(np.abs(gap) < 1e-12, 0, gap / np.sqrt(unadjusted.variance.mean(axis=0)))


def moments(covariates: csr_array, treated: Flags, weights: Floats) -> Moments:
    by_arm = np.stack([weights * treated, weights * ~treated])
    present = by_arm > 0
    with np.errstate(invalid="ignore"):
        mean, square = (by_arm @ x / by_arm.sum(axis=1, keepdims=True) for x in (covariates, covariates.power(2)))
    holders = present.astype(np.int32) @ covariates.astype(bool)
    return Moments(present.sum(axis=1, keepdims=True), holders, mean, np.maximum(square - mean**2, 0))


def c_statistic(scores: Floats, treated: Flags) -> float:
    """The chance that a treated patient scores above a comparator, with a tie as a half."""
    rounded = scores.round(10)
    above, below = np.sort(rounded[treated]), np.sort(rounded[~treated])
    wins = np.searchsorted(below, above, side="left").sum() + np.searchsorted(below, above, side="right").sum()
    return float(wins / (2 * len(above) * len(below)))


def in_equipoise(scores: Floats, treated: Flags) -> Flags:
    """Patients whose preference score, the score as if the arms were of one size, is from 0.3 to 0.7."""
    share = treated.mean()
    leaning = scores * (1 - share)
    preference = leaning / (leaning + (1 - scores) * share)
    return np.asarray((preference >= 0.3) & (preference <= 0.7))


def overlap(scores: Floats, treated: Flags, bins: int) -> Ints:
    """Patients in equal bins of the score, with a row for the treated and one for the comparators."""
    place = np.minimum((scores.round(10) * bins).astype(int), bins - 1)
    return np.stack([np.bincount(place[arm], minlength=bins) for arm in (treated, ~treated)])


def effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0
