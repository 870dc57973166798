"""Puts the case series' report together."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from rxvigil.pipelines.report.closing import data_quality, rerun
from rxvigil.pipelines.report.flow import MOST_FLOWS, Flow, flow_figures
from rxvigil.pipelines.report.page import Block, listing, write_report
from rxvigil.pipelines.report.rows import distinct, head, parts
from rxvigil.pipelines.report.wording import counted, events_among, listed, place
from rxvigil.pipelines.results.table import Results
from rxvigil.pipelines.sccs.report.all_drugs import all_drugs
from rxvigil.pipelines.sccs.report.answer import answer
from rxvigil.pipelines.sccs.report.focus import Focus
from rxvigil.pipelines.sccs.report.forests import forests
from rxvigil.pipelines.sccs.report.methods import methods
from rxvigil.pipelines.sccs.report.signals import signals
from rxvigil.pipelines.sccs.report.timing import onset, time_effects
from rxvigil.pipelines.sccs.report.trust import diagnostics, trust
from rxvigil.pipelines.sccs.report.tuning import tuning
from rxvigil.pipelines.sccs.study.study import SccsStudy

TITLE_LETTERS = 70


def report(study: SccsStudy, results: Results, notes: Sequence[str], folder: Path) -> None:
    focus = Focus(study, results)
    sections = {
        "The answer": answer(focus),
        "How far to trust it": trust(focus, notes),
        "Estimates": chain(forests(focus), all_drugs(focus)),
        "Signals": signals(focus),
        "Timing": chain(onset(focus), time_effects(focus)),
        "Diagnostics": diagnostics(focus),
        "Priors": tuning(focus),
        "Cases": _cases(focus),
        "Methods": methods(study),
        "Rerunning": rerun(study),
    }
    write_report(folder, "Self-controlled case series", _title(focus), _scope(focus), sections)


def _title(focus: Focus) -> str:
    outcomes = _named_or_counted(focus.outcomes, "outcome")
    terms = distinct(focus.named, "label") if len(focus.named) else list(focus.study.exposures)
    if not terms:
        return f"A screen of drugs against {outcomes}"
    return f"The risk of {outcomes} with {_named_or_counted(terms, 'exposure')}"


def _named_or_counted(names: Sequence[str], noun: str) -> str:
    return listed(names) if len(names) <= 3 and sum(map(len, names)) <= TITLE_LETTERS else counted(len(names), noun)


def _scope(focus: Focus) -> str:
    if len(focus.cases) > MOST_FLOWS:
        return f"{counted(len(focus.outcomes), 'outcome')} in {counted(len(focus.study.cdm), 'database')}"
    return " · ".join(
        f"{place(row, 'outcome', 'database')}: {events_among(row, 'persons')}" for row in head(focus.cases)
    )


def _cases(focus: Focus) -> Iterator[Block]:
    populations = parts(focus.results["attrition"], ["outcome", "database"], MOST_FLOWS)
    flows = {place(key, "outcome", "database"): Flow(head(steps)) for key, steps in populations}
    caption = "From the outcome's records to the events that were analysed."
    yield from flow_figures(flows, ["persons", "events"], caption)
    if len(focus.cases) > MOST_FLOWS:
        columns = {"Database": "database", "Outcome": "outcome", "Persons": "persons", "Events": "events"}
        yield from listing("Cases", focus.cases, columns, "attrition")
    yield from data_quality(focus.results)
