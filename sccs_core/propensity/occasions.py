"""Counts of grouped codes. Two codes of one group on one day count once, so counts cannot simply be added."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array

from rxvigil.sccs_core.arrays import Ints


@dataclass(frozen=True)
class Occasions:
    codes: csr_array
    """Occasions by codes."""
    first: Ints
    """Each patient's first occasion, and the end of the last patient's."""

    @classmethod
    def of(cls, patients: int, patient: Ints, occasion: Ints, code: Ints) -> "Occasions":
        """From records in order of patient and occasion."""
        changes = np.ones(len(code) + 1, bool)
        changes[1:-1] = (patient[1:] != patient[:-1]) | (occasion[1:] != occasion[:-1])
        starts = np.flatnonzero(changes).astype(np.int32)
        codes = csr_array((np.ones(len(code), bool), code, starts), shape=(len(starts) - 1, code.max(initial=-1) + 1))
        return cls(codes, np.searchsorted(patient[starts[:-1]], np.arange(patients + 1, dtype=patient.dtype)))

    def count(self, membership: csc_array) -> csr_array:
        """Patients by groups: the occasions with any of the group's codes. `membership` is codes by groups."""
        groups = self.codes @ membership
        counts = csr_array(
            (groups.data.astype(np.int32), groups.indices, groups.indptr[self.first]),
            shape=(len(self.first) - 1, membership.shape[1]),
        )
        counts.sum_duplicates()
        return counts
