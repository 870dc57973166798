"""The conditional Poisson likelihood of one outcome, and of several side by side."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rxvigil.sccs_core.arrays import Floats
from rxvigil.sccs_core.case_series._likelihood import Passes
from rxvigil.sccs_core.case_series.curvature import Curvature, correlated_clusters
from rxvigil.sccs_core.case_series.prior import Prior
from rxvigil.sccs_core.case_series.timeline import Timeline


class Series:
    """One outcome. Its coefficients are those of its indicator columns, then those of its real-valued ones.

    A real-valued column, such as a spline's, takes one value at each level, such as a month. The timeline's last
    columns are the levels' indicators and `basis` holds the values, so the kernel sees nothing but indicators.
    """

    def __init__(self, timeline: Timeline, basis: Floats | None = None, families: Sequence[int] = ()) -> None:
        """`families` are the columns at which a new run of loosely related terms starts; they share no cluster."""
        self.timeline = timeline
        self.passes = Passes(timeline)
        self.basis = np.empty((0, 0)) if basis is None else basis
        self.indicators = timeline.columns - len(self.basis)
        self.families = list(zip((0, *families), (*families, self.indicators), strict=True))
        if self.basis.size:
            self.basis = self._whitened()
        self.size = self.indicators + self.basis.shape[1]

    def _whitened(self) -> Floats:
        """The same curves from uncorrelated columns of unit information, less those that no person's time reveals."""
        orthogonal = np.linalg.svd(self.basis, full_matrices=False)
        basis = np.ascontiguousarray(orthogonal.U[:, orthogonal.S > 1e-9 * orthogonal.S[0]])
        covariances = self.passes.covariances(np.zeros(self.timeline.columns), self.everyone, basis)
        values, vectors = np.linalg.eigh(basis.T @ covariances[self.indicators :])
        informative = values > 1e-9 * max(values[-1], 1e-3)
        # Unit information for each event keeps the coefficients on the scale of log ratios.
        scale = np.sqrt(self.timeline.stratum_events.sum() / values[informative])
        return np.ascontiguousarray(basis @ (vectors[:, informative] * scale))

    @cached_property
    def everyone(self) -> Floats:
        return np.ones(self.timeline.person[-1] + 1, np.float32)

    def on_columns(self, beta: Floats) -> Floats:
        """The log ratio of each of the timeline's columns."""
        if not len(self.basis):
            return beta
        return np.concatenate([beta[: self.indicators], self.basis @ beta[self.indicators :]])

    def on_coefficients(self, sums: Floats) -> Floats:
        """Carry sums over the timeline's columns, such as a gradient, back to the coefficients."""
        return np.concatenate([sums[: self.indicators], self.basis.T @ sums[self.indicators :]])

    def information(self, beta: Floats, weights: Floats | None = None) -> Floats:
        """The lower triangle of the loss's Hessian."""
        weights = self.everyone if weights is None else weights
        matrix = np.zeros((self.size, self.size))
        self.passes.add_information(self.on_columns(beta), weights, 0, self.indicators, matrix)
        if self.basis.size:
            rows = self.on_coefficients(self.passes.covariances(self.on_columns(beta), weights, self.basis)).T
            matrix[self.indicators :] = np.tril(rows, self.indicators)
        return matrix

    def family_information(self, beta: Floats, family: int) -> Floats:
        """The lower triangle of one family's block of the Hessian."""
        low, high = self.families[family]
        matrix = np.zeros((high - low, high - low))
        self.passes.add_information(self.on_columns(beta), self.everyone, low, high, matrix)
        return matrix

    @cached_property
    def curvature(self) -> Curvature:
        null = np.zeros(self.size)
        parts = [correlated_clusters(self.family_information(null, family)) for family in range(len(self.families))]
        return Curvature.joined([*parts, Curvature.diagonal(self.size - self.indicators)])


class Likelihood:
    """Outcomes of the same persons. Their coefficients lie end to end; each outcome has denominators of its own."""

    def __init__(self, series: Sequence[Series]) -> None:
        self.series = series
        edges = np.cumsum([0, *(one.size for one in series)]).tolist()
        self.slices = [slice(*pair) for pair in zip(edges, edges[1:], strict=False)]
        self.size: int = edges[-1]
        self.persons = max(len(one.everyone) for one in series)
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
        self.event_counts = np.concatenate(
            [one.on_coefficients(one.passes.event_counts(weights)) for one in likelihood.series]
        )

    def __call__(self, beta: Floats) -> tuple[Floats, Floats, Floats]:
        """The loss, its gradient and its Hessian's diagonal, for coefficients by lanes."""
        value = -np.einsum("jl,jl->l", self.event_counts, beta)
        gradient, diagonal = np.empty_like(beta), np.empty_like(beta)
        for one, own in zip(self.likelihood.series, self.likelihood.slices, strict=True):
            denominators, slope, variance = one.passes.slopes(one.on_columns(beta[own]), self.weights)
            value += denominators
            gradient[own] = one.on_coefficients(slope)
            diagonal[own][: one.indicators] = variance[: one.indicators]
            diagonal[own][one.indicators :] = one.timeline.stratum_events.sum()
        return value, gradient, np.maximum(diagonal, 0, out=diagonal)

    def penalised(self, prior: Prior, beta: Floats) -> tuple[Floats, Floats]:
        """The negative log posterior, and the gradient of all of it but a Laplace penalty."""
        value, gradient, _ = self(beta)
        return value + prior.penalty(beta), gradient + prior.gradient(beta)
