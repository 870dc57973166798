"""The report's opening: what the study found, and how far to trust it."""

from collections.abc import Iterator, Sequence

import numpy as np

from rxvigil.pipelines.cdm.settings import POOLED
from rxvigil.pipelines.hdps.report.focus import MEANINGS, MOST_COHORTS, Focus
from rxvigil.pipelines.hdps.stages.fit import FAILURES
from rxvigil.pipelines.hdps.summary import remarks
from rxvigil.pipelines.report import wording
from rxvigil.pipelines.report.closing import UNCALIBRATED, UNFINISHED, run_notes
from rxvigil.pipelines.report.page import Block, Finding
from rxvigil.pipelines.report.rows import Row, grouped, head, numbers, where
from rxvigil.pipelines.report.wording import counted, estimate, listed, place
from rxvigil.pipelines.results.text import ratio

LIMIT = Finding(
    "This is an observational study.",
    "The score balances what the claims record and what goes with it. Whatever else sways both the choice of drug and"
    " the outcome can still bias the ratio.",
)


def answer(focus: Focus) -> Iterator[Block]:
    if "estimates" not in focus.results:
        yield UNFINISHED
        return
    leading = focus.leading("estimates", database=focus.database)
    yield from (_finding(focus, row) for row in head(leading, MOST_COHORTS))
    pooled = ", pooled over the databases" * (focus.database == POOLED)
    yield (
        f"This is {focus.method_name}{pooled}. It leads because it is the study's fullest strategy with the first"
        " adjustment and scenario that the study lists, whatever its result. Intervals are at 95%."
    ) + f" `estimates.csv` has all {len(leading)} periods." * (len(leading) > MOST_COHORTS)


def _finding(focus: Focus, row: Row) -> Finding:
    subject = f"In the period “{row['period']}”, the outcome" if focus.study.periods else "The outcome"
    treatment, comparator = focus.arms.values()
    if reason := FAILURES.get(row["status"]):
        return Finding(f"{subject} could not be compared between the arms.", "", [f"Not estimated: {reason}."])
    if row[f"{focus.prefix}rr"] is None:
        hidden = "Adjustment left it the same as the crude ratio, which would give a small count back."
        return Finding(f"{subject} was compared between the arms, but the ratio is hidden.", hidden)
    side = wording.direction(row, focus.prefix) or "not clearly more or less"
    detail = [f"{focus.measure} {estimate(row, focus.prefix)}."]
    if None not in (figures := [row[name] for name in ("risk_difference", "rd_lower", "rd_upper")]):
        difference, lower, upper = (f"{1000 * each:+.1f}".replace("-", "−") for each in figures)
        uncorrected = ", not allowing for those who left early" * bool(focus.prefix)
        detail.append(f"Risk difference {difference} ({lower} to {upper}) in 1,000 patients{uncorrected}.")
    detail += [wording.ruled_out(row, focus.prefix), *_beside(focus, row)]
    doubts = [f"A check failed: {meaning}." for meaning in focus.failures(row)]
    doubts += ["One arm has no events, so only one bound can be given."] * (row["status"] == "infinite")
    return Finding(
        f"{subject} was {side} frequent with {treatment} than with {comparator}.",
        " ".join(filter(None, detail)),
        doubts + wording.lost_in_calibration(row, focus.prefix),
    )


def _beside(focus: Focus, row: Row) -> Iterator[str]:
    """What the same cohort gives unadjusted, and under the other choices."""
    same = focus.table("estimates", database=row["database"], period=row["period"])
    crude = head(where(same, adjustment="crude"))[0]
    if crude[f"{focus.prefix}rr"] is not None:
        yield f"Before adjustment the ratio was {estimate(crude, focus.prefix)}."
    ratios = numbers(where(same, adjustment=list(focus.study.adjustments)), f"{focus.prefix}rr")
    shown = ratios[np.isfinite(ratios) & (ratios > 0)]
    if len(shown) > 1:
        which = f"The {len(shown)}" if len(shown) == len(ratios) else f"{len(shown)} of the {len(ratios)}"
        yield f"{which} adjusted analyses give ratios from {ratio(shown.min())} to {ratio(shown.max())}."


def trust(focus: Focus, notes: Sequence[str]) -> Iterator[Block]:
    if "estimates" in focus.results:
        yield _checks(focus)
        if doubts := list(remarks(focus.results)):
            yield Finding("Bear in mind:", "", doubts)
        yield from list(_calibrated(focus)) or [UNCALIBRATED]
        yield LIMIT
    yield from run_notes(notes)


def _calibrated(focus: Focus) -> Iterator[Finding]:
    for row in head(focus.leading("estimates", database=focus.database), MOST_COHORTS):
        if row["calibrated_rr"] is not None:
            period = f" for “{row['period']}”" * bool(focus.study.periods)
            (null,) = head(focus.leading("calibration", database=focus.database, period=row["period"]))
            yield Finding(
                f"Calibrated, the risk ratio{period} is {estimate(row, 'calibrated_')}.",
                f"That allows for the bias seen in {counted(null['controls'], 'negative control outcome')}.",
            )


def _checks(focus: Focus) -> Finding:
    own, every = focus.leading("diagnostics"), focus.results["diagnostics"]
    made = where(own, verdict=["pass", "fail"])
    doubts = []
    for (name,), rows in grouped(head(where(own, verdict="fail")), "diagnostic").items():
        cohorts = listed(filter(None, (place(row, "database", "period") for row in rows)))
        doubts.append(f"{MEANINGS[name].capitalize()}{f' in {cohorts}' * bool(cohorts)}.")
    others = len(where(every, verdict="fail")) - len(where(own, verdict="fail"))
    detail = "They concern balance, equipoise, power and, with enough negative controls, systematic error."
    detail += f" The other analyses fail {counted(others, 'check')}, marked beside their estimates." * bool(others)
    passed = len(where(own, verdict="pass"))
    return Finding(
        f"The leading analysis passes {passed} of the {counted(len(made), 'check')} that could be made.", detail, doubts
    )
