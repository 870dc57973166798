"""A cohort as arrays, and the covariates that each strategy takes from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, hstack

from rxvigil.sccs_core.arrays import Flags, Ints
from rxvigil.sccs_core.propensity.selection import Candidates, Ranking, Rules, rank_candidates, service_intensity

Strategy = Literal["expert", "semi_automated", "automated"]
BLOCKS: dict[Strategy, tuple[str, ...]] = {
    "expert": ("demographics", "predefined"),
    "semi_automated": ("demographics", "predefined", "empirical"),
    "automated": ("demographics", "empirical"),
}
"""The covariates of each strategy, in the order of the score's columns."""


@dataclass(frozen=True)
class Cohort:
    """Every array has a row for each patient, but `dimension`, which numbers the dimension of each code."""

    treated: Flags
    event: Flags
    tiebreak: Ints
    demographics: csr_array
    predefined: csr_array
    counts: csr_array
    dimension: Ints

    @property
    def has_both_arms(self) -> bool:
        return bool(self.treated.any() and not self.treated.all())

    @property
    def dimensions(self) -> int:
        return int(self.dimension.max(initial=-1)) + 1

    @cached_property
    def intensity(self) -> csr_array:
        return service_intensity(self.counts, self.dimension, self.dimensions)

    def take(self, rows: Ints) -> "Cohort":
        by_patient = ("treated", "event", "tiebreak", "demographics", "predefined", "counts")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_patient})

    def select(self, candidates: Candidates, rules: Rules) -> tuple[Ranking, csr_array]:
        """The ranking for this cohort's outcome, and the indicators of its top `k`, best first."""
        ranking = rank_candidates(candidates, self.treated, self.event, rules)
        return ranking, candidates.indicators[:, ranking.order[: rules.k]].tocsr()

    def empirical(self, selected: csr_array, rules: Rules) -> list[csr_array]:
        return [self.intensity, selected] if rules.intensity else [selected]

    def covariates(self, strategy: Strategy, selected: csr_array, rules: Rules) -> csr_array:
        blocks = {"demographics": [self.demographics], "predefined": [self.predefined]}
        blocks["empirical"] = self.empirical(selected, rules)
        return hstack([part for name in BLOCKS[strategy] for part in blocks[name]], format="csr", dtype=float)


def seeded_hash(keys: Ints, seed: int) -> Ints:
    """Scrambles 64-bit keys, one to one, in a way that depends on the seed alone."""
    mask, *multipliers = np.random.SeedSequence(seed).generate_state(3, np.uint64)
    mixed: Ints = keys.astype(np.uint64) ^ mask
    for multiplier in multipliers:
        mixed *= multiplier | np.uint64(1)
        mixed ^= mixed >> np.uint64(32)
    return mixed
