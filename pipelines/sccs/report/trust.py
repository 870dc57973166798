"""How far the answer can be trusted, and the checks that say so."""

from collections.abc import Iterator, Sequence
from math import isfinite

import pyarrow as pa

from rxvigil.pipelines.report.closing import UNCALIBRATED, run_notes
from rxvigil.pipelines.report.controls import MOST_FUNNELS, controls_figure
from rxvigil.pipelines.report.page import CAUTIONS, Block, Finding, listing
from rxvigil.pipelines.report.rows import Row, grouped, head, numbers, parts, where
from rxvigil.pipelines.report.wording import counted, listed, place, spaced
from rxvigil.pipelines.results import text
from rxvigil.pipelines.sccs.report.focus import Focus
from rxvigil.pipelines.sccs.screening.verdicts import ALPHA, FAIL, NOT_ASSESSED, PASS
from rxvigil.pipelines.sccs.summary import MEANINGS, REMEDIES

DWARFING = 100
"""In Shaddox and others, the hierarchy still helped at 100 cases to 1, and no longer did at 670 to 1."""
LIMIT = Finding(
    "This is an observational study.",
    "Each person is their own control, which removes whatever about them stays the same. It does not remove what"
    " changes with treatment, such as the illness that a drug is given for.",
)


def trust(focus: Focus, notes: Sequence[str]) -> Iterator[Block]:
    if "estimates" in focus.results:
        yield from _checks(focus)
        estimates = focus.results["estimates"]
        if "calibrated_rr" not in estimates.column_names or estimates["calibrated_rr"].null_count == len(estimates):
            yield UNCALIBRATED
        yield from _disagreement(focus)
        yield from _dwarfed(focus)
        yield LIMIT
    yield from run_notes(notes)


def _checks(focus: Focus) -> Iterator[Finding]:
    if not focus.study.diagnostics or "diagnostics" not in focus.results:
        yield Finding("The design's assumptions were not checked.", "", ["Any estimate may be biased, unmarked."])
    if "diagnostics" not in focus.results:
        return
    checks = focus.results["diagnostics"]
    passed, failed, unknown = (where(checks, verdict=verdict) for verdict in (PASS, FAIL, NOT_ASSESSED))
    doubts = []
    for (name,), rows in grouped(
        head(failed.select(["diagnostic", "term", "outcome", "database"])), "diagnostic"
    ).items():
        places = listed(_checked(focus, row) for row in rows)
        doubts.append("; ".join(filter(None, (f"For {places}, {MEANINGS[name]}", REMEDIES.get(name)))) + ".")
    detail = f"{counted(len(unknown), 'check')} could not be made. " * bool(len(unknown))
    detail += "Every estimate that a failure touches is marked." * bool(doubts)
    yield Finding(
        f"The study passes {len(passed):,} of {counted(len(checks), 'check')} of its assumptions.", detail, doubts
    )


def _checked(focus: Focus, row: Row) -> str:
    outcome = row["outcome"] if row["outcome"] in focus.sizes else f"the aggregate “{row['outcome']}”"
    pair = " with ".join(filter(None, (row["term"], outcome)))
    return " in ".join(filter(None, (pair, place(row, "database"))))


def _disagreement(focus: Focus) -> Iterator[Finding]:
    if "heterogeneity" in focus.results and len(table := focus.results["heterogeneity"]):
        differing = table.filter(numbers(table, "p") < ALPHA)
        leading = {(row["term"], row["outcome"]) for row in focus.featured}
        rows = head(where(differing, term=sorted({term for term, _ in leading if term})))
        names = [f"{row['label']} with {row['outcome']}" for row in rows if (row["term"], row["outcome"]) in leading]
        yield Finding(
            f"The answer pools {len(focus.study.cdm)} databases.",
            f"They disagree on {len(differing):,} of {counted(len(table), 'pair')} (p < {ALPHA}), where chance alone"
            f" would give about {ALPHA * len(table):,.0f}.",
            [f"They disagree on {listed(names)}; read each database's own estimate."] * bool(names),
        )


def _dwarfed(focus: Focus) -> Iterator[Finding]:
    sizes, found = focus.sizes, []
    for members in focus.groups.values():
        largest = max(members, key=lambda name: sizes[name] if isfinite(sizes[name]) else 0)
        if rare := [name for name in members if sizes[name] * DWARFING < sizes[largest]]:
            found.append(f"{largest} has over {DWARFING} times the cases of {listed(rare, most=3)}")
    if found:
        yield Finding(
            "The hierarchy adds little over aggregating where one outcome dwarfs another.",
            f"Here {listed(found, most=3)}. A rare outcome's hierarchical estimates may then just repeat the common"
            " one's, and say little about the rare outcome itself; its wide estimates show what its own cases say.",
        )


def diagnostics(focus: Focus) -> Iterator[Block]:
    if "diagnostics" in focus.results:
        checks = focus.results["diagnostics"]
        columns = {"Database": "database", "Outcome": "outcome", "Exposure": "term"}
        yield from listing(
            "Checks of the design's assumptions",
            pa.concat_tables(where(checks, verdict=verdict) for verdict in (FAIL, NOT_ASSESSED, PASS)),
            columns
            | {
                "Check": lambda row: spaced(row["diagnostic"]),
                "Figure": _figure,
                "Passes when": "threshold",
                "Verdict": lambda row: spaced(row["verdict"]),
                CAUTIONS: lambda row: MEANINGS[row["diagnostic"]] * (row["verdict"] == FAIL),
            },
            "diagnostics",
            "Failures come first. A check with no exposure concerns all of an outcome's estimates.",
        )
    if len(controls := focus.table("negative_controls")):
        yield from controls_figure(dict(_families(focus, controls)), "se")


def _figure(row: Row) -> str:
    return text.ratio_with_interval(row["figure"], row["lower"], row["upper"])


def _families(focus: Focus, controls: pa.Table) -> list[tuple[str, pa.Table]]:
    """The controls that calibrate the same estimates: control drugs by outcome, and control outcomes by term."""
    terms = list(dict.fromkeys(row["term"] for row in focus.featured))
    outcomes = where(controls, outcome=list(focus.study.negative_controls.outcomes), term=terms)
    drugs = where(controls, outcome=focus.outcomes)
    families = [(f"Control outcomes, {key['label']}", rows) for key, rows in parts(outcomes, ["label"], MOST_FUNNELS)]
    families += [(f"Control drugs, {key['outcome']}", rows) for key, rows in parts(drugs, ["outcome"], MOST_FUNNELS)]
    return families[:MOST_FUNNELS]
