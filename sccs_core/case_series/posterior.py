"""The normal approximation to the posterior at a point, from the full Hessian.

The outcomes meet only through the drugs' shared effects, so each outcome's Hessian is inverted alone and they are
joined through the Schur complement on those effects. The joint matrix of 50 outcomes by 1,500 drugs would take 45 GB.
"""

import numpy as np

from rxvigil.sccs_core.arrays import Floats, Ints
from rxvigil.sccs_core.case_series._cholesky import invert_factor, multiply_by_factor, square_factor
from rxvigil.sccs_core.case_series.likelihood import Likelihood
from rxvigil.sccs_core.case_series.prior import Prior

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
        information = (
            one.information(beta[own], None if weights is None else weights[person])
            for one, own, person in zip(likelihood.series, self.slices, likelihood.person_of, strict=True)
        )
        if not prior.leaf_variance.any():
            (matrix,) = information
            self.link = None
            self.shared = Inverse(_with_node_precision(matrix, prior, self.node), extra)
            return
        self.link = 1 / prior.leaf_variance[self.node]
        nodes = len(prior.node_variance)
        schur = np.zeros((nodes, nodes))
        for matrix, own in zip(information, self.slices, strict=True):
            link, node = self.link[own], self.node[own]
            square_factor(Inverse(matrix, link + extra[own]).factor)
            matrix += np.tril(matrix, -1).T
            self.outcomes.append(matrix)
            reduced = matrix * link * -link[:, None]
            reduced[np.diag_indices(len(link))] += link
            schur[np.ix_(node, node)] += reduced
        self.shared = Inverse(_with_node_precision(np.tril(schur), prior, np.arange(nodes)))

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
        parts = []
        for matrix, own in zip(self.outcomes, self.slices, strict=True):
            loadings = np.zeros((len(self.shared.factor), len(matrix)))
            loadings[self.node[own]] = self.link[own, None] * matrix
            multiply_by_factor(self.shared.factor, loadings)
            parts.append(np.diagonal(matrix) + np.einsum("ij,ij->j", loadings, loadings))
        return np.concatenate(parts)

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
