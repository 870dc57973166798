"""How alike the arms are, before and after adjustment, and which covariates the score was built from."""

from collections.abc import Iterator

import numpy as np

from rxvigil.pipelines.hdps.report.focus import MOST_COHORTS, Focus
from rxvigil.pipelines.hdps.report.methods import RANKINGS
from rxvigil.pipelines.hdps.tables.diagnostics import THRESHOLDS
from rxvigil.pipelines.report import axes
from rxvigil.pipelines.report.canvas import GREY, GUIDE, SERIES, Style
from rxvigil.pipelines.report.page import CAUTIONS, Block, Cell, Figure, listing
from rxvigil.pipelines.report.plots import Sheet
from rxvigil.pipelines.report.rows import Row, head, numbers, parts, where
from rxvigil.pipelines.report.wording import cut_short, place, spaced
from rxvigil.pipelines.results.text import BLANK, count, percentage, ratio

COHORT = ("database", "period")
MOST_PLOTS = 6
MOST_CHARACTERISTICS = 45
TOP_COVARIATES = 15
TREATED = Style("#8fbfe0", "square", weight=0)
COMPARED = Style("#a84300", weight=1.6)
HIDDEN = Style(GREY, "cross", weight=0.9)


def _titled(title: str, key: Row) -> str:
    return ", ".join(filter(None, (title, place(key, *COHORT))))


def table_1(focus: Focus) -> Iterator[Block]:
    if not len(adjusted := focus.leading("table1")):
        return
    for key, after in (cohorts := parts(adjusted, COHORT, MOST_COHORTS)):
        before = focus.table("table1", scenario=focus.scenario, adjustment="crude", **key)
        later = {_characteristic(row): row for row in head(after)}
        rows = [{**row, "after": later[_characteristic(row)]} for row in head(before) if _characteristic(row) in later]
        columns: dict[str, Cell] = {
            "Characteristic": lambda row: ": ".join(filter(None, (spaced(row["covariate"]), row["level"]))),
            "Treatment": lambda row: _summary(row, "treatment", counted=True),
            "Comparator": lambda row: _summary(row, "comparator", counted=True),
            "SMD": _difference,
            "Treatment, adjusted": lambda row: _summary(row["after"], "treatment", counted=False),
            "Comparator, adjusted": lambda row: _summary(row["after"], "comparator", counted=False),
            "SMD, adjusted": lambda row: _difference(row["after"]),
            CAUTIONS: lambda row: "unbalanced" * (abs(row["after"]["smd"] or 0) > THRESHOLDS["balance"]),
        }
        caption = (
            f"Patients (share) or mean (standard deviation), before and after {focus.method_name}. SMD is the"
            " standardised difference of the means."
        ) + cut_short(cohorts, MOST_COHORTS, "table1")
        yield from listing(
            _titled("Baseline characteristics", key), rows, columns, "table1", caption, MOST_CHARACTERISTICS
        )


def _characteristic(row: Row) -> tuple[str, str, str]:
    return row["source"], row["covariate"], row["level"]


def _summary(row: Row, arm: str, *, counted: bool) -> str:
    mean, sd = row[f"{arm}_mean"], row[f"{arm}_sd"]
    if row["continuous"]:
        return BLANK if mean is None or sd is None else f"{mean:,.1f} ({sd:,.1f})"
    patients = count(row, f"{arm}_patients")
    return percentage(mean) if not counted else patients if mean is None else f"{patients} ({percentage(mean)})"


def _difference(row: Row) -> str:
    return BLANK if row["smd"] is None else f"{row['smd']:z.2f}"


def overlap(focus: Focus) -> Iterator[Figure]:
    if not len(table := focus.table("overlap", scenario=focus.scenario)):
        return
    strategies = sorted(focus.study.strategies, key=focus.method["strategy"].__ne__)
    scores = [
        part for name in strategies for part in parts(where(table, strategy=name), [*COHORT, "strategy"], MOST_PLOTS)
    ]
    treatment, comparator = focus.arms.values()
    sheet = Sheet(
        len(scores[:MOST_PLOTS]),
        {f"Treatment: {treatment}": TREATED, f"Comparator: {comparator}": COMPARED, "Hidden count": HIDDEN},
    )
    for key, rows in scores[:MOST_PLOTS]:
        left, right = numbers(rows, "score_from"), numbers(rows, "score_to")
        counts = numbers(rows, "treatment_patients"), numbers(rows, "comparator_patients")
        treated, compared = (100 * each / (np.nansum(each) or 1) for each in counts)
        (score,) = head(focus.table("scores", scenario=focus.scenario, **key))
        title = _titled(f"{spaced(key['strategy'])} (c-statistic {ratio(score['c_statistic'])})", key)
        plot = sheet.plot(
            title, axes.linear("Propensity score", 0, 1), axes.linear("% of the arm", 0, treated, compared)
        )
        plot.boxes(left + 0.003, 0, right - 0.003, treated, TREATED)
        plot.line(np.column_stack([left, right]).ravel(), np.nan_to_num(compared).repeat(2), COMPARED)
        plot.points(((left + right) / 2)[np.isnan(treated + compared)], plot.y.high / 40, HIDDEN, 2)
    caption = "The arms can be compared only at scores that both have. Shares are of the counts that are not hidden."
    yield Figure("overlap", "Overlap of the scores", caption + cut_short(scores, MOST_PLOTS, "overlap"), sheet)


def balance(focus: Focus) -> Iterator[Figure]:
    if not len(table := focus.leading("balance", adjustment=list(focus.study.adjustments))):
        return
    limit = THRESHOLDS["balance"]
    comparisons = [
        part
        for name in focus.study.adjustments
        for part in parts(where(table, adjustment=name), [*COHORT, "adjustment"], MOST_PLOTS)
    ][:MOST_PLOTS]
    sheet = Sheet(len(comparisons), {"Balanced": SERIES[0], "Unbalanced": SERIES[1], f"Limit of {limit}": GUIDE})
    for key, rows in comparisons:
        before, after = (np.abs(numbers(rows, name)) for name in ("smd_before", "smd_after"))
        x, y = (axes.linear(name, 0, before, after, 1.2 * limit) for name in ("Difference before", "Difference after"))
        plot = sheet.plot(_titled(key["adjustment"], key), x, y)
        plot.level(limit)
        plot.plumb(limit)
        for own, style in ((after <= limit, SERIES[0]), (after > limit, SERIES[1])):
            plot.points(before[own], after[own], style._replace(weight=0.4), 2.2)
    caption = (
        f"Each covariate's absolute standardised difference between the arms, under the {focus.strategy} strategy."
        " Covariates with small counts are not drawn, but the check of balance includes them."
    )
    yield Figure("balance", "Balance before and after", caption + cut_short(comparisons, MOST_PLOTS, "balance"), sheet)


def covariates(focus: Focus) -> Iterator[Block]:
    if not len(selected := focus.table("covariates", scenario=focus.scenario, selected=True)):
        return
    columns: dict[str, Cell] = {
        "Rank": "rank",
        "Covariate": "label",
        "Code": lambda row: row["code"] * (row["code"] != row["label"]),
        "Dimension": lambda row: spaced(row["dimension"]),
        "Level": "level",
        "In treatment": lambda row: percentage(row["treatment_prevalence"]),
        "In comparator": lambda row: percentage(row["comparator_prevalence"]),
        "Ratio to outcome": lambda row: ratio(row["outcome_rr"]),
        CAUTIONS: lambda row: "; ".join(spaced(flag) for flag in ("likely_instrument", "treatment_proxy") if row[flag]),
    }
    caption = f"Ranked by {RANKINGS[focus.study.selection.rank_by]}."
    for key, rows in parts(selected, COHORT, MOST_COHORTS):
        yield from listing(_titled("The top covariates", key), rows, columns, "covariates", caption, TOP_COVARIATES)
