"""Searches along one variable. scipy.optimize takes longer to import than these take to run."""

from collections.abc import Callable

import numpy as np

from rxvigil.sccs_core.arrays import Floats


def crossing(rising: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """Where each element of a function turns positive, or `high` if it never does, by bisection."""
    for _ in range(40):
        middle = (low + high) / 2
        above = rising(middle) > 0
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return high


def peak(function: Callable[[Floats], Floats], low: float, high: float) -> float:
    """Where a function is highest, by ever finer grids, so that a lesser peak does not trap the search."""
    for _ in range(4):
        grid = np.linspace(low, high, 201)
        best = int(np.argmax(function(grid)))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 200)]
    return float(grid[best])
