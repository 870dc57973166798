"""Scales and their ticks."""

import math
from collections.abc import Callable, Mapping
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from rxvigil.pipelines.report import lettering
from rxvigil.pipelines.report.canvas import GREY, GRID, LINE, SIZE, Canvas
from rxvigil.sccs_core.arrays import Floats

FARTHEST_RATIO = 100
REACH = 4
"""How far past the estimates an axis follows their intervals."""
NEAR_RATIOS = (0.33, 0.4, 0.5, 0.67, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 2.5, 3)
LOG_STEPS = {8: (1, 1.5, 2, 3, 5, 7), 100: (1, 2, 5), 1000: (1, 3), math.inf: (1,)}
"""The ticks in each power of ten, by how many times the lowest value the highest is."""
Values = Any
"""Numbers in any shape that numpy reads, among which None, NaN and infinity may be."""


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Mapping[float, str]
    log: bool = False

    def between(self, start: float, end: float, values: Values) -> Floats:
        """Where the values fall on a line from `start` to `end`. Those off the scale fall at its ends."""
        inside, low, high = np.clip(np.asarray(values, float), self.low, self.high), self.low, self.high
        share = np.log(inside / low) / math.log(high / low) if self.log else (inside - low) / (high - low)
        return np.asarray(start + (end - start) * share)

    def draw_across(self, canvas: Canvas, left: float, top: float, right: float, bottom: float) -> None:
        """Grid lines over an area, and two lines of text under it."""
        ticks = list(zip(self.between(left, right, list(self.ticks)).tolist(), self.ticks.values(), strict=True))
        origin = next((n for n, value in enumerate(self.ticks) if value == (1 if self.log else 0)), 0)
        shown = next(some for step in count(1) if _apart(some := ticks[origin % step :: step]))
        canvas.lines(([(x, top), (x, bottom + 3)] for x, _ in shown), GRID)
        for x, words in shown:
            canvas.text(x, bottom + 12, words, "middle", GREY)
        canvas.text((left + right) / 2, bottom + 14 + LINE, self.title, "middle", GREY)


def _apart(ticks: list[tuple[float, str]]) -> bool:
    return all(far - x > lettering.width(one + other, SIZE) / 2 + 5 for (x, one), (far, other) in pairwise(ticks))


def _finite(values: tuple[Values, ...]) -> Floats:
    joined = np.concatenate([np.ravel(np.asarray(each, float)) for each in values])
    return np.asarray(joined[np.isfinite(joined)])


def linear(title: str, *values: Values, spell: Callable[[float], str] = "{:,g}".format, least_step: float = 0) -> Axis:
    """From one round number to another."""
    known = _finite(values)
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    rough = max((high - low) / 5, least_step) or 0.2
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
    first = math.floor(low / step)
    ticks = [round(step * number, 10) for number in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return Axis(title, ticks[0], ticks[-1], {tick: spell(tick) for tick in ticks})


def logarithmic(title: str, *values: Values) -> Axis:
    known = _finite(values)
    low, high = known[known > 0].min(), known.max()
    margin = max((high / low) ** 0.05, 1.05)
    low, high = low / margin, high * margin
    steps = next(each for span, each in LOG_STEPS.items() if high / low < span)
    ticks = [step * 10.0**power for power in range(-9, 6) for step in steps]
    ticks = [*NEAR_RATIOS] if high / low < 4 and low < 1 < high else ticks
    return Axis(title, low, high, {tick: f"{tick:,g}" for tick in ticks if low <= tick <= high}, log=True)


def ratios(title: str, values: Values, lower: Values = (), upper: Values = ()) -> Axis:
    """Takes in 1, and does not let one very wide interval squeeze the rest."""
    lower, upper = _finite((lower,)), _finite((upper,))
    needed = _finite((values, lower[lower > 1], upper[upper < 1], 0.8, 1.25))
    needed = needed[needed > 0].clip(max=FARTHEST_RATIO)
    bounds = np.clip([*lower[lower > 0], *upper], needed.min() / REACH, needed.max() * REACH)
    return logarithmic(title, np.clip(_finite((needed, bounds)), 1 / FARTHEST_RATIO, FARTHEST_RATIO))
