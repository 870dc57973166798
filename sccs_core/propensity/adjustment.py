"""What each adjustment makes of the scores: strata, pairs or weights."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rxvigil.sccs_core.arrays import Flags, Floats, Ints

Adjustment = Literal["deciles", "matching", "weighting"]


@dataclass(frozen=True)
class Sample:
    """The patients who are compared, by row, and how."""

    rows: Ints
    weight: Floats
    stratum: Ints
    cluster: Ints
    robust: bool
    """Whether the ratio needs a sandwich variance, since the patients are no independent binomial draws."""

    @classmethod
    def of(cls, rows: Ints, stratum: Ints | None = None) -> "Sample":
        stratum = np.zeros_like(rows) if stratum is None else stratum
        return cls(rows, np.ones(len(rows)), stratum, np.arange(len(rows)), robust=False)

    def standardised(self, treated: Flags) -> Floats:
        """A weight for everyone in the cohort that gives both arms the same spread over the strata."""
        arm = treated[self.rows].astype(int)
        sizes = np.zeros((self.stratum.max(initial=0) + 1, 2))
        np.add.at(sizes, (self.stratum, arm), self.weight)
        shared = sizes.sum(axis=1) * sizes.all(axis=1)
        weights = np.zeros(len(treated))
        weights[self.rows] = self.weight * shared[self.stratum] / sizes[self.stratum, arm]
        return weights


def adjust(adjustment: Adjustment, scores: Floats, treated: Flags, tiebreak: Ints, trim: float | None) -> Sample:
    rounded = scores.round(10)
    rows = np.arange(len(scores)) if trim is None else _overlapping(rounded, treated, trim)
    if not len(rows) or np.array_equal(scores, treated):  # wholly separated arms have nobody to compare
        return Sample.of(rows[:0])
    if adjustment == "deciles":
        cuts = np.sort(rounded[rows])[(len(rows) - 1) * np.arange(1, 10) // 10]
        return Sample.of(rows, np.searchsorted(cuts, rounded[rows]))
    if adjustment == "matching":
        rows = rows[match(rounded[rows], treated[rows], tiebreak[rows])].ravel()
        return Sample(rows, np.ones(len(rows)), np.zeros_like(rows), np.arange(len(rows)) // 2, robust=True)
    weight = _inverse_probability(scores[rows], treated[rows])
    return Sample(rows, weight, np.zeros_like(rows), np.arange(len(rows)), robust=True)


def match(scores: Floats, treated: Flags, tiebreak: Ints) -> Ints:
    """Greedy 1:1 matching from 8 digits to 1: a row of (treated, comparator) for each pair."""
    order = np.lexsort((tiebreak, scores))
    seeking, free = order[treated[order]], order[~treated[order]]
    pairs = []
    for digits in range(8, 0, -1):
        wanted, offered = scores[seeking].round(digits), scores[free].round(digits)
        # Both lists rise, so the nth treated patient at a value takes the nth comparator at it.
        partner = np.searchsorted(offered, wanted) + np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
        found = partner < np.searchsorted(offered, wanted, side="right")
        pairs.append(np.column_stack([seeking[found], free[partner[found]]]))
        seeking, free = seeking[~found], np.delete(free, partner[found])
    return np.concatenate(pairs)


def _overlapping(scores: Floats, treated: Flags, trim: float) -> Ints:
    low, high = np.quantile(scores[treated], trim), np.quantile(scores[~treated], 1 - trim)
    return np.flatnonzero((scores >= low) & (scores <= high))


def _inverse_probability(scores: Floats, treated: Flags) -> Floats:
    """With a mean of 1 in each arm."""
    weight = 1 / np.maximum(np.where(treated, scores, 1 - scores), np.finfo(float).eps)
    arm = treated.astype(int)
    return np.asarray(weight * np.bincount(arm)[arm] / np.bincount(arm, weight)[arm])
