"""Random case series, and the model stated plainly: a dense row for every day, and Newton's method."""

from dataclasses import dataclass

import numpy as np

from rxvigil.sccs_core.case_series.likelihood import Series
from rxvigil.sccs_core.case_series.timeline import LEFT_OUT, Strata, Windows, timeline


@dataclass
class Days:
    """One row for each day at risk."""

    stratum: np.ndarray
    x: np.ndarray
    events: np.ndarray

    def derivatives(self, beta, weights=None):
        """The loss against no effect, its gradient and its Hessian; `weights` is by stratum."""
        opens = np.flatnonzero(np.diff(self.stratum, prepend=-1))

        def total(values):
            return np.add.reduceat(values, opens)[self.stratum]

        weight = np.ones(len(self.x)) if weights is None else weights[self.stratum].astype(float)
        rate = np.exp(self.x @ beta)
        share = rate / total(rate)
        centred = self.x - total(self.x * share[:, None])
        loss = -weight * self.events @ np.log(share * total(np.ones(len(rate))))
        return loss, -weight * self.events @ centred, centred.T * (weight * total(self.events) * share) @ centred


def newton(derivatives, precision, start=None, free=slice(None)):
    """The mode, the covariance of the free coefficients, and the objective there."""
    beta = np.zeros(len(precision)) if start is None else start.copy()

    def objective(point):
        return derivatives(point)[0] + point @ precision @ point / 2

    for _ in range(200):
        loss, gradient, hessian = derivatives(beta)
        value, curvature = loss + beta @ precision @ beta / 2, (hessian + precision)[free][:, free]
        step = np.zeros(len(beta))
        step[free] = -np.linalg.solve(curvature, (gradient + precision @ beta)[free])
        if np.abs(step).max(initial=0) < 1e-8:
            return beta, np.linalg.inv(curvature), value
        step /= max(1, np.abs(step).max())
        while objective(beta + step) > value + 1e-10:
            step /= 2
        beta += step
    raise AssertionError("the plain statement did not converge")


def side_by_side(outcomes, weights=None):
    """The derivatives of several outcomes' `Days`, with their coefficients end to end."""
    edges = np.cumsum([0, *(days.x.shape[1] for days in outcomes)])

    def derivatives(beta):
        loss, gradient, hessian = 0.0, np.zeros(len(beta)), np.zeros((len(beta), len(beta)))
        for number, days in enumerate(outcomes):
            own = slice(edges[number], edges[number + 1])
            part, gradient[own], hessian[own, own] = days.derivatives(beta[own], weights and weights[number])
            loss += part
        return loss, gradient, hessian

    return derivatives


def stretches(flags):
    """The first and last index of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return zip(edges[::2], edges[1::2] - 1, strict=True)


def as_windows(rows):
    return Windows(*np.array(rows, np.int64).reshape(-1, 4).T)


def random_series(seed, cases=30, drugs=6, use=0.5, twins=0, real_valued=0, gaps=False, effect_sd=0.7):
    """The same data as a `Series` and as `Days`. The first drug almost always comes with `twins` others."""
    generator = np.random.default_rng(seed)
    effects = generator.normal(0, effect_sd, drugs + real_valued)
    basis = generator.normal(size=(12, real_valued))
    periods, events, windows, left_out, months, rows = [], [], [], [], [], []
    for stratum in range(cases):
        start, length = int(generator.integers(-50, 50)), int(generator.integers(5, 70))
        x = np.zeros((length, drugs), bool)
        for drug in np.repeat(np.arange(drugs), generator.poisson(use, drugs)):
            first = generator.integers(-5, length)
            x[max(first, 0) : max(first + generator.integers(1, 25), 0), drug] = True
        if generator.random() < 0.97:
            x[:, 1 : twins + 1] = x[:, :1]
        seen = np.ones(length, bool)
        if gaps:
            seen[(first := generator.integers(1, length)) : first + 4] = False
        month = (start + 50 + np.arange(length)) // 15
        values = np.column_stack([x, basis[month]])
        rate = np.exp(values @ effects) * seen
        count = generator.multinomial(1 + generator.poisson(0.5), rate / rate.sum())

        periods.append((start, start + length - 1))
        events += [(stratum, start + day) for day in np.repeat(np.arange(length), count)]
        windows += [(stratum, j, start + a, start + b) for j in range(drugs) for a, b in stretches(x[:, j])]
        left_out += [(stratum, LEFT_OUT, start + a, start + b) for a, b in stretches(~seen)]
        months += [(stratum, drugs + m, start + a, start + b) for m in range(12) for a, b in stretches(month == m)]
        rows.append((np.full(seen.sum(), stratum), values[seen], count[seen]))

    strata = Strata(np.arange(cases) * 2 // 3, *np.array(periods).T, *np.array(events).T)
    sets = [as_windows(left_out), as_windows(windows), *([as_windows(months)] if real_valued else [])]
    series = Series(timeline(strata, sets, drugs + 12 * bool(real_valued)), basis if real_valued else None)
    days = Days(*map(np.concatenate, zip(*rows, strict=True)))
    days.x = np.column_stack([days.x[:, :drugs], days.x[:, drugs:] @ series.mixing])
    return series, days


def prior_covariance(term, shrunk, drug_class, variances, scale_by_outcomes=True):
    """The hierarchy with its shared effects integrated out, written from its definition; splines have variance 1."""
    same_term = term[:, None] == term
    outcomes = same_term.sum(axis=1) if scale_by_outcomes else np.ones(len(term))
    same_class = (same_term | ((drug_class[:, None] == drug_class) & (drug_class >= 0))) & shrunk & shrunk[:, None]
    covariance = np.diag(variances.outcome / outcomes) + same_term * variances.term + same_class * variances.drug_class
    return np.where(shrunk & shrunk[:, None], covariance, np.eye(len(term)))
