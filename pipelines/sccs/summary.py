"""What the terminal shows of a case-series run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.cdm.settings import MAIN
from rxvigil.pipelines.results import text
from rxvigil.pipelines.results.table import Results
from rxvigil.pipelines.runner.design import Panel
from rxvigil.pipelines.sccs.study.study import SccsStudy

Row = Mapping[str, Any]
MOST_ROWS = 24
LEADING = 10
MEANINGS = {
    "end_of_observation": "events end observation",
    "time_stability": "the rate changes over calendar time",
    "rare_outcome": "too common for first_event_only",
    "pre_exposure": "events change who starts it",
    "day_0": "started on the day of events",
    "power": "too few events",
    "systematic_error": "the controls show bias",
}
REMEDIES = {
    "end_of_observation": "try `event_dependent_observation: true`",
    "time_stability": "try `season: spline` and `calendar: spline`",
    "pre_exposure": "add a pre-exposure window",
    "systematic_error": "read the calibrated intervals",
}


def summarise(study: SccsStudy, results: Results) -> list[Panel]:
    panels = [_cases(results["attrition"])]
    if "estimates" in results:
        panels += _estimates(study, results)
    elif "hyperparameters" in results:
        rows = _head(results["hyperparameters"])
        cells = [[_place(row), row["model"], row["name"], f"{row['value']:.3g}", row["chosen_by"]] for row in rows]
        panels.append(Panel("Prior variances", ["Outcome", "Model", "Name", "Value", "Chosen by"], cells))
    if "signals" in results and study.signals:
        panels += _signals(study.signals.threshold, study.signals.false_discovery_rate, results["signals"])
    if "diagnostics" in results:
        panels.append(_diagnostics(results["diagnostics"]))
    if "signal_changes" in results:
        changes = results["signal_changes"]
        cells = [[row["change"], _place(row), row["label"]] for row in _head(changes)]
        remarks = _more(changes, "signal_changes") if cells else ["No signal is new or gone."]
        panels.append(Panel("Since the earlier results", ["Change", "Outcome", "Drug"], cells, remarks))
    return panels


def _head(table: pa.Table, most: int = MOST_ROWS) -> list[Row]:
    return list(table[:most].to_pylist())


def _more(table: pa.Table, name: str, most: int = MOST_ROWS) -> list[str]:
    return [f"{len(table) - most:,} more in {name}.csv."] if len(table) > most else []


def _where(table: pa.Table, column: str, values: Sequence[object]) -> pa.Table:
    return table.filter(pc.is_in(table[column], pa.array(values, table[column].type)))


def _place(row: Row) -> str:
    return str(row["outcome"] if row["database"] == MAIN else f"{row['outcome']} ({row['database']})")


def _interval(row: Row, prefix: str = "") -> str:
    return text.ratio_with_interval(*(row[prefix + name] for name in ("rr", "lower", "upper")))


def _flags(row: Row) -> str:
    marks = [row["status"], row.get("diagnostics") or "pass"]
    return "; ".join(mark for mark in marks if mark not in ("ok", "pass", "not_assessed"))


def _cases(attrition: pa.Table) -> Panel:
    last = _where(attrition, "step", [pc.max(attrition["step"]).as_py()])
    cells = [[_place(row), text.count(row, "persons"), text.count(row, "events")] for row in _head(last)]
    return Panel("Cases", ["Outcome", "Persons", "Events"], cells, _more(last, "attrition"))


def _estimates(study: SccsStudy, results: Results) -> Iterator[Panel]:
    estimates = results["estimates"]
    estimates = estimates.filter(
        pc.invert(pc.is_in(estimates["outcome"], pa.array(study.negative_controls.outcomes, pa.string())))
    )
    named = list(study.exposures)
    if "contrasts" in results:
        named += [term for side in ("term", "reference") for term in pc.unique(results["contrasts"][side]).to_pylist()]
    title, shown = "Rate ratios (95% intervals)", _where(estimates, "term", named)
    if named:
        shown = shown.sort_by([("database", "ascending"), ("label", "ascending")])
    elif "signals" not in results or len(estimates) <= MOST_ROWS:
        title, shown = f"{title}, by wide lower bound", estimates.sort_by([("wide_lower", "descending")])
    if len(shown):
        yield _ratios(title, shown, "estimates", wide=study.drugs != "none")
    if "contrasts" in results:
        yield _ratios("Contrasts", results["contrasts"], "contrasts", wide=study.drugs != "none")


def _ratios(title: str, table: pa.Table, name: str, *, wide: bool) -> Panel:
    kinds = {"Ratio": ""} | ({"Wide": "wide_"} if wide else {})
    kinds |= {"Calibrated": "calibrated_"} if "calibrated_rr" in table.column_names else {}
    cells = [
        [
            " against ".join(row[side] for side in ("label", "reference_label") if row.get(side)),
            _place(row),
            row["model"],
            *(_interval(row, prefix) for prefix in kinds.values()),
            _flags(row),
        ]
        for row in _head(table)
    ]
    remarks = ["The wide estimate is barely shrunk; use it to judge what the data rule out."] * (
        wide and name == "estimates"
    )
    return Panel(title, ["Term", "Outcome", "Model", *kinds, "Flags"], cells, remarks + _more(table, name))


def _signals(threshold: float, rate: float, table: pa.Table) -> Iterator[Panel]:
    table = _where(table, "database", [table["database"][-1].as_py()])
    signals = table.filter(table["signal"])
    cells = [
        [row["label"], _place(row), f"{row['probability']:.2f}", _interval(row), _interval(row, "wide_"), _flags(row)]
        for row in _head(signals, LEADING)
    ]
    found = (
        f"{len(signals):,} of {len(table):,} pairs are signals,"
        f" at an expected false discovery rate of {100 * rate:g}% if there is no bias."
    )
    header = ["Drug", "Outcome", f"P(>{threshold:g})", "Ratio", "Wide", "Flags"]
    yield Panel("Signals", header, cells, [found, *_more(signals, "signals", LEADING)])

    apart = _where(table, "list", ["set_apart"])
    cells = [
        [row["label"], _place(row), text.ratio(row["before_rr"]), text.ratio(row["day_0_rr"]), _meaning(row["reason"])]
        for row in _head(apart, LEADING)
    ]
    if cells:
        header = ["Drug", "Outcome", "Days −30 to −1", "Day 0", "Why"]
        yield Panel("Set apart: the event seems to cause the drug", header, cells, _more(apart, "signals", LEADING))


def _meaning(reason: str) -> str:
    return "; ".join(MEANINGS[name] for name in reason.split("; "))


def _diagnostics(table: pa.Table) -> Panel:
    failed = _where(table, "verdict", ["fail"])
    cells = [
        [
            _place(row),
            row["term"] or "every estimate",
            row["diagnostic"],
            text.ratio_with_interval(row["figure"], row["lower"], row["upper"]),
            ": ".join(filter(None, (MEANINGS[row["diagnostic"]], REMEDIES.get(row["diagnostic"])))),
        ]
        for row in _head(failed)
    ]
    passing, unassessed = (len(_where(table, "verdict", [verdict])) for verdict in ("pass", "not_assessed"))
    passed = f"{passing:,} of {passing + len(failed):,} checks pass" + (
        f"; {unassessed:,} more could not be made." if unassessed else "."
    )
    header = ["Outcome", "Marks", "Check", "Figure", "Meaning"]
    return Panel(
        "Failed diagnostics" if cells else "Diagnostics", header, cells, [passed, *_more(failed, "diagnostics")]
    )
