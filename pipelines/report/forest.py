"""Forest plots: a line for each estimate, with its figures and its cautions beside it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rxvigil.pipelines.report import axes, lettering
from rxvigil.pipelines.report.canvas import GREY, GRID, GUIDE, INK, LINE, PLAIN, SIZE, WIDTH, Canvas, Style
from rxvigil.pipelines.report.page import Figure
from rxvigil.pipelines.report.rows import Interval
from rxvigil.pipelines.results.text import ratio_with_interval

PAGE_OF_LINES = 40
MOST_PAGES = 4
LABEL_ROOM = 215
BEHIND = Style("#c9ced6", weight=6)
CAUTION = "#9a3d00"


class Line(NamedTuple):
    label: str
    series: str
    estimate: Interval
    behind: Interval = (None, None, None)
    """A second estimate, whose interval is a pale bar behind the first."""
    cautions: Sequence[str] = ()


class Forest(NamedTuple):
    scale: str
    series: Mapping[str, Style]
    headings: Sequence[str]
    """Of the columns that spell out the estimate and, if there are two, the one behind it."""

    def figures(self, name: str, title: str, caption: str, groups: Mapping[str, Sequence[Line]]) -> Iterator[Figure]:
        """As many as it takes for each to fit on a printed page, and all on one scale."""
        pages: list[list[tuple[str, Sequence[Line]]]] = []
        for heading, lines in groups.items():
            for start in range(0, len(lines), PAGE_OF_LINES):
                some = lines[start : start + PAGE_OF_LINES]
                if not pages or sum(len(each) + 1 for _, each in pages[-1]) + len(some) > PAGE_OF_LINES:
                    pages.append([])
                pages[-1].append((heading, some))
        shown = [line for page in pages[:MOST_PAGES] for _, lines in page for line in lines]
        if left_out := sum(map(len, groups.values())) - len(shown):
            caption += f" The result tables hold {left_out:,} more."
        axis = axes.ratios(self.scale, *np.reshape([(line.estimate, line.behind) for line in shown], (-1, 3)).T)
        for number, page in enumerate(pages[:MOST_PAGES]):
            canvas = _Drawing(self, axis, page)
            if number:
                yield Figure(f"{name}_{number + 1}", f"{title}, continued", "", canvas)
            else:
                yield Figure(name, title, caption, canvas)


class _Drawing(Canvas):
    def __init__(self, forest: Forest, axis: axes.Axis, groups: Sequence[tuple[str, Sequence[Line]]]) -> None:
        super().__init__()
        self._forest, self._axis = forest, axis
        lines = [line for _, each in groups for line in each]
        cautions = dict.fromkeys(caution for line in lines for caution in line.cautions)
        self._letters = {caution: chr(ord("a") + number) for number, caution in enumerate(cautions)}
        self._lay_out(lines)
        legend = {name: style for name, style in forest.series.items() if any(it.series == name for it in lines)}
        legend = legend if len(legend) > 1 else {}
        legend |= {f"{heading.lower()} interval": BEHIND for heading in forest.headings[1:]}
        self.legend(legend | ({"hollow: see the note below": PLAIN.hollow} if cautions else {}))
        for x, heading in zip(self._columns, forest.headings, strict=False):
            self.text(x, self.height + LINE / 2, heading, colour=GREY)
        self.height += LINE + 3

        top, placed = self.height, [spot for heading, each in groups for spot in self._group(heading, each)]
        for upper, lower in self._stretches(top):
            self.lines([[(x := self._x(1), upper), (x, lower)]], GUIDE)
        axis.draw_across(self, self._left, self.height, self._right, self.height + 2)
        self.lines([[(self._left, self.height), (self._right, self.height)]], Style(GREY, weight=0.8))
        for line, y in placed:
            self._estimate(line, y)
        self.height += 2 * LINE + 12
        for caution, letter in self._letters.items():
            self.text(4, self.height + LINE / 2, f"{letter}: {caution}", colour=CAUTION)
            self.height += LINE
        self.height += 2

    def _cells(self, line: Line) -> list[str]:
        figures = [ratio_with_interval(*each) for each in (line.estimate, line.behind)[: len(self._forest.headings)]]
        return [*figures, ",".join(sorted(self._letters[caution] for caution in line.cautions))]

    def _lay_out(self, lines: Sequence[Line]) -> None:
        x = float(WIDTH)
        self._columns: list[float] = []
        self._headings: list[float] = []
        for cells in reversed(list(zip([*self._forest.headings, ""], *map(self._cells, lines), strict=True))):
            x -= max(lettering.width(cell, SIZE) for cell in cells) + 8
            self._columns.insert(0, x)
        self._right = x - 22
        longest = max(lettering.width(line.label, SIZE) for line in lines)
        self._room = min(longest + 1, LABEL_ROOM, self._right - 190)
        self._left = self._room + 34

    def _group(self, heading: str, lines: Sequence[Line]) -> Iterator[tuple[Line, float]]:
        """Writes the text, and gives the height of each line."""
        self.lines([[(0, self.height), (WIDTH, self.height)]], GRID)
        self.height += 3
        if heading:
            self._headings.append(self.height)
            words = lettering.shortened(heading, (WIDTH - 8) / lettering.BOLD, SIZE)
            self.text(4, self.height + LINE / 2 + 1, words, bold=True)
            self.height += LINE + 2
        for line in lines:
            label = lettering.wrapped(line.label, self._room, SIZE)
            y = self.height + 1 + LINE * len(label) / 2
            for number, words in enumerate(label):
                self.text(14, self.height + 1 + LINE * (number + 0.5), words)
            cells = self._cells(line)
            for x, words, colour in zip(self._columns, cells, [*(INK, GREY)[: len(cells) - 1], CAUTION], strict=True):
                self.text(x, y, words, colour=colour, bold=colour == CAUTION)
            self.height += LINE * len(label) + 2.5
            yield line, y
        self.height += 3

    def _stretches(self, top: float) -> Iterator[tuple[float, float]]:
        """The heights between the headings, so that the line at 1 crosses no text."""
        starts = [top, *(height + LINE + 2 for height in self._headings)]
        return zip(starts, [*self._headings, self.height], strict=True)

    def _x(self, value: float) -> float:
        return float(self._axis.between(self._left, self._right, value))

    def _estimate(self, line: Line, y: float) -> None:
        style, axis = self._forest.series[line.series], self._axis
        for (_, lower, upper), pen in ((line.behind, BEHIND), (line.estimate, style._replace(weight=1.5))):
            if lower is not None and upper is not None:
                self.lines([[(self._x(lower), y), (self._x(upper), y)]], pen)
        known = [value for value in (*line.estimate, *line.behind) if value is not None]
        if any(value < axis.low for value in known):
            self.marks([(self._left - 4, y)], style._replace(shape="left"), 2.5)
        if any(value > axis.high for value in known):
            self.marks([(self._right + 4, y)], style._replace(shape="right"), 2.5)
        if (value := line.estimate[0]) is not None and axis.low <= value <= axis.high:
            self.marks([(self._x(value), y)], style.hollow if line.cautions else style)
