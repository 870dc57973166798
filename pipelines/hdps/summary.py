"""The main results, for the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rxvigil.pipelines.cdm.settings import POOLED
from rxvigil.pipelines.hdps.model.cohorts import Key
from rxvigil.pipelines.hdps.study import HdpsStudy
from rxvigil.pipelines.hdps.tables.estimates import identity
from rxvigil.pipelines.hdps.tables.rows import Row
from rxvigil.pipelines.results.table import Results
from rxvigil.pipelines.results.text import BLANK, count, percentage, ratio, ratio_with_interval
from rxvigil.pipelines.runner.design import Panel

MANY_LEAVE = 0.05


def summarise(study: HdpsStudy, results: Results) -> Sequence[Panel]:
    panels = [_cohort(results["cohort"].to_pylist())] if "cohort" in results else []
    if "estimates" in results:
        panels.append(_estimates(results))
    if "resampling" in results:
        panels.append(_resampling(study, results["resampling"].to_pylist()))
    return panels


def many_leave(results: Results) -> bool:
    """Whether over 5% of any cohort leave before the end of follow-up, so that Kaplan–Meier ratios should lead."""
    excess: dict[tuple[str, str], float] = defaultdict(float)
    for row in results["cohort"].to_pylist():
        if row["patients"]:
            excess[row["database"], row["period"]] += (row["left_early"] or 0) - MANY_LEAVE * row["patients"]
    return any(each > 0 for each in excess.values())


def failed_checks(results: Results) -> dict[tuple[str, ...], dict[str, None]]:
    """By analysis. A pooled estimate also bears its databases' failures of balance and equipoise."""
    failed: dict[tuple[str, ...], dict[str, None]] = {}
    for row in results["diagnostics"].to_pylist() if "diagnostics" in results else ():
        if row["verdict"] == "fail":
            for database in (row["database"], *[POOLED] * (row["diagnostic"] in ("balance", "equipoise"))):
                failed.setdefault(identity(row | {"database": database}), {})[row["diagnostic"]] = None
    return failed


def _varying(rows: Sequence[Row]) -> list[str]:
    return [name for name in Key._fields if len({row.get(name) for row in rows}) > 1]


def _cohort(rows: Sequence[Row]) -> Panel:
    names, counts = [*_varying(rows), "arm"], ("patients", "events", "left_early")
    cells = [[*(row[name] for name in names), *(count(row, name) for name in counts)] for row in rows]
    return Panel("Cohort", [*map(str.capitalize, names), "Patients", "Events", "Left early"], cells)


def _estimates(results: Results) -> Panel:
    rows, failed = results["estimates"].to_pylist(), failed_checks(results)
    prefixes = {"Kaplan–Meier ratio": "km_"} if many_leave(results) else {}
    prefixes["Risk ratio"] = ""
    if "calibration" in results:
        prefixes["Calibrated"] = "calibrated_"
    names = [*_varying(rows), "strategy", "adjustment"]

    def cells(row: Row) -> Iterator[str]:
        yield from (row[name] for name in names)
        for prefix in prefixes.values():
            yield ratio_with_interval(*(row[prefix + name] for name in ("rr", "lower", "upper")))
        yield BLANK if row["risk_difference"] is None else f"{1000 * row['risk_difference']:+.1f}"
        status = [] if row["status"] == "ok" else [row["status"]]
        yield ", ".join(status + [f"fails {name.replace('_', ' ')}" for name in failed.get(identity(row), ())])

    header = [*map(str.capitalize, names), *prefixes, "Per 1,000", "Remarks"]
    return Panel(
        "Treatment against comparator, with 95% intervals",
        header,
        [list(cells(row)) for row in rows],
        list(remarks(results)),
    )


def remarks(results: Results) -> Iterator[str]:
    if many_leave(results):
        yield f"Over {MANY_LEAVE:.0%} left before the end of follow-up, so go by the Kaplan–Meier ratio."
    selected = [row for row in results["covariates"].to_pylist() if row["selected"]]
    for flag, meaning in (("treatment_proxy", "proxies of the treatment"), ("likely_instrument", "likely instruments")):
        if flagged := {(row["dimension"], row["code"]) for row in selected if row[flag]}:
            yield f"Selected codes that are {meaning}: {len(flagged)}. See {flag} in `covariates`."


def _resampling(study: HdpsStudy, rows: Sequence[Row]) -> Panel:
    rows = [row for row in rows if row["strategy"] == study.leading_strategy]
    names = [*(name for name in _varying(rows) if name != "scenario"), "scheme"]
    lines: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for row in rows:
        lines[*(row[name] for name in names), percentage(row["share"], 0), ratio(row["reference"])].append(
            ratio(row["geometric_mean_rr"])
        )
    header = [*map(str.capitalize, names), "Kept", "Reference", *study.scenarios]
    title = f"Resampling: geometric mean risk ratio by scenario ({study.leading_strategy})"
    return Panel(title, header, [[*line, *ratios] for line, ratios in lines.items()])
