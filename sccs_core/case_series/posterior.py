"""The normal approximation to the posterior at a point, from the full Hessian.

The outcomes meet only through the drugs' shared effects, so each outcome's Hessian is inverted alone and they are
joined through the Schur complement on those effects. The joint matrix of 50 outcomes by 1,500 drugs would take 45 GB.
"""

import numpy as np

from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series._cholesky import invert_factor, multiply_by_factor, square_factor, subtract_scaled
from rxvigil.sccs_core.case_series.likelihood import Likelihood, most_at_once
from rxvigil.sccs_core.case_series.prior import Prior
from rxvigil.sccs_core.parallel import in_parallel

JITTER = 1e-13
"""The share added to a diagonal, so that rounding cannot make aliased flat terms indefinite."""


class Inverse:
    """The inverse of a positive definite matrix, held as W' W in the memory of its lower triangle."""

    def __init__(self, lower: Floats, ridge: Floats | float = 0.0) -> None:
        np.fill_diagonal(lower, np.abs(np.diagonal(lower)) * (1 + JITTER) + ridge)
        invert_factor(lower)
        self.factor = lower

    def times(self, vector: Floats) -> Floats:
        return self.factor.T @ (self.factor @ vector)

    def diagonal(self) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", self.factor, self.factor))


class Posterior:
    def __init__(
        self,
        likelihood: Likelihood,
        prior: Prior,
        beta: Floats,
        weights: Floats | None = None,
        stiffness: Floats | None = None,
    ) -> None:
        """`stiffness` is added to the Hessian's diagonal."""
        self.slices, self.node = likelihood.slices, prior.tree.node
        self.outcomes: list[Floats] = []
        extra = np.zeros(len(beta)) if stiffness is None else stiffness
        self._at_once = most_at_once(len(prior.node_variance))

        def information(outcome: int) -> Floats:
            own_weights = None if weights is None else weights[likelihood.person_of[outcome]]
            return likelihood.series[outcome].information(beta[self.slices[outcome]], own_weights)

        if not prior.leaf_variance.any():
            self.link = None
            self.shared = Inverse(_with_node_precision(information(0), prior, self.node), extra)
            return
        link = self.link = 1 / prior.leaf_variance[self.node]

        def covariance_given_shared_effects(outcome: int) -> Floats:
            matrix, own = information(outcome), self.slices[outcome]
            square_factor(Inverse(matrix, link[own] + extra[own]).factor)
            return matrix

        self.outcomes = in_parallel(covariance_given_shared_effects, range(len(self.slices)), self._at_once)
        nodes = len(prior.node_variance)
        schur = np.diag(np.bincount(self.node, link, nodes).astype(float))
        for matrix, own in zip(self.outcomes, self.slices, strict=True):
            subtract_scaled(matrix, link[own], self.node[own], schur)
        self.shared = Inverse(_with_node_precision(schur, prior, np.arange(nodes)))

    def times(self, vector: Floats) -> Floats:
        """The covariance matrix times a vector."""
        if self.link is None:
            return self.shared.times(vector)
        alone = self._by_outcome(vector)
        shared = self.shared.times(np.bincount(self.node, self.link * alone).astype(float))
        return alone + self._by_outcome(self.link * shared[self.node])

    def _by_outcome(self, vector: Floats) -> Floats:
        return np.concatenate([matrix @ vector[own] for matrix, own in zip(self.outcomes, self.slices, strict=True)])

    def variances(self) -> Floats:
        if self.link is None:
            return self.shared.diagonal()
        link = self.link

        def of_outcome(outcome: int) -> Floats:
            matrix, own = self.outcomes[outcome], self.slices[outcome]
            loadings = np.zeros((len(self.shared.factor), len(matrix)))
            loadings[self.node[own]] = link[own, None] * matrix
            multiply_by_factor(self.shared.factor, loadings)
            return np.asarray(np.diagonal(matrix) + np.einsum("ij,ij->j", loadings, loadings))

        return np.concatenate(in_parallel(of_outcome, range(len(self.outcomes)), self._at_once))

    def node_variances(self) -> Floats:
        """Of the effects that a hierarchy's outcomes share."""
        return self.shared.diagonal()


def _with_node_precision(lower: Floats, prior: Prior, node: Ints) -> Floats:
    """Add the prior precision of the given nodes' effects, with the class effects integrated out."""
    precision = 1 / prior.node_variance[node]
    lower[np.diag_indices(len(node))] += precision
    block = prior.tree.block[node]
    if prior.block_variance.any():
        for members in np.split(order := np.argsort(block, kind="stable"), np.flatnonzero(np.diff(block[order])) + 1):
            spread, own = prior.block_variance[block[members[0]]], precision[members]
            lower[np.ix_(members, members)] -= np.tril(np.outer(own, own)) * spread / (1 + spread * own.sum())
    return lower
