"""How the prior's variances were chosen: the cross-validation curve or surface, and the search's path."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.report import axes
from rxvigil.pipelines.report.canvas import GREY, INK, SERIES, Style
from rxvigil.pipelines.report.page import Block, Figure, listing
from rxvigil.pipelines.report.plots import Sheet
from rxvigil.pipelines.report.rows import numbers, parts
from rxvigil.pipelines.report.wording import cut_short, spaced
from rxvigil.pipelines.sccs.report.focus import Focus
from rxvigil.pipelines.sccs.stages.cross_validation import STARTING_VARIANCES
from rxvigil.sccs_core.arrays import Floats, Ints

MOST_SEARCHES = 6
LOSSES = (0.5, 2, 10, 50)
SHADES = ("#2f7fbf", "#6baed6", "#a9cfe8", "#dbe9f6", "#fff")
SHADE_NAMES = ("Within 0.5 of the best", "within 2", "within 10", "within 50", "worse")
PATH = Style(SERIES[1].colour, weight=1.1)
CHOSEN = Style(INK, "circle", fill="none", weight=2)
START = Style(INK, "square", fill="none", weight=0.9)


class Search(NamedTuple):
    title: str
    variances: dict[str, Floats]
    """Those that were searched, at each point in the order tried."""
    loss: Floats
    """The predictive log-likelihood's shortfall from the best."""


def tuning(focus: Focus) -> Iterator[Block]:
    if "hyperparameters" not in focus.results:
        return
    tried = pa.concat_tables(
        [
            focus.table("cross_validation", model="hierarchical"),
            focus.table("cross_validation", model=["separate", "aggregated"]),
        ]
    )
    searches = [
        _search(f"{key['outcome']}, {key['model']}", rows)
        for key, rows in parts(tried, ["model", "outcome"], MOST_SEARCHES)
    ]
    if searches := [search for search in searches if search.variances]:
        caption = (
            "How well each prior predicts the events of people who were left out of the fit, as log-likelihood"
            " against the best. On a flat curve the data do not settle how much to shrink."
        )
        caption += cut_short(searches, MOST_SEARCHES, "cross_validation")
        sheet = _sheet(searches, focus.study.cross_validation.search == "grid")
        yield Figure("cross_validation", "Cross-validation", caption, sheet)
    columns = {"Database": "database", "Outcome": "outcome", "Model": "model"}
    yield from listing(
        "Prior variances",
        focus.results["hyperparameters"],
        columns
        | {
            "Name": lambda row: spaced(row["name"]),
            "Value": lambda row: f"{row['value']:.2g}",
            "Chosen by": "chosen_by",
            "Curve": lambda row: spaced(row["curve"] or ""),
        },
        "hyperparameters",
        "On the scale of log ratios. A smaller variance shrinks more.",
    )


def _search(title: str, rows: pa.Table) -> Search:
    variances = {name: numbers(rows, name) for name in STARTING_VARIANCES}
    scores = numbers(rows, "log_likelihood")
    searched = {spaced(name).capitalize(): each for name, each in variances.items() if each.min() < each.max()}
    return Search(title, searched, np.nanmax(scores) - scores)


def _sheet(searches: list[Search], grid: bool) -> Sheet:
    """Three variances are shown as two surfaces."""
    views = []
    for search in searches:
        first, *others = search.variances
        views += [(search, [first, other]) for other in others] or [(search, [first])]
    legend = {"Chosen": CHOSEN} | ({} if grid else {"First tried": START, "Each new best": PATH})
    if any(len(names) > 1 for _, names in views):
        legend |= {name: _shade(colour, grid) for name, colour in zip(SHADE_NAMES, SHADES, strict=True)}
    sheet = Sheet(len(views), legend, columns=2 if grid else 3, tall=150)
    for search, names in views:
        _draw(sheet, search, names, grid)
    return sheet


def _shade(colour: str, grid: bool) -> Style:
    return Style(GREY, "square" if grid else "circle", fill=colour, weight=0.3 if grid else 0.6)


def _draw(sheet: Sheet, search: Search, names: list[str], grid: bool) -> None:
    x = search.variances[names[0]]
    path = search.loss <= np.fmin.accumulate(search.loss)
    if len(names) == 1:
        y = -search.loss
        plot = sheet.plot(search.title, axes.logarithmic(names[0], x), axes.linear("Log-likelihood", y, -1))
        plot.line(np.sort(x), y[np.argsort(x)], SERIES[0]._replace(weight=2))
        if not grid:
            plot.line(x[path], y[path], PATH)
        plot.points(x, y, SERIES[0], 2.4)
    else:
        y = search.variances[names[1]]
        (left, right), (bottom, top) = (_cell(values) if grid else (values, values) for values in (x, y))
        plot = sheet.plot(
            search.title, axes.logarithmic(names[0], left, right), axes.logarithmic(names[1], bottom, top)
        )
        if not grid:
            plot.line(x[path], y[path], PATH)
        best = _best_at_each_spot(x, y, search.loss)
        for shade, colour in reversed(list(enumerate(SHADES))):
            own = best[np.searchsorted(LOSSES, search.loss[best]) == shade]
            if grid:
                plot.boxes(left[own], bottom[own], right[own], top[own], _shade(colour, grid))
            else:
                plot.points(x[own], y[own], _shade(colour, grid), 3.6)
    if not grid:
        plot.points(x[0], y[0], START, 5.5)
    plot.points(x[chosen := np.nanargmin(search.loss)], y[chosen], CHOSEN, 6.5)


def _cell(values: Floats) -> tuple[Floats, Floats]:
    """The edges of the cells of an even grid on the log scale."""
    levels = np.unique(values)
    half = np.sqrt(levels[1] / levels[0])
    return values / half, values * half


def _best_at_each_spot(x: Floats, y: Floats, loss: Floats) -> Ints:
    """Over a third variance, if there is one."""
    order = np.argsort(loss, kind="stable")
    return np.asarray(order[np.unique((x + 1j * y)[order], return_index=True)[1]])
