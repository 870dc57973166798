"""Every drug at once, for a group's commonest and rarest outcomes."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.report import axes
from rxvigil.pipelines.report.canvas import SERIES, Style
from rxvigil.pipelines.report.page import Figure
from rxvigil.pipelines.report.plots import Sheet
from rxvigil.pipelines.report.rows import distinct, numbers, where
from rxvigil.pipelines.sccs.report.focus import Focus

MOST_GROUPS = 2
FEWEST_DRUGS = 3
AGGREGATED = Style("#98a2ad", "square")
RADII = (2.6, 2.1, 1.7, 1.5)
"""Later series are smaller, so that equal estimates do not hide each other."""


def all_drugs(focus: Focus) -> Iterator[Figure]:
    if "estimates" not in focus.results or focus.study.drugs == "none":
        return
    groups = focus.groups or {next(iter(focus.study.outcome_groups), "all"): focus.outcomes}
    for number, group in enumerate(list(groups)[:MOST_GROUPS]):
        series = {name: (style, _drugs(focus, rows)) for name, style, rows in _series(focus, group, groups[group])}
        series = {name: (style, rows) for name, (style, rows) in series.items() if len(rows)}
        if max((len(rows) for _, rows in series.values()), default=0) >= FEWEST_DRUGS:
            caption = (
                "Each drug has one place along the axis, the same in both plots. Hollow points have failed a check."
                " The lower plot shows what shrinkage hides, and how noisy rare drugs are without it."
            )
            caption += " Only the commonest outcomes and the rarest are drawn." * (len(groups[group]) > 3)
            caption += f" The study has {len(groups):,} groups." * (len(groups) > MOST_GROUPS)
            title = f"Every drug, for {group}" if len(groups) > 1 else "Every drug"
            yield Figure(f"all_drugs_{number + 1}" if number else "all_drugs", title, caption, _sheet(series))


def _drugs(focus: Focus, rows: pa.Table) -> pa.Table:
    return where(rows, term=sorted(set(distinct(rows, "term")) - focus.study.exposures.keys()))


def _series(focus: Focus, group: str, members: list[str]) -> Iterator[tuple[str, Style, pa.Table]]:
    yield f"{group}, aggregated", AGGREGATED, focus.table("estimates", model="aggregated", outcome=group)
    by_size = sorted(members, key=focus.sizes.__getitem__, reverse=True)
    shown = list(dict.fromkeys([*by_size[:2], by_size[-1]]))
    model = {"model": "hierarchical", "group": group} if focus.groups else {"model": "separate"}
    rows = focus.table("estimates", outcome=shown, **model)
    for outcome, style in zip(shown, SERIES, strict=False):
        yield f"{outcome}, {model['model']}", style, where(rows, outcome=outcome)


def _sheet(series: Mapping[str, tuple[Style, pa.Table]]) -> Sheet:
    every = pa.concat_tables(rows for _, rows in series.values())
    terms = pc.unique(every["term"])
    _, first = np.unique(pc.index_in(every["term"], terms).to_numpy(), return_index=True)
    in_order = terms.take(np.argsort(numbers(every, "rr")[first], kind="stable"))
    x = axes.linear("Drugs, in order of their shrunk estimates", 0, len(terms) + 1, least_step=1)
    x = x._replace(high=len(terms) + 1, ticks={at: words for at, words in x.ticks.items() if 0 < at <= len(terms)})
    sheet = Sheet(2, {name: style for name, (style, _) in series.items()}, columns=1, tall=190)
    for title, column in (("Shrunk estimates", "rr"), ("Wide estimates", "wide_rr")):
        plot = sheet.plot(title, x, axes.ratios("Rate ratio", numbers(every, column)))
        plot.level(1)
        for (style, rows), radius in zip(series.values(), RADII, strict=False):
            place, ratio = pc.index_in(rows["term"], in_order).to_numpy() + 1, numbers(rows, column)
            failed = np.zeros(len(rows), bool)
            if "diagnostics" in rows.column_names:
                failed = pc.starts_with(rows["diagnostics"], "failed").to_numpy()

            plot.points(place[~failed], ratio[~failed], style._replace(weight=0.8), radius)
            plot.points(place[failed], ratio[failed], style.hollow._replace(weight=0.8), radius)
    return sheet
