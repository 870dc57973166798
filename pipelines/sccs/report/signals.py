"""The signal list, the pairs that are set apart, and what has changed since the earlier results."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.report import explorer
from rxvigil.pipelines.report.page import CAUTIONS, Block, listing
from rxvigil.pipelines.report.rows import numbers
from rxvigil.pipelines.report.wording import estimate, spaced
from rxvigil.pipelines.results import text
from rxvigil.pipelines.sccs.report.focus import Focus, caution_cell

MOST_SET_APART = 15


def signals(focus: Focus) -> Iterator[Block]:
    if not focus.study.signals or not len(focus.results.get("signals", ())):
        return
    yield _every_pair(focus, focus.study.signals.threshold)
    yield from listing(
        "Set apart",
        focus.table("signals", list="set_apart"),
        {
            "Drug": "label",
            "Outcome": "outcome",
            "Days −30 to −1": lambda row: estimate(row, "before_"),
            "Day 0": lambda row: estimate(row, "day_0_"),
            "On the drug, wide": lambda row: estimate(row, "wide_"),
            CAUTIONS: caution_cell,
        },
        "signals",
        "Rate ratios before the drug is started and on its first day. A drug cannot cause what comes before it, so"
        " these pairs have no rank and are outside the discovery rate.",
        MOST_SET_APART,
    )
    if "signal_changes" in focus.results:
        columns = {"Change": "change", "Database": "database", "Drug": "label", "Outcome": "outcome"}
        wide = {"Wide ratio": lambda row: text.ratio(row["wide_rr"])}
        changes = listing(
            "Since the earlier results", focus.results["signal_changes"], columns | wide, "signal_changes"
        )
        yield changes[0] if changes else "No signal is new or gone since the earlier results."


def _every_pair(focus: Focus, threshold: float) -> explorer.Explorer:
    every = focus.results["signals"]
    rows = _shown(every, focus.database)
    verdicts = pc.if_else(rows["signal"], "signal", pc.if_else(pc.equal(rows["list"], "ranked"), "", "set apart"))
    marks = pc.binary_join_element_wise(rows["status"], rows["diagnostics"], "|")
    columns = [
        explorer.figures("Rank", numbers(rows, "rank"), "{:,.0f}".format),
        explorer.words("Drug", rows["label"]),
        explorer.words("Outcome", rows["outcome"]),
        *([explorer.words("Database", rows["database"])] if len(focus.study.cdm) > 1 else []),
        explorer.words("List", verdicts, spaced, "word"),
        explorer.figures(f"P(>{threshold:g})", numbers(rows, "probability").round(2), _probability),
        explorer.counts("Exposed events", rows, "exposed_events"),
        explorer.estimates("Ratio", rows),
        explorer.estimates("Wide", rows, "wide_"),
        *([explorer.estimates("Calibrated", rows, "calibrated_")] if "calibrated_rr" in rows.column_names else []),
        explorer.words(CAUTIONS, marks, _cautions, "caution"),
    ]
    caption = f"Ranked by the probability that the ratio is above {threshold:g}, assuming no bias."
    if len(rows) < len(every):
        caption += f" These are the likeliest {len(rows):,} of the {len(every):,} rows of `signals.csv`."
    return explorer.Explorer("Every pair", caption, len(rows), columns)


def _shown(signals: pa.Table, database: str) -> pa.Table:
    """With the leading database first."""
    kept = np.arange(len(signals))
    if len(signals) > explorer.MOST_ROWS:
        claim = numbers(signals, "probability") + numbers(signals, "signal")
        kept = np.sort(np.argsort(-claim, kind="stable")[: explorer.MOST_ROWS])
    later = pc.not_equal(signals["database"], database).to_numpy()[kept]
    return signals.take(kept[np.argsort(later, kind="stable")])


def _probability(value: float) -> str:
    """No probability is shown as a certainty."""
    return ">0.99" if value == 1 else "<0.01" if value == 0 else f"{value:.2f}"


def _cautions(marks: str) -> str:
    status, _, diagnostics = marks.partition("|")
    return caution_cell({"status": status, "diagnostics": diagnostics})
