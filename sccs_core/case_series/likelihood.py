"""The conditional Poisson likelihood of one outcome, and of several side by side."""

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from rxvigil.sccs_core.arrays import Floats
from rxvigil.sccs_core.case_series._likelihood import Passes, aligned_zeros
from rxvigil.sccs_core.case_series.curvature import Curvature, correlated_clusters
from rxvigil.sccs_core.case_series.prior import Prior
from rxvigil.sccs_core.case_series.timeline import Timeline
from rxvigil.sccs_core.parallel import in_parallel

WIDEST_CURVE = 5.0
BOUNDARIES_IN_A_PIECE = 900_000
"""A few milliseconds of a pass, which is worth another core's while."""


def most_at_once(columns: int) -> int:
    """How many matrices of this side to work on at a time, so that they stay within half a gigabyte."""
    return max(2**26 // max(columns, 1) ** 2, 1)


class Series:
    """One outcome. Its coefficients are those of its indicator columns, then those of its real-valued ones.

    A real-valued column, such as a spline's, takes one value at each level, such as a month. The timeline's last
    columns are the levels' indicators and `basis` holds the values, so the kernel sees nothing but indicators.
    """

    def __init__(self, timeline: Timeline, basis: Floats | None = None, families: Sequence[int] = ()) -> None:
        """`families` are the columns at which a new run of loosely related terms starts; they share no cluster."""
        self.timeline = timeline
        self.passes = Passes(timeline)
        boundaries = timeline.boundary_bounds
        shares = np.linspace(0, boundaries[-1], 2 + boundaries[-1] // BOUNDARIES_IN_A_PIECE)
        self._pieces = list(pairwise(np.searchsorted(boundaries, shares).tolist()))
        self.basis = np.empty((0, 0)) if basis is None else basis
        self.indicators = timeline.columns - len(self.basis)
        self.families = list(zip((0, *families), (*families, self.indicators), strict=True))
        # A level that nobody is seen at could take any value, and overflow.
        self.basis = self.basis * (timeline.exposed_cases[self.indicators :, None] > 0)
        self.mixing, self._real_valued_information = self._whitening()
        self.basis = self.basis @ self.mixing
        self.size: int = self.indicators + self.basis.shape[1]

    def _whitening(self) -> tuple[Floats, Floats]:
        """Mix the basis into uncorrelated columns, and give their information.

        Each is scaled to vary by 1 within the time of a typical case, or less if it would then vary by more than
        WIDEST_CURVE over all the levels. Those that never vary within anyone's time are dropped.
        """
        _, sizes, directions = np.linalg.svd(self.basis, full_matrices=False)
        distinct = sizes > 1e-9 * sizes.max(initial=0)
        mixing = directions[distinct].T / sizes[distinct] * np.sqrt(len(self.basis))
        if not mixing.size:
            return mixing, np.empty(0)
        basis = np.ascontiguousarray(self.basis @ mixing)
        covariances = self.passes.covariances(np.zeros(self.timeline.columns), self.everyone, basis)
        information, vectors = np.linalg.eigh(basis.T @ covariances[self.indicators :])
        within = information / self.timeline.stratum_events.sum()
        kept = within > 1e-12
        scale = 1 / np.sqrt(within[kept] + WIDEST_CURVE**-2)
        return mixing @ (vectors[:, kept] * scale), information[kept] * scale**2

    @cached_property
    def everyone(self) -> Floats:
        return np.ones(len(self.timeline.person), np.float32)

    def on_columns(self, beta: Floats) -> Floats:
        """The log ratio of each of the timeline's columns."""
        if not len(self.basis):
            return beta
        return np.concatenate([beta[: self.indicators], self.basis @ beta[self.indicators :]])

    def on_coefficients(self, sums: Floats) -> Floats:
        """Carry sums over the timeline's columns, such as a gradient, back to the coefficients."""
        return np.concatenate([sums[: self.indicators], self.basis.T @ sums[self.indicators :]])

    def slopes(self, beta: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """By lane: the loss's denominators, its gradient and its Hessian's diagonal, under weights by stratum."""
        on_columns = self.on_columns(beta)
        pieces = in_parallel(lambda strata: self.passes.slopes(on_columns, weights, *strata), self._pieces)
        denominators, slope, variance = (reduce(np.add, parts) for parts in zip(*pieces, strict=True))
        real_valued = np.repeat(self._real_valued_information[:, None], beta.shape[1], axis=1)
        return denominators, self.on_coefficients(slope), np.concatenate([variance[: self.indicators], real_valued])

    def information(self, beta: Floats, weights: Floats | None = None) -> Floats:
        """The lower triangle of the loss's Hessian, under a weight for each stratum."""
        weights = self.everyone if weights is None else weights
        matrix = np.zeros((self.size, self.size))
        self.passes.add_information(self.on_columns(beta), weights, 0, self.indicators, matrix)
        if self.basis.size:
            rows = self.on_coefficients(self.passes.covariances(self.on_columns(beta), weights, self.basis)).T
            matrix[self.indicators :] = np.tril(rows, self.indicators)
        return matrix

    @cached_property
    def curvature(self) -> Curvature:
        def of_family(columns: tuple[int, int]) -> Curvature:
            information = np.zeros((columns[1] - columns[0],) * 2)
            self.passes.add_information(np.zeros(self.timeline.columns), self.everyone, *columns, information)
            return correlated_clusters(information)

        parts = in_parallel(of_family, self.families, most_at_once(self.families[0][1]))
        return Curvature.joined([*parts, Curvature.diagonal(self.size - self.indicators)])


class Likelihood:
    """Outcomes of the same persons. Their coefficients lie end to end; each outcome has denominators of its own."""

    def __init__(self, series: Sequence[Series]) -> None:
        self.series = series
        edges = np.cumsum([0, *(one.size for one in series)]).tolist()
        self.slices = [slice(*pair) for pair in pairwise(edges)]
        self.size: int = edges[-1]
        self.real_valued = np.concatenate([np.arange(one.size) >= one.indicators for one in series])
        present, person = np.unique(np.concatenate([one.timeline.person for one in series]), return_inverse=True)
        self.persons = len(present)
        self.person_of = np.split(person, np.cumsum([len(one.timeline.person) for one in series])[:-1])
        """By outcome and stratum: the row of its person in a matrix of weights."""
        self.events = float(sum(one.timeline.stratum_events.sum(dtype=float) for one in series))

    @cached_property
    def curvature(self) -> Curvature:
        return Curvature.joined([one.curvature for one in self.series])

    def everyone(self, lanes: int = 1) -> Floats:
        return np.ones((self.persons, lanes), np.float32)


class Loss:
    """The negative log-likelihood under one set of weights on the persons for each lane."""

    def __init__(self, likelihood: Likelihood, weights: Floats) -> None:
        self.likelihood, self.weights = likelihood, weights
        self._by_stratum = [
            aligned_zeros((len(person), weights.shape[1]), np.float32) for person in likelihood.person_of
        ]
        counts = []
        for one, person, own in zip(likelihood.series, likelihood.person_of, self._by_stratum, strict=True):
            np.take(weights, person, axis=0, out=own, mode="clip")
            counts.append(one.on_coefficients(one.passes.event_counts(own)))
        self.event_counts = np.concatenate(counts)

    def __call__(self, beta: Floats) -> tuple[Floats, Floats, Floats]:
        """The loss, its gradient and its Hessian's diagonal, for coefficients by lanes."""
        value = -np.einsum("jl,jl->l", self.event_counts, beta)
        gradient, diagonal = np.empty_like(beta), np.empty_like(beta)
        for one, own, weights in zip(self.likelihood.series, self.likelihood.slices, self._by_stratum, strict=True):
            denominators, gradient[own], diagonal[own] = one.slopes(beta[own], weights)
            value += denominators
        return value, gradient, np.maximum(diagonal, 0, out=diagonal)

    def objective(self, prior: Prior, beta: Floats) -> tuple[float, Floats]:
        """Of a lane alone: the negative log posterior, and the gradient of all of it but a Laplace penalty."""
        column = np.ascontiguousarray(beta[:, None])
        value, gradient, _ = self(column)
        return float(value[0] + prior.penalty(column)[0]), (gradient + prior.gradient(column))[:, 0]
