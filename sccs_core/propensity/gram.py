"""Weighted least squares on a sparse design whose columns may repeat one another."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.sparse import csr_array

from rxvigil.sccs_core.arrays import Flags, Floats
from rxvigil.sccs_core.propensity._gram import weighted_gram

RIDGE = 1e-11
"""Added to a unit diagonal: above its rounding error, and far below what one patient in ten million adds."""


class Gram:
    """A factorisation of X' W X over the `usable` columns."""

    def __init__(self, design: csr_array, weights: Floats, usable: Flags) -> None:
        starts, columns = (part.astype(np.int32, copy=False) for part in (design.indptr, design.indices))
        gram = weighted_gram(starts, columns, design.data, weights, design.shape[1])
        diagonal = gram.diagonal()
        self._scale = np.divide(1, np.sqrt(diagonal), out=np.zeros(len(gram)), where=usable & (diagonal > 0))
        gram *= self._scale
        gram *= self._scale[:, None]
        np.fill_diagonal(gram, 1 + RIDGE)
        self._upper = cholesky(gram.T, overwrite_a=True, check_finite=False)

    def solve(self, right: Floats) -> Floats:
        solution: Floats = cho_solve((self._upper, False), self._scale * right, check_finite=False)
        return self._scale * solution

    def independent(self) -> Flags:
        """The usable columns that are no combination of earlier ones: their pivots are not the ridge's doing."""
        inverse, _ = lapack.dtrtri(self._upper)
        from_ridge: Floats = RIDGE * np.einsum("ij,ij->j", inverse, inverse)
        return (self._scale > 0) & (from_ridge < 0.1)
