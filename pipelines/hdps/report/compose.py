"""Puts the hd-PS report together."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa

from rxvigil.pipelines.hdps.report import balance, effects
from rxvigil.pipelines.hdps.report.answer import answer, trust
from rxvigil.pipelines.hdps.report.focus import MEANINGS, Focus, method_of
from rxvigil.pipelines.hdps.report.methods import methods
from rxvigil.pipelines.hdps.study import HdpsStudy
from rxvigil.pipelines.report.closing import data_quality, rerun
from rxvigil.pipelines.report.controls import MOST_FUNNELS, controls_figure
from rxvigil.pipelines.report.flow import MOST_FLOWS, Box, Flow, flow_figures
from rxvigil.pipelines.report.page import CAUTIONS, Block, listing, write_report
from rxvigil.pipelines.report.rows import Row, head, parts, where
from rxvigil.pipelines.report.wording import counted, definition, events_among, place, spaced
from rxvigil.pipelines.results.table import Results
from rxvigil.pipelines.results.text import count, percentage, ratio


def report(study: HdpsStudy, results: Results, notes: Sequence[str], folder: Path) -> None:
    focus = Focus(study, results)
    sections = {
        "The answer": answer(focus),
        "How far to trust it": trust(focus, notes),
        "Estimates": effects.estimates(focus),
        "Cohort": chain(_cohort(focus), balance.table_1(focus), data_quality(results)),
        "Balance": chain(balance.overlap(focus), balance.balance(focus), _compared(focus)),
        "Covariates": balance.covariates(focus),
        "Aggregation": effects.aggregation(focus),
        "Resampling": effects.resampling(focus),
        "Diagnostics": _diagnostics(focus),
        "Methods": methods(study),
        "Rerunning": rerun(study),
    }
    title = f"Risk with {focus.arms['treatment']} against {focus.arms['comparator']}"
    write_report(folder, "High-dimensional propensity score", title, _scope(focus), sections)


def _scope(focus: Focus) -> str:
    study, arms = focus.study, head(focus.results["cohort"])
    outcome = f"{definition(study.outcome or ())}, within {counted(study.follow_up_days, 'day')}"
    sizes = [f"{row['arm']}: {events_among(row, 'patients')}" for row in arms]
    cohorts = sizes if len(arms) == 2 else [counted(len(arms) // 2, "cohort")]
    return " · ".join([f"Outcome: {study.tables.patients.outcome if study.tables else outcome}", *cohorts])


def _cohort(focus: Focus) -> Iterator[Block]:
    flows = {
        place(key, "database", "period"): Flow(
            head(steps), [_arm(focus, row) for row in head(focus.table("cohort", **key))]
        )
        for key, steps in parts(focus.results["attrition"], ["database", "period"], MOST_FLOWS)
    }
    yield from flow_figures(flows, ["patients"], "From the first records to the two arms.")
    if len(focus.results["cohort"]) > 2 * MOST_FLOWS:
        names = ("database", "period", "arm", "patients", "events", "left_early")
        yield from listing(
            "Every cohort", focus.results["cohort"], {spaced(name).capitalize(): name for name in names}, "cohort"
        )


def _arm(focus: Focus, row: Row) -> Box:
    names = ["patients", "events", *["left_early"] * bool(focus.study.cdm)]
    return Box(focus.arms[row["arm"]], [f"{count(row, name)} {spaced(name)}" for name in names])


def _compared(focus: Focus) -> Sequence[Block]:
    return listing(
        "Who was compared",
        focus.table("adjustments", scenario=focus.scenario, strategy=focus.method["strategy"]),
        {
            "Cohort": lambda row: place(row, "database", "period"),
            "Analysis": method_of,
            "Treatment": "treatment_patients",
            "Comparator": "comparator_patients",
            "Share of the treated": lambda row: percentage(row["share_of_treated"]),
            "Largest weight": lambda row: ratio(row["largest_weight"]),
            "Effective size": lambda row: count(row, "effective_size"),
        },
        "adjustments",
    )


def _diagnostics(focus: Focus) -> Iterator[Block]:
    if "diagnostics" not in focus.results:
        return
    own = head(focus.leading("diagnostics", verdict=["pass", "fail"]))
    failed = [row for row in head(focus.table("diagnostics", verdict="fail")) if row not in own]
    yield from listing(
        "Checks",
        [*own, *failed],
        {
            "Cohort": lambda row: place(row, "database", "period"),
            "Scenario": "scenario",
            "Analysis": method_of,
            "Check": lambda row: spaced(row["diagnostic"]),
            "Figure": lambda row: ratio(row["figure"]),
            "Passes at": lambda row: (
                f"{row['threshold']:g} or {'more' if row['diagnostic'] == 'equipoise' else 'less'}"
            ),
            "Verdict": "verdict",
            CAUTIONS: lambda row: MEANINGS[row["diagnostic"]] * (row["verdict"] == "fail"),
        },
        "diagnostics",
        "Those of the leading analysis, and then the failures of the others. The figures are the largest standardised"
        " difference, the share of patients in equipoise, the least detectable ratio and the systematic error.",
    )
    if len(controls := focus.table("negative_controls", database=focus.database, scenario=focus.scenario)):
        both = pa.concat_tables([where(controls, adjustment="crude"), where(controls, **focus.method)])
        families = parts(both, ["period", "strategy", "adjustment"], MOST_FUNNELS)
        titled = {", ".join(filter(None, (method_of(key), place(key, "period")))): rows for key, rows in families}
        yield from controls_figure(titled, "log_se")
