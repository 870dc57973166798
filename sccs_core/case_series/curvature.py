"""The part of the Hessian that coordinate descent needs: which terms move together, and how closely.

Correlations are kept whole within small clusters and dropped between them, which leaves a positive semi-definite
matrix whatever the data. They only steer the steps; the exact gradient decides where a fit ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rxvigil.sccs_core.arrays import Floats, Ints

LARGEST_CLUSTER = 24
WEAKEST_LINK = 0.05
DATA_FLOOR = 1.0
"""Information added to each term when links are ranked, since a prior outweighs any link between two rare drugs."""


@dataclass(frozen=True)
class Curvature:
    """Off-diagonal correlations by row."""

    bounds: Ints
    neighbour: Ints
    correlation: Floats

    @staticmethod
    def diagonal(size: int) -> "Curvature":
        return Curvature(np.zeros(size + 1, np.int64), np.empty(0, np.int64), np.empty(0))

    @staticmethod
    def joined(parts: Sequence["Curvature"]) -> "Curvature":
        offsets = np.cumsum([0, *(len(part.bounds) - 1 for part in parts)])
        return Curvature(
            np.cumsum(np.concatenate([[0], *(np.diff(part.bounds) for part in parts)])),
            np.concatenate([part.neighbour + offset for part, offset in zip(parts, offsets, strict=False)]),
            np.concatenate([part.correlation for part in parts]),
        )

    @cached_property
    def _row(self) -> Ints:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    def variances(self, diagonal: Floats, prior_precision: Floats) -> Floats:
        """Posterior variances, given each term's information, as if the clusters were uncorrelated."""
        sizes, root, row = np.diff(self.bounds) + 1, np.sqrt(diagonal), self._row
        place = np.bincount(row[self.neighbour < row], minlength=len(sizes))
        leader = np.arange(len(sizes))
        np.minimum.at(leader, row, self.neighbour)
        covariance, found = self.correlation * root[row] * root[self.neighbour], np.empty(len(sizes))
        for size in np.unique(sizes):
            terms, pairs = np.flatnonzero(sizes == size), np.flatnonzero(sizes[row] == size)
            leaders = terms[place[terms] == 0]
            matrix = np.searchsorted(leaders, leader)
            matrices = np.zeros((len(leaders), size, size))
            matrices[matrix[row[pairs]], place[row[pairs]], place[self.neighbour[pairs]]] = covariance[pairs]
            own = matrix[terms], place[terms], place[terms]
            matrices[own] = diagonal[terms] + prior_precision[terms]
            found[terms] = np.linalg.inv(matrices)[own]
        return found

    def crowding(self, block: Ints) -> Floats:
        """By how much to raise each diagonal entry, so that correlated terms can step at once in one block."""
        row = self._row
        together = block[row] == block[self.neighbour]
        return 1.0 + np.bincount(row[together], np.abs(self.correlation[together]), len(block))


def correlated_clusters(information: Floats) -> Curvature:
    """From the lower triangle of a Hessian."""
    cluster = _clusters(len(information), *_strong_links(information))
    members = np.argsort(cluster, kind="stable")
    sizes = np.bincount(cluster, minlength=1)
    row = np.repeat(np.arange(len(cluster)), sizes[cluster])
    first_of_row = np.cumsum(sizes[cluster]) - sizes[cluster]
    neighbour = members[(np.cumsum(sizes) - sizes)[cluster[row]] + np.arange(len(row)) - first_of_row[row]]
    row, neighbour = row[row != neighbour], neighbour[row != neighbour]
    root = np.sqrt(np.abs(np.diagonal(information)) + 1e-9)
    covariance = information[np.maximum(row, neighbour), np.minimum(row, neighbour)]
    return Curvature(
        np.searchsorted(row, np.arange(len(cluster) + 1)), neighbour, covariance / root[row] / root[neighbour]
    )


def _strong_links(information: Floats) -> tuple[Ints, Ints]:
    """Pairs of terms, the most correlated first."""
    scale = 1 / np.sqrt(np.diagonal(information) + DATA_FLOOR)
    found = [np.empty((3, 0))]
    for low in range(0, len(scale), 64):
        strength = np.abs(information[low : low + 64, : low + 64]) * scale[: low + 64]
        row, column = np.nonzero(strength > WEAKEST_LINK / scale[low : low + 64, None])
        found.append(np.array([strength[row, column] * scale[low + row], low + row, column]))
    strength, row, column = np.concatenate(found, axis=1)
    order = np.argsort(-strength, kind="stable")[: LARGEST_CLUSTER * len(scale)]
    return row[order].astype(np.int64), column[order].astype(np.int64)


def _clusters(size: int, one: Ints, other: Ints) -> Ints:
    """Join linked terms in turn, wherever that leaves the cluster small enough."""
    cluster, members = list(range(size)), [[term] for term in range(size)]
    for a, b in zip(one.tolist(), other.tolist(), strict=True):
        a, b = cluster[a], cluster[b]
        if a != b and len(members[a]) + len(members[b]) <= LARGEST_CLUSTER:
            for term in members[b]:
                cluster[term] = a
            members[a] += members[b]
    return np.array(cluster, np.int64)
