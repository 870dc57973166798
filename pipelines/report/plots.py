"""Figures of one or more framed plots: lines, points, bars and heat maps."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from rxvigil.pipelines.report import lettering
from rxvigil.pipelines.report.axes import Axis, Values
from rxvigil.pipelines.report.canvas import GREY, GRID, GUIDE, LINE, SHADE, SIZE, WIDTH, Canvas, Spot, Style
from rxvigil.sccs_core.arrays import Floats

CROWD = 300
"""Past this many points, markers are small, and those that would cover each other are drawn once."""


class Plot:
    """Draws in the units of its axes, and passes over whatever is missing."""

    def __init__(self, canvas: Canvas, x: Axis, y: Axis, area: tuple[float, float, float, float]) -> None:
        self._canvas, self.x, self.y = canvas, x, y
        self._left, self._top, self._right, self._bottom = area

    def points(self, x: Values, y: Values, style: Style, radius: float = 3.2) -> None:
        spots = self._spots(x, y)
        if len(spots) > CROWD:
            spots, radius = list({(x // 2, y // 2): (x, y) for x, y in spots}.values()), round(0.7 * radius, 1)
        self._canvas.marks(spots, style, radius)

    def line(self, x: Values, y: Values, style: Style) -> None:
        if spots := self._spots(x, y):
            self._canvas.lines([spots], style)

    def level(self, y: float) -> None:
        self.line([self.x.low, self.x.high], y, GUIDE)

    def plumb(self, x: float) -> None:
        self.line(x, [self.y.low, self.y.high], GUIDE)

    def band(self, x: Values, lower: Values, upper: Values) -> None:
        if outline := self._spots(x, lower) + self._spots(x, upper)[::-1]:
            self._canvas.areas([outline], SHADE)

    def whiskers(self, x: Values, lower: Values, upper: Values, style: Style) -> None:
        self._canvas.lines(([(x, low), (x, high)] for x, low, _, high in self._corners(x, lower, x, upper)), style)

    def boxes(self, left: Values, bottom: Values, right: Values, top: Values, style: Style) -> None:
        """Bars, or a heat map's cells."""
        self._canvas.boxes(self._corners(left, bottom, right, top), style)

    def _placed(self, x: Values, y: Values) -> list[Floats]:
        return [self.x.between(self._left, self._right, x), self.y.between(self._bottom, self._top, y)]

    def _spots(self, x: Values, y: Values) -> list[Spot]:
        return [(x, y) for x, y in _whole(self._placed(x, y))]

    def _corners(self, x: Values, y: Values, far_x: Values, far_y: Values) -> list[tuple[float, float, float, float]]:
        return [(a, b, c, d) for a, b, c, d in _whole(self._placed(x, y) + self._placed(far_x, far_y))]


def _whole(columns: Iterable[Floats]) -> list[list[float]]:
    rows = np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, columns)))
    return list(rows[~np.isnan(rows).any(axis=1)].tolist())


class Sheet(Canvas):
    """A legend, and then `count` plots in rows."""

    def __init__(self, count: int, legend: Mapping[str, Style], columns: int = 3, tall: float = 170) -> None:
        super().__init__()
        self.legend(legend)
        self._columns = math.ceil(count / math.ceil(count / columns))
        self._tall, self._drawn, self._top = tall, 0, self.height

    def plot(self, title: str, x: Axis, y: Axis) -> Plot:
        wide, column = WIDTH / self._columns, self._drawn % self._columns
        self._drawn += 1
        edge = wide * column
        if column == 0:
            self._top = self.height + (2 if self._columns > 1 else 1) * LINE * bool(title) + 9
            self.height = self._top + self._tall + 3 * LINE
        left = edge + 28 + max(22, *(lettering.width(words, SIZE) for words in ("", *y.ticks.values())))
        top, right, bottom = self._top, edge + wide - 22, self._top + self._tall
        lines = lettering.wrapped(title, (wide - 14) / lettering.BOLD, SIZE, min(self._columns, 2))
        for number, line in enumerate(reversed(lines)):
            self.text(edge + 4, top - 16 - number * LINE, line, bold=True)

        x.draw_across(self, left, top, right, bottom)
        heights = y.between(bottom, top, list(y.ticks)).tolist()
        self.lines(([(left - 3, height), (right, height)] for height in heights), GRID)
        last = math.inf
        for height, words in zip(heights, y.ticks.values(), strict=True):
            if last - height >= LINE - 1:
                self.text(left - 6, last := height, words, "end", GREY)
        self.text(edge + 10, (top + bottom) / 2, y.title, "middle", GREY, upright=False)
        self.lines([[(left, top), (left, bottom), (right, bottom)]], Style(GREY, weight=0.8))
        return Plot(self, x, y, (left, top, right, bottom))
