"""The figure of negative controls, which shows how much bias a study's design leaves."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.report import axes
from rxvigil.pipelines.report.canvas import GUIDE, SERIES
from rxvigil.pipelines.report.page import Figure
from rxvigil.pipelines.report.plots import Sheet
from rxvigil.pipelines.report.rows import numbers
from rxvigil.pipelines.report.wording import cut_short
from rxvigil.sccs_core.arrays import Z95, Floats

MOST_FUNNELS = 6


def controls_figure(families: Mapping[str, pa.Table], error: str) -> Iterator[Figure]:
    """`error` is the column of the log ratio's standard error."""
    if not families:
        return
    inside, outside = SERIES[:2]
    legend = {"Interval includes 1": inside, "Interval leaves out 1": outside, "Limits of chance (95%)": GUIDE}
    sheet = Sheet(len(families), legend)
    for title, controls in families.items():
        rr, se = numbers(controls, "rr"), _errors(controls, error)
        plot = sheet.plot(
            title, axes.ratios("Ratio", [*rr, 0.5, 2]), axes.linear("Standard error", 0, 1.15 * se[se < 3])
        )
        for side, end in ((-1, plot.x.low), (1, plot.x.high)):
            reach = min(plot.y.high, abs(np.log(end)) / Z95)
            plot.line([1, np.exp(side * Z95 * reach)], [0, reach], GUIDE)
        missed = (numbers(controls, "lower") > 1) | (numbers(controls, "upper") < 1)
        plot.points(rr[~missed], se[~missed], inside)
        plot.points(rr[missed], se[missed], outside)
    caption = (
        "Each point is an estimate whose true ratio is believed to be 1. With no bias, about 19 in 20 lie between the"
        " dashed lines. Calibration widens and shifts the study's intervals by the bias that these show."
    )
    caption += cut_short(families, MOST_FUNNELS, "negative_controls")
    yield Figure("negative_controls", "Negative controls", caption, sheet)


def _errors(controls: pa.Table, column: str) -> Floats:
    """One that is hidden is placed by its rounded interval."""
    with np.errstate(divide="ignore", invalid="ignore"):
        implied = np.log(numbers(controls, "upper") / numbers(controls, "lower")) / (2 * Z95)
    given = numbers(controls, column)
    return np.where(np.isnan(given) & np.isfinite(implied), implied, given)
