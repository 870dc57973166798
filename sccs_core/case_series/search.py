"""Searches for the variances with the best predictive log-likelihood, on the scale of their base-10 logarithms.

A search is a generator: it yields the points that it wants scored next, which can be scored at the same time, and is
sent their scores. So it knows nothing of folds, threads or clusters.
"""

from collections.abc import Generator, Mapping, Sequence
from itertools import product

import numpy as np

Point = tuple[float, ...]
Search = Generator[list[Point], list[float], None]
Scores = dict[Point, float]

WORTHWHILE_GAIN = 0.05
FLAT_SPREAD = 0.5
"""A curve is flat on one side when no point tried there scores this much below the peak."""


def grid_search(dimensions: int, low: float, high: float, points: int) -> Search:
    """Row by row, so that each row can start from the fits of the one before."""
    axis = np.linspace(low, high, points).tolist()
    for row in product(axis, repeat=dimensions - 1):
        yield [(*row, value) for value in axis]


def automatic_search(start: Point, low: float, high: float) -> Search:
    """Bracket the peak along each axis in turn and refine it by parabolas, until a turn of all axes gains nothing."""
    scores: Scores = {}
    best, stride, idle = start, 0.5, 0
    for turn in range(30 * len(start)):
        before = scores.get(best, -np.inf)
        best = yield from _line_search(scores, best, turn % len(start), stride, low, high)
        idle = 1 if scores[best] - before > WORTHWHILE_GAIN else idle + 1
        if idle >= len(start):
            return
        if turn + 1 >= len(start):
            stride = 0.2


def _line_search(
    scores: Scores, origin: Point, axis: int, stride: float, low: float, high: float
) -> Generator[list[Point], list[float], Point]:
    def at(value: float) -> Point:
        return (*origin[:axis], round(min(max(value, low), high), 3), *origin[axis + 1 :])

    wanted = [origin[axis] - stride, origin[axis], origin[axis] + stride]
    while True:
        if fresh := [point for point in dict.fromkeys(map(at, wanted)) if point not in scores]:
            scores.update(zip(fresh, (yield fresh), strict=True))
        line = sorted((point[axis], score) for point, score in scores.items() if point == at(point[axis]))
        x, y = np.array(line).T
        peak = int(np.argmax(y))
        wanted = [_next_value(x.tolist(), y.tolist(), peak)]
        if not fresh or wanted[0] == x[peak]:
            return at(float(x[peak]))


def _next_value(x: Sequence[float], y: Sequence[float], peak: int) -> float:
    """Where to look next on a line; the peak itself when no worthwhile gain is left."""
    if len(x) > 1 and peak in (0, len(x) - 1):
        inner = 1 if peak == 0 else peak - 1
        outward = float(np.clip(2 * (x[peak] - x[inner]), -1, 1))
        # Upward, a level curve may yet rise; downward, it has reached "no effect" and stays there.
        if y[peak] - y[inner] > (WORTHWHILE_GAIN if peak == 0 else 1e-3) * abs(outward):
            return x[peak] + outward
    if len(x) < 3:
        return x[peak]
    middle = min(max(peak, 1), len(x) - 2)
    near = slice(middle - 1, middle + 2)
    bend, slope, _ = np.polyfit(np.subtract(x[near], x[peak]), y[near], 2)
    if bend >= 0 or -(slope**2) / (4 * bend) < WORTHWHILE_GAIN / 2:
        return x[peak]
    return float(np.clip(x[peak] - slope / (2 * bend), x[0], x[-1]))


def shape(scores: Mapping[Point, float], axis: int, low: float, high: float) -> str:
    """How far the best point can be trusted along one axis: `peak`, `flat` or `at_bound`."""
    best = max(scores, key=scores.__getitem__)
    if min(best[axis] - low, high - best[axis]) < 1e-3:
        return "at_bound"
    lines: dict[Point, dict[float, float]] = {}
    for point, score in scores.items():
        lines.setdefault(point[:axis] + point[axis + 1 :], {})[point[axis]] = score
    line = max(lines.values(), key=lambda line: (len(line) > 2, max(line.values())))
    peak = max(line, key=line.__getitem__)
    for side in (-1, 1):
        # How far the score would fall within a factor of ten, were the curve a parabola through each point tried.
        falls = [
            (line[peak] - score) / min(abs(x - peak), 1) ** 2 for x, score in line.items() if side * (x - peak) > 0.1
        ]
        if max(falls, default=0) < FLAT_SPREAD:
            return "flat"
    return "peak"
