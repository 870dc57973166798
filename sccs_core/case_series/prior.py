"""Every prior as one tree: a class effect, each drug's effect about it, and each outcome's about the drug's.

A level that a model lacks has variance 0. A term that is not shrunk has variance FLAT. A Laplace term is a flat one
with a rate.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rxvigil.sccs_core.arrays import Flags, Floats, Ints

FLAT = 1e5
"""Wide enough to move no estimate by 1e-4, yet it halts an infinite one before single precision runs out."""

SMOOTH = 1.0
"""For a spline's coefficients it weighs as much as an event or a few, which keeps a rare outcome's curves finite."""

NO_CLASS = -1


@dataclass(frozen=True)
class Variances:
    term: float = 1.0
    """Of a drug's effect, about its class's or about zero: the paper's 1 / tau_p where there are several outcomes."""
    outcome: float = 0.0
    """Of an outcome's effect about the drug's: the paper's 1 / tau_d."""
    drug_class: float = 0.0


class Tree:
    """Which coefficients share a node (a term, across outcomes), and which nodes a block (a class)."""

    def __init__(self, term: Ints, shrunk: Flags, smooth: Flags | None = None, drug_class: Ints | None = None) -> None:
        """By coefficient: a label that it shares with the same term's others, and that term's kind and class.

        A term that is neither shrunk nor a spline's is flat.
        """
        classes = np.full(len(term), NO_CLASS) if drug_class is None else np.where(shrunk, drug_class, NO_CLASS)
        self.leaves = np.lexsort((term, classes))
        opens_node = np.diff(term[self.leaves], prepend=np.nan) != 0
        self.node_bounds = np.flatnonzero(np.append(opens_node, True))
        self.node = np.empty(len(term), np.int64)
        self.node[self.leaves] = np.cumsum(opens_node) - 1
        self.outcomes = np.diff(self.node_bounds)
        """The paper's Q_j."""

        first = self.leaves[opens_node]
        self.shrunk = shrunk[first]
        self.smooth = np.zeros(len(first), bool) if smooth is None else smooth[first]
        opens_block = (np.diff(classes[first], prepend=np.nan) != 0) | (classes[first] == NO_CLASS)
        self.block_bounds = np.flatnonzero(np.append(opens_block, True))
        self.block = np.cumsum(opens_block) - 1
        self.block_shrunk = self.shrunk[opens_block]
        self.widest = int(np.diff(self.node_bounds[self.block_bounds]).max(initial=1))

    def node_sums(self, values: Floats) -> Floats:
        return _sums(values[self.leaves], self.node_bounds)

    def block_sums(self, values: Floats) -> Floats:
        return _sums(values, self.block_bounds)


def _sums(values: Floats, bounds: Ints) -> Floats:
    return values if len(values) == len(bounds) - 1 else np.add.reduceat(values, bounds[:-1])


@dataclass(frozen=True)
class Prior:
    tree: Tree
    block_variance: Floats
    node_variance: Floats
    leaf_variance: Floats
    """By node, as is `rate`."""
    rate: Floats

    @staticmethod
    def normal(tree: Tree, variances: Variances, scale_by_outcomes: bool = True) -> "Prior":
        """A drug of no class is a class of its own, so that every drug has the same spread beforehand."""
        leaf_variance = variances.outcome / (tree.outcomes if scale_by_outcomes else np.ones(len(tree.outcomes)))
        leaf_variance[tree.smooth] = SMOOTH / 2 if variances.outcome else 0
        return Prior(
            tree,
            variances.drug_class * tree.block_shrunk.astype(float),
            np.select([tree.shrunk, tree.smooth], [variances.term, SMOOTH - leaf_variance], FLAT),
            leaf_variance,
            np.zeros(len(tree.outcomes)),
        )

    @staticmethod
    def laplace(tree: Tree, variance: float) -> "Prior":
        flat = Prior.normal(tree, Variances(FLAT))
        return replace(flat, rate=np.sqrt(2 / variance) * tree.shrunk)

    def flatter(self) -> "Prior":
        """For double precision, which can afford to leave a flat term no pull that shows at 1e-5."""
        return replace(self, node_variance=np.where(self.node_variance == FLAT, FLAT**2, self.node_variance))

    @cached_property
    def flat(self) -> Flags:
        """By coefficient, as are `variance` and `rates`."""
        return np.asarray(~(self.tree.shrunk | self.tree.smooth)[self.tree.node])

    @cached_property
    def variance(self) -> Floats:
        total = self.block_variance[self.tree.block] + self.node_variance + self.leaf_variance
        return np.asarray(total[self.tree.node])

    @cached_property
    def rates(self) -> Floats:
        return self.rate[self.tree.node]

    def node_effects(self, beta: Floats) -> tuple[Floats, Floats]:
        """Given coefficients by lanes: each node's likeliest effect (the paper's mu), and the prior's pull on it."""
        tree, outcomes = self.tree, self.tree.outcomes[:, None]
        mean = tree.node_sums(beta) / outcomes
        precision = 1 / (self.node_variance[:, None] + self.leaf_variance[:, None] / outcomes)
        pull = precision * mean
        if self.block_variance.any():
            spread = self.block_variance[:, None]
            class_effect = spread * tree.block_sums(pull) / (1 + spread * tree.block_sums(precision))
            pull -= precision * class_effect[tree.block]
        return mean - pull * self.leaf_variance[:, None] / outcomes, pull

    def gradient(self, beta: Floats) -> Floats:
        """Of the normal part of the penalty, with the class and node effects integrated out."""
        if not self.leaf_variance.any():
            if not self.block_variance.any():
                return beta / self.variance[:, None]
            return self.node_effects(beta)[1][self.tree.node]
        node = self.tree.node
        return (beta - self.node_effects(beta)[0][node]) / self.leaf_variance[node, None]

    def penalty(self, beta: Floats) -> Floats:
        """The negative log density by lane, up to a constant."""
        return np.asarray(np.einsum("jl,jl->l", beta, self.gradient(beta)) / 2 + self.rates @ np.abs(beta))
