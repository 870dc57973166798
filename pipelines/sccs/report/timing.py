"""When events fall: by time since a drug's start, and by age, season and calendar time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.report import axes
from rxvigil.pipelines.report.canvas import GREY, INK, SERIES, SHADE, Style
from rxvigil.pipelines.report.page import Figure
from rxvigil.pipelines.report.plots import Sheet
from rxvigil.pipelines.report.rows import Row, numbers, parts
from rxvigil.pipelines.report.wording import cut_short, place
from rxvigil.pipelines.results.table import mask_column
from rxvigil.pipelines.sccs.report.focus import Focus

MOST_ONSETS = 12
MOST_CURVES = 9
WEEK = Style("#7fb2d6", "square", weight=0)
DAY_0 = Style("#8a3300", "square", weight=0)
HIDDEN = Style(GREY, "square", fill="none", weight=0.5)
EXPECTED = Style(INK, weight=1.2)
SCALES = {"age": "Age in years", "season": "Month", "calendar": "Year"}
MONTHS: dict[float, str] = {1: "Jan", 4: "Apr", 7: "Jul", 10: "Oct"}


def onset(focus: Focus) -> Iterator[Figure]:
    pairs = parts(focus.results["onset"], ["outcome", "term", "label"], MOST_ONSETS) if "onset" in focus.results else []
    if not (pairs := [(key, rows) for key, rows in pairs if np.nansum(numbers(rows, "events"))]):
        return
    least = focus.study.min_cell_count
    legend = {"Events in a week": WEEK, "On day 0 alone": DAY_0, "Expected if evenly spread": EXPECTED}
    sheet = Sheet(len(pairs), legend | ({f"Fewer than {least}": HIDDEN} if least > 1 else {}), tall=105)
    for key, rows in pairs:
        first, events, expected = (numbers(rows, name) for name in ("first_day", "events", "expected"))
        week = np.where(first > 0, np.ceil(first / 7), first / 7)
        # A hidden count is drawn at the same height whatever it is.
        hidden = np.where(pc.is_valid(rows[mask_column("events")]).to_numpy(), least - 1, np.nan)
        x = axes.Axis("Weeks from first use", week[0] - 0.7, week[-1] + 0.7, {at: f"{at}" for at in range(-12, 13, 6)})
        y = axes.linear("Events", 0, events, expected, hidden, least_step=1)
        plot = sheet.plot(f"{key['label']}, {key['outcome']}", x, y)
        for heights, style in ((hidden, HIDDEN), (events, WEEK), (np.where(week == 0, events, np.nan), DAY_0)):
            plot.boxes(week - 0.42, 0, week + 0.42, heights, style)
        for side in (week < 0, week > 0):
            plot.line(week[side], expected[side], EXPECTED)
    caption = (
        "For the named terms and the first pairs of each list, where a count can be shown. Events that rise after"
        " the start suggest an effect; a peak before it, or on day 0, suggests that the event led to the drug."
    )
    yield Figure("onset", "Events by time since exposure", caption, sheet)


def time_effects(focus: Focus) -> Iterator[Figure]:
    if not len(rows := focus.preferred("time_effects")):
        return
    curves = parts(rows, ["outcome", "source", "effect"], MOST_CURVES)
    sheet = Sheet(len(curves), {"Rate ratio": SERIES[0]._replace(shape=None), "95% interval": SHADE}, tall=130)
    for key, points in curves:
        _curve(sheet, key, points, getattr(focus.study, key["effect"]) == "spline")
    caption = "The fitted rate against that at a reference point, where the interval closes."
    caption += cut_short(curves, MOST_CURVES, "time_effects")
    yield Figure("time_effects", "Age, season and calendar time", caption, sheet)


def _curve(sheet: Sheet, key: Row, points: pa.Table, smooth: bool) -> None:
    at, rr, lower, upper = (numbers(points, name) for name in ("at", "rr", "lower", "upper"))
    scale = SCALES[key["effect"]] if smooth else f"{SCALES[key['effect']]}, at each group's start"
    x = (
        axes.Axis(scale, 0.5, 12.5, MONTHS)
        if key["effect"] == "season"
        else axes.linear(scale, at, spell="{:g}".format)
    )
    plot = sheet.plot(place(key, "effect", "outcome", "source"), x, axes.ratios("Rate ratio", rr, lower, upper))
    if smooth:
        plot.band(at, lower, upper)
        plot.line(at, rr, SERIES[0]._replace(weight=1.8))
    else:
        plot.whiskers(at, lower, upper, SHADE._replace(weight=4))
        plot.points(at, rr, SERIES[0], 2.4)
    plot.level(1)
