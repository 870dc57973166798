import numpy as np
import pytest

from rxvigil.sccs_core.case_series.search import automatic_search, grid_search, shape


def run(search, curve):
    scores, wanted = {}, next(search)
    try:
        while True:
            assert not scores.keys() & set(wanted)
            scores |= {point: curve(np.array(point)) for point in wanted}
            wanted = search.send([scores[point] for point in wanted])
    except StopIteration:
        return scores, max(scores, key=scores.get)


def marginal_likelihood(true_variance, noise, terms):
    """Of normal estimates with this much noise, on average: skewed, and level toward small variances."""
    return lambda variance: -terms / 2 * (np.log(variance + noise) + (true_variance + noise) / (variance + noise))


@pytest.mark.parametrize("true_variance", [2e-4, 0.01, 0.1, 4])
@pytest.mark.parametrize("terms", [30, 1500])
def test_one_variance_is_found_to_within_a_negligible_gain(true_variance, terms):
    curve = marginal_likelihood(true_variance, true_variance, terms)
    scores, best = run(automatic_search((-1.0,), -5, 1), lambda point: curve(10 ** point[0]))
    assert scores[best] > curve(true_variance) - 0.15
    assert len(scores) <= 14


@pytest.mark.parametrize("truth", [(0.034, 0.02), (1.0, 1e-3), (2e-3, 0.5)])
def test_two_variances_are_found_along_their_ridge(truth):
    together, apart = marginal_likelihood(sum(truth), 0.01, 300), marginal_likelihood(truth[1], 0.01, 100)
    scores, best = run(automatic_search((-1.3, -1.5), -5, 1), lambda p: together((10**p).sum()) + apart(10 ** p[1]))
    assert scores[best] > together(sum(truth)) + apart(truth[1]) - 0.3
    assert len(scores) <= 60


def test_the_search_names_a_peak_a_flat_curve_and_a_bound():
    curves = {"peak": lambda p: -20 * (p[0] + 2) ** 2, "flat": lambda p: -(10 ** p[0]), "at_bound": lambda p: 5 * p[0]}
    for name, curve in curves.items():
        assert shape(run(automatic_search((-1.0,), -5, 1), curve)[0], 0, -5, 1) == name


def test_a_grid_tries_every_combination():
    scores, best = run(grid_search(2, -4, 5, 10), lambda point: -np.abs(point - [2, 0]).sum())
    assert set(scores) == {(a, b) for a in range(-4, 6) for b in range(-4, 6)}
    assert best == (2, 0)
    assert shape(scores, 0, -4, 5) == "peak"
