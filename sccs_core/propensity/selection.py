"""From counts of codes to ranked covariates: prevalence filter, recurrence levels and Bross's formula."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import csc_array, csr_array

from rxvigil.sccs_core.arrays import Flags, Floats, Ints

LEVELS = ("once", "sporadic", "frequent")


@dataclass(frozen=True)
class Rules:
    top_codes: int = 200
    min_patients: int = 100
    k: int = 500
    rank_by: Literal["bias", "exposure", "outcome"] = "bias"
    thesis: bool = False
    zero_cell_correction: bool = False
    intensity: bool = False


@dataclass(frozen=True)
class Candidates:
    """Indicators that a patient has a code at least `threshold` times, in order of code and level."""

    indicators: csc_array
    code: Ints
    level: Ints
    threshold: Ints


@dataclass(frozen=True)
class Associations:
    """How indicators relate to treatment and outcome. Each count has a row for those with it, then those without."""

    treated: Ints
    comparators: Ints
    events: Ints

    @property
    def patients(self) -> Ints:
        return self.treated + self.comparators

    def prevalences(self) -> tuple[Floats, Floats]:
        """In the treated, and in the comparators."""
        with np.errstate(invalid="ignore"):
            return self.treated[0] / self.treated.sum(axis=0), self.comparators[0] / self.comparators.sum(axis=0)

    def outcome_ratio(self, correction: float = 0) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            risks = (self.events + correction) / (self.patients + correction)
            return np.asarray(risks[0] / risks[1])

    def likely_instruments(self) -> Flags:
        """Three times as common in one arm, with a risk ratio for the outcome within a factor of 1.5 of none."""
        (p1, p0), ratio = self.prevalences(), self.outcome_ratio()
        return (np.maximum(p1, p0) >= 3 * np.minimum(p1, p0)) & (ratio < 1.5) & (ratio > 1 / 1.5)

    def treatment_proxies(self) -> Flags:
        """Correlated with the arm at more than 0.5."""
        p1, p0 = self.prevalences()
        arms = self.treated.sum(axis=0, dtype=float) * self.comparators.sum(axis=0)
        return np.asarray((p1 - p0) ** 2 * arms > 0.25 * self.patients.prod(axis=0, dtype=float))


@dataclass(frozen=True)
class Ranking:
    associations: Associations
    outcome_ratio: Floats
    score: Floats
    """NaN for a dropped candidate."""
    order: Ints
    """The candidates that were not dropped, best first."""


def find_candidates(counts: csr_array, dimension: Ints, rules: Rules) -> Candidates:
    """`counts` is patients by codes, the codes in the order that breaks ties; `dimension` numbers each code's."""
    codes = _prevalent_codes(counts, dimension, rules)
    kept = counts[:, codes].tocsc()
    thresholds, holders = _recurrence(kept)
    wanted = np.diff(holders, prepend=-1) != 0
    if rules.thesis:
        wanted &= holders >= rules.min_patients
    column, level = np.nonzero(wanted)
    indicators = kept[:, column]
    indicators.data = indicators.data >= np.repeat(thresholds[wanted], np.diff(indicators.indptr))
    indicators.eliminate_zeros()
    return Candidates(indicators, codes[column], level, thresholds[wanted])


def _prevalent_codes(counts: csr_array, dimension: Ints, rules: Rules) -> Ints:
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    codes = np.flatnonzero(holders >= max(rules.min_patients, 1))
    codes = codes[np.lexsort((-np.minimum(holders, counts.shape[0] - holders)[codes], dimension[codes]))]
    place = np.arange(len(codes)) - np.searchsorted(dimension[codes], dimension[codes])
    return np.sort(codes[place < rules.top_codes])


def _recurrence(counts: csc_array) -> tuple[Ints, Ints]:
    """For each code and level: the least count that qualifies, and how many patients reach it."""
    first, holders = counts.indptr[:-1, None], np.diff(counts.indptr)
    offset = np.arange(len(holders), dtype=np.int64) << 32
    ordered = np.sort(np.repeat(offset, holders) + counts.data)
    quarters = holders[:, None].astype(np.int64) * [2, 3]
    below, above = (ordered[first + place // 4] - offset[:, None] for place in (quarters - 1, quarters))
    thresholds = np.column_stack([np.ones_like(offset), (below + above + 1) // 2])
    return thresholds, counts.indptr[1:, None] - np.searchsorted(ordered, offset[:, None] + thresholds)


def associate(indicators: csc_array, treated: Flags, event: Flags) -> Associations:
    def split(group: Flags) -> Ints:
        having = group.astype(np.int32) @ indicators
        return np.stack([having, group.sum() - having])

    return Associations(split(treated), split(~treated), split(event))


def rank_candidates(candidates: Candidates, treated: Flags, event: Flags, rules: Rules) -> Ranking:
    found = associate(candidates.indicators, treated, event)
    ratio = found.outcome_ratio(0.1 if rules.zero_cell_correction else 0)
    p1, p0 = found.prevalences()
    if rules.thesis:
        p1, p0 = (arm.min(axis=0) / max(arm[:, :1].sum(), 1) for arm in (found.treated, found.comparators))
    usable = (found.treated > 0).all(axis=0) & (found.comparators > 0).all(axis=0)
    if rules.rank_by != "exposure" and not rules.zero_cell_correction:
        usable &= (found.events > 0).all(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        bias = (p1 * (ratio - 1) + 1) / (p0 * (ratio - 1) + 1)
        score = np.abs(np.log({"bias": bias, "exposure": p1 / p0, "outcome": ratio}[rules.rank_by]))
    score[~usable] = np.nan
    # Rounded, so that scores that differ only by floating-point error count as a tie.
    return Ranking(found, ratio, score, np.argsort(-score.round(13), kind="stable")[: usable.sum()])


def service_intensity(counts: csr_array, dimension: Ints, dimensions: int) -> csr_array:
    """Six indicators a dimension: being in the 2nd, 3rd and 4th quartile of records, then of distinct codes."""
    members = csr_array(dimension[:, None] == np.arange(dimensions), dtype=np.int32)
    use = np.stack([(table @ members).toarray() for table in (counts, counts.sign())], axis=2)
    quartile = sum(use > cut for cut in np.quantile(use, [0.25, 0.5, 0.75], axis=0))
    return csr_array(np.equal.outer(quartile, [1, 2, 3]).reshape(len(use), -1))
