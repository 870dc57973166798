"""The attrition diagram: a column of boxes for each population, with what each step removes beside its arrow."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rxvigil.pipelines.report import lettering
from rxvigil.pipelines.report.canvas import GREY, LINE, SIZE, WIDTH, Canvas, Style
from rxvigil.pipelines.report.page import Figure
from rxvigil.pipelines.report.rows import Row
from rxvigil.pipelines.report.wording import cut_short
from rxvigil.pipelines.results.text import count

SIDE_BY_SIDE = 2
MOST_FLOWS = 4
WIDEST_BOX = 440
GAP = 24
BOX = Style("#9aa5b1", fill="#f4f6f8", weight=0.8)
ARROW = Style(GREY, "wedge", weight=0.9)


class Box(NamedTuple):
    description: str
    counts: Sequence[str]


class Flow(NamedTuple):
    steps: Sequence[Row]
    """Rows of `attrition`."""
    arms: Sequence[Box] = ()


def flow_figures(flows: Mapping[str, Flow], units: Sequence[str], caption: str) -> Iterator[Figure]:
    titles = list(flows)
    for number, start in enumerate(range(0, len(titles), SIDE_BY_SIDE)):
        canvas, shown = Canvas(), titles[start : start + SIDE_BY_SIDE]
        wide = WIDTH / len(shown)
        canvas.height = 4 + max(
            _column(canvas, title, flows[title], units, wide * (place + 0.5), min(wide - 16, WIDEST_BOX))
            for place, title in enumerate(shown)
        )
        if number:
            yield Figure(f"attrition_{number + 1}", "Attrition, continued", "", canvas)
        else:
            yield Figure("attrition", "Attrition", caption + cut_short(flows, MOST_FLOWS, "attrition"), canvas)


def _column(canvas: Canvas, title: str, flow: Flow, units: Sequence[str], middle: float, wide: float) -> float:
    """Gives the height at which it ends."""
    canvas.text(middle, 11, lettering.shortened(title, wide / lettering.BOLD, SIZE), "middle", bold=True)
    y = 24.0 if title else 4.0
    for number, step in enumerate(flow.steps):
        if number:
            removed = [f"{count(step, f'{unit}_removed')} {unit}" for unit in units if step[f"{unit}_removed"] != 0]
            for line, words in enumerate(removed or ["none"]):
                canvas.text(middle + 10, y + GAP / 2 + line * LINE, f"{words} removed", colour=GREY)
            y = _arrow(canvas, middle, y, middle, GAP + LINE * len(removed[1:]))
        left = ", ".join(f"{count(step, unit)} {unit}" for unit in units)
        y = _box(canvas, Box(step["description"], [left]), middle, y, wide)
    centres = [middle + wide * ((place + 0.5) / len(flow.arms) - 0.5) for place in range(len(flow.arms))]
    ends = [
        _box(canvas, arm, x, _arrow(canvas, middle, y, x, GAP), wide / len(centres) - 6)
        for arm, x in zip(flow.arms, centres, strict=True)
    ]
    return max([y, *ends])


def _arrow(canvas: Canvas, x: float, y: float, to_x: float, drop: float) -> float:
    canvas.lines([[(x, y), (x, y + 9), (to_x, y + 9), (to_x, y + drop - 4)]], ARROW)
    canvas.marks([(to_x, y + drop - 4.5)], ARROW, 2.6)
    return y + drop


def _box(canvas: Canvas, box: Box, middle: float, top: float, wide: float) -> float:
    description = lettering.wrapped(box.description, wide - 12, SIZE, 3)
    lines = [*description, *box.counts]
    bottom = top + LINE * len(lines) + 8
    canvas.boxes([(middle - wide / 2, top, middle + wide / 2, bottom)], BOX)
    for number, words in enumerate(lines):
        canvas.text(middle, top + 4 + LINE * (number + 0.5), words, "middle", bold=number >= len(description))
    return bottom
