"""The report's opening: what the study found, in plain words."""

from collections.abc import Collection, Iterator
from math import exp, sqrt

from rxvigil.pipelines.report import wording
from rxvigil.pipelines.report.closing import UNFINISHED
from rxvigil.pipelines.report.page import Block, Finding
from rxvigil.pipelines.report.rows import Row, head, where
from rxvigil.pipelines.report.wording import counted, estimate, listed
from rxvigil.pipelines.results.text import ratio
from rxvigil.pipelines.sccs.report.focus import Focus, failures, strongest
from rxvigil.pipelines.sccs.report.forests import with_diagnostics
from rxvigil.pipelines.sccs.study.study import Signals
from rxvigil.sccs_core.arrays import Z95

MOST_FINDINGS = 6
MOSTLY_PRIOR_SPAN = exp(2 * Z95 * sqrt(0.5))
"""Upper over lower bound, for a wide interval that keeps half of its prior's variance."""
ALONE = {"more": "more frequent", "less": "less frequent", None: "not clearly more or less frequent"}
CONTRASTED = {
    "more": "a higher relative rate",
    "less": "a lower relative rate",
    None: "not clearly a higher or lower relative rate",
}
UNESTIMATED = {
    "no_cases": "The outcome has no cases.",
    "not_identifiable": "The cases cannot tell this time from their other time.",
    "not_converged": "The fit did not converge.",
}


def answer(focus: Focus) -> Iterator[Block]:
    if "estimates" not in focus.results:
        yield UNFINISHED
        return
    yield from _named(focus)
    if focus.study.signals and "signals" in focus.results:
        yield from _screen(focus, focus.study.signals)
    elif not len(focus.named):
        yield "No drug was named in advance and there is no signal list, so these are the leading estimates of many."
        yield from (in_words(row, focus.study.exposures) for row in focus.featured)
    if "diagnostics" not in focus.results["estimates"].column_names:
        yield UNFINISHED
    yield "Ratios compare people's time on a drug with their own other time; intervals are at 95%." + (
        " Drugs' estimates are pulled toward 1, as most drugs are safe. The wide ones barely are, and the words"
        " above rest on them."
    ) * (focus.study.drugs != "none")


def _named(focus: Focus) -> Iterator[Block]:
    named = focus.named
    if len(named):
        probes = [name for name, exposure in focus.study.exposures.items() if exposure.window.precedes_exposure]
        at_risk = where(named, term=sorted(set(named["term"].to_pylist()) - set(probes)))
        named = at_risk if len(at_risk) else named
    for noun, rows in (("contrasts", focus.preferred("contrasts")), ("estimates", named)):
        shown = head(strongest(rows, MOST_FINDINGS))
        yield from (
            in_words(row, focus.study.exposures)
            for row in (with_diagnostics(focus, shown) if noun == "contrasts" else shown)
        )
        if len(rows) > MOST_FINDINGS:
            yield (
                f"Those are the {MOST_FINDINGS} of {len(rows):,} {noun} with the highest lower bounds, so chance"
                f" flatters them. `{noun}.csv` has them all."
            )


def _when(row: Row, exposures: Collection[str], than: str = "than") -> str:
    terms = [(row["term"], row["label"]), (row.get("reference"), row.get("reference_label"))]
    times = [f"in the window “{label}”" if term in exposures else f"on {label}" for term, label in terms if term]
    return f" {than} ".join(times) or "for any drug"


def in_words(row: Row, exposures: Collection[str]) -> Finding:
    subject, when = f"{row['outcome']}: ", _when(row, exposures)
    if row["status"] in UNESTIMATED:
        return Finding(f"{subject}no estimate {_when(row, exposures, 'against')}.", "", [UNESTIMATED[row["status"]]])
    doubts = [f"A check failed: {meaning}." for meaning in failures(row.get("diagnostics"))]
    # A contrast compares two relative rates, often of different people, and not how often events occur.
    wordings, measure = (CONTRASTED, "Their ratio is") if "reference" in row else (ALONE, "Rate ratio")
    figures = f"{measure} {estimate(row)}"
    figures += "." if estimate(row, "wide_") == estimate(row) else f"; wide {estimate(row, 'wide_')}."
    side = wording.direction(row, "wide_")
    shrunk = not {row["term"], row.get("reference", row["term"])} <= set(exposures)
    if shrunk and not side and (row["wide_upper"] or 0) > MOSTLY_PRIOR_SPAN * (row["wide_lower"] or 0):
        return Finding(
            f"{subject}too few events to judge the rate {_when(row, exposures, 'against')}.", figures, doubts
        )
    if row["status"] == "infinite":
        doubts.append("All the events fall on one side, so only one bound can be given.")
    return Finding(
        f"{subject}{wordings[side]} {when}.",
        f"{figures} {wording.ruled_out(row, 'wide_')}",
        doubts + wording.lost_in_calibration(row, "wide_"),
    )


def _pair(row: Row) -> str:
    return f"{row['label']} with {row['outcome']}"


def _screen(focus: Focus, settings: Signals) -> Iterator[Finding]:
    screened = focus.table("signals")
    signals, apart = where(screened, signal=True), where(screened, list="set_apart")
    pairs = counted(len(screened), "drug and outcome pair")
    if len(signals):
        leading = listed(
            f"{_pair(row)} ({ratio(row['wide_rr'])}{' ▲' * bool(failures(row['diagnostics']))})"
            for row in head(signals, 5)
        )
        yield Finding(
            f"The screen of {pairs} gives {counted(len(signals), 'signal')}.",
            f"{'The first' if len(signals) > 5 else 'In order'}, with wide ratios: {leading}. Were there no bias, at"
            f" most {100 * settings.false_discovery_rate:g}% of signals would be expected to have a true ratio below"
            f" {settings.threshold:g}. A signal is a reason to look closer, and no proof of harm.",
            list(_doubts_about_signals(focus)),
        )
    else:
        yield Finding(
            f"The screen of {pairs} gives no signal.",
            "That does not show the drugs to be safe: a pair's wide interval says how large an effect it may hide.",
        )
    if len(apart):
        names = listed([*map(_pair, head(apart, 3)), *[f"{len(apart) - 3:,} more"] * (len(apart) > 3)])
        yield Finding(
            f"Set apart: {counted(len(apart), 'pair')} in which the event seems to bear on the use of the drug.",
            f"The rate is unusual before the drug is started or on that day, as with a treatment: {names}."
            " The design cannot say whether these also do harm.",
        )


def _doubts_about_signals(focus: Focus) -> Iterator[str]:
    signals = focus.table("signals", signal=True)
    marks = signals["diagnostics"].to_pylist()
    meanings = {mark: failures(mark) for mark in dict.fromkeys(marks)}
    if marked := sum(bool(meanings[mark]) for mark in marks):
        reasons = "; ".join(dict.fromkeys(meaning for each in meanings.values() for meaning in each))
        yield f"A check failed for {marked:,} of them: {reasons}."
    if "negative_controls" in focus.results:
        controls = {
            (row["term"], row["outcome"]) for row in head(focus.table("negative_controls").select(["term", "outcome"]))
        }
        rows = head(signals.select(["term", "outcome", "label"]))
        if false := [_pair(row) for row in rows if (row["term"], row["outcome"]) in controls]:
            yield f"Among them are negative controls, which are believed to be false: {listed(false)}."
