"""The estimates: by analysis, as k grows, under each aggregation, and in resampled cohorts."""

from collections.abc import Iterator

import numpy as np

from rxvigil.pipelines.hdps.report.focus import MOST_COHORTS, Focus, method_of
from rxvigil.pipelines.hdps.report.methods import SCHEMES
from rxvigil.pipelines.report import axes
from rxvigil.pipelines.report.canvas import PLAIN, SERIES, SHADE
from rxvigil.pipelines.report.forest import Forest, Line
from rxvigil.pipelines.report.page import Block, Figure, listing
from rxvigil.pipelines.report.plots import Sheet
from rxvigil.pipelines.report.rows import Row, grouped, head, interval, numbers, parts, where
from rxvigil.pipelines.report.wording import cut_short, place, spaced
from rxvigil.pipelines.results.text import BLANK, count, percentage, ratio

ADJUSTMENTS = {"crude": PLAIN, "deciles": SERIES[0], "matching": SERIES[1], "weighting": SERIES[2]}
MOST_PATHS = 6


def _line(focus: Focus, row: Row, label: str) -> Line:
    return Line(label, row["adjustment"], interval(row, focus.prefix), cautions=focus.cautions(row))


def _forest(focus: Focus) -> Forest:
    return Forest(focus.measure, ADJUSTMENTS, ["Ratio (95% interval)"])


def estimates(focus: Focus) -> Iterator[Block]:
    rows = head(focus.table("estimates", scenario=focus.scenario))
    rows.sort(key=lambda row: row["database"] != focus.database)
    groups = {
        place(own[0], "database", "period"): (
            [_line(focus, own[0], "every analysis")]
            if own[0]["status"] == "empty_arm"
            else [_line(focus, row, method_of(row)) for row in own]
        )
        for own in grouped(rows, "database", "period").values()
    }
    caption = (
        "Below 1, the outcome was less frequent with the treatment. Matching estimates the effect in the treated,"
        " weighting in everyone, and deciles among patients with like scores."
    ) + f" The scenario is “{focus.scenario}”." * (len(focus.study.scenarios) > 1)
    yield from _forest(focus).figures("forest", "Every strategy and adjustment", caption, groups)
    yield from _path(focus)


def _path(focus: Focus) -> Iterator[Figure]:
    if not len(rows := focus.table("selection_path", database=focus.database, scenario=focus.scenario)):
        return
    paths = parts(rows, ["period", "adjustment"], MOST_PATHS)
    sheet = Sheet(len(paths), {"Risk ratio": SERIES[0], "95% interval": SHADE})
    steps = np.unique(numbers(rows, "k"))
    x = axes.Axis("Covariates selected (k)", -0.3, len(steps) - 0.7, {at: f"{k:,.0f}" for at, k in enumerate(steps)})
    y = axes.ratios("Risk ratio", *(numbers(rows, name) for name in ("rr", "lower", "upper")))
    for key, path in paths:
        at = np.searchsorted(steps, numbers(path, "k"))
        plot = sheet.plot(place(key, "adjustment", "period"), x, y)
        plot.band(at, numbers(path, "lower"), numbers(path, "upper"))
        plot.level(1)
        plot.line(at, numbers(path, "rr"), SERIES[0])
        plot.points(at, numbers(path, "rr"), SERIES[0], 2.4)
    caption = "An estimate that is still moving at the largest k may be confounded by codes that were left out."
    caption += cut_short(paths, MOST_PATHS, "selection_path")
    yield Figure("selection_path", "The estimate as k grows", caption, sheet)


def aggregation(focus: Focus) -> Iterator[Block]:
    if len(focus.study.scenarios) > 1:
        rows = head(focus.table("estimates", database=focus.database, strategy=focus.method["strategy"]))
        groups = {
            place(own[0], "adjustment", "period"): [_line(focus, row, row["scenario"]) for row in own]
            for own in grouped(rows, "period", "adjustment").values()
        }
        caption = f"The {focus.strategy} strategy, under each way of grouping the codes."
        yield from _forest(focus).figures("scenarios", "Aggregation scenarios", caption, groups)
    yield from listing(
        "What the groupings reach",
        focus.table("aggregation"),
        {
            "Database": "database",
            "Scenario": "scenario",
            "Dimension": lambda row: spaced(row["dimension"]),
            "Grouping": "grouping",
            "Codes": lambda row: count(row, "codes"),
            "Groups": lambda row: count(row, "groups"),
            "Codes with no group": lambda row: percentage(row["unmapped_share"]),
        },
        "aggregation",
    )
    yield from listing(
        "Codes traced up the levels",
        focus.table("trace"),
        {
            "Cohort": lambda row: place(row, "database", "period"),
            "Traced": "traced",
            "Dimension": lambda row: spaced(row["dimension"]),
            "Grouping": "grouping",
            "Group": "label",
            "Prevalence": lambda row: percentage(row["prevalence"]),
            "Ratio to treatment": lambda row: ratio(row["treatment_ratio"]),
            "Ratio to outcome": lambda row: ratio(row["outcome_rr"]),
        },
        "trace",
        "Grouping makes a rare code common enough to select, and may dilute its ties to treatment and outcome.",
    )


def resampling(focus: Focus) -> Iterator[Block]:
    if not len(table := focus.table("resampling", strategy=focus.method["strategy"])):
        return
    cohorts = parts(table, ["database", "period"], MOST_COHORTS)
    series = {name: SERIES[number % len(SERIES)] for number, name in enumerate(focus.study.scenarios)}
    groups = {
        ": ".join(filter(None, (place(key, "database", "period"), _condition(own[0])))): [
            Line(row["scenario"], row["scenario"], (row["geometric_mean_rr"], *_spread(row)), cautions=_lost(row))
            for row in own
        ]
        for key, rows in cohorts
        for own in grouped(head(rows), "scheme", "share").values()
    }
    caption = "The geometric mean over replicates and their middle 95%, with selection and score redone in each."
    forest = Forest("Risk ratio", series, ["Mean (middle 95%)"])
    yield from forest.figures("resampling", "Smaller and rarer cohorts", caption, groups)
    yield from listing(
        "Distance from the reference ratio",
        where(table, scheme=list(SCHEMES)),
        {
            "Cohort": lambda row: place(row, "database", "period"),
            "Kept": _condition,
            "Scenario": "scenario",
            "Replicates estimated": "estimated",
            "Mean ratio": lambda row: ratio(row["geometric_mean_rr"]),
            "Reference": lambda row: ratio(row["reference"]),
            "Log distance": lambda row: BLANK if row["log_distance"] is None else f"{row['log_distance']:.3f}",
            "Change by grouping": lambda row: percentage(row["distance_change"] or None, 0),
        },
        "resampling",
        "A negative change means that grouping the codes brought the estimate nearer to the reference.",
    )


def _condition(row: Row) -> str:
    return f"{100 * row['share']:g}% of {SCHEMES[row['scheme']]}" if row["scheme"] in SCHEMES else "the whole cohort"


def _spread(row: Row) -> tuple[float | None, float | None]:
    return (row["low_rr"], row["high_rr"]) if row["estimated"] > 1 else (None, None)


def _lost(row: Row) -> list[str]:
    return ["some replicates gave no estimate, and are left out"] * (row["estimated"] < row["replicates"])
