"""The leading estimates under each model, and in each database."""

from collections.abc import Iterator, Sequence

from rxvigil.pipelines.cdm.settings import POOLED
from rxvigil.pipelines.report.canvas import PLAIN, SERIES
from rxvigil.pipelines.report.forest import Forest, Line
from rxvigil.pipelines.report.page import CAUTIONS, Block, listing
from rxvigil.pipelines.report.rows import Row, grouped, head, interval, where
from rxvigil.pipelines.report.wording import estimate
from rxvigil.pipelines.results import text
from rxvigil.pipelines.sccs.report.focus import MOST_NAMED, Focus, caution_cell, cautions, strongest

MODELS = {"separate": SERIES[1], "hierarchical": SERIES[0], "aggregated": PLAIN}
FEW_OUTCOMES = 3
"""Up to this many, a leading drug is shown with them all."""
MEANINGS = {
    "separate": "the separate model fits each outcome alone",
    "hierarchical": "the hierarchical one lets related outcomes borrow from each other",
    "aggregated": "the aggregated one counts a group's outcomes as one",
}


def forests(focus: Focus) -> Iterator[Block]:
    if not focus.featured:
        return
    shrunk = focus.study.drugs != "none" or bool(focus.groups)
    forest = Forest("Rate ratio", MODELS, ["Ratio (95% interval)", *["Wide"] * shrunk])
    rows = _under_every_model(focus, "estimates", focus.featured)
    caption = "The terms that the study names."
    if not 0 < len(focus.named) <= MOST_NAMED:
        caption = "The pairs that come nearest to showing harm. They are picked from many, so chance flatters them."
    if len(models := {row["model"] for row in rows}) > 1:
        caption += " " + "; ".join(words for model, words in MEANINGS.items() if model in models).capitalize() + "."
    yield from forest.figures("forest", "Rate ratios", caption, _by_model(rows, shrunk))
    if contrasts := head(strongest(focus.preferred("contrasts"), MOST_NAMED)):
        rows = with_diagnostics(focus, _under_every_model(focus, "contrasts", contrasts))
        caption = "The first term's rate ratio over the second's."
        yield from forest.figures("contrasts", "Contrasts", caption, _by_model(rows, shrunk))
    if focus.database == POOLED:
        series = {"one database": SERIES[0], POOLED: PLAIN._replace(shape="diamond")}
        caption = "The pooled estimate fits every database's cases under one prior."
        groups = dict(_by_database(focus, shrunk))
        yield from forest._replace(series=series).figures("databases", "By database", caption, groups)
    yield from listing(
        "The leading estimates in full",
        _own_rows(focus),
        {
            "Term": "label",
            "Outcome": "outcome",
            "Exposed events": lambda row: text.count(row, "exposed_events"),
            "Ratio": estimate,
            "Wide": lambda row: estimate(row, "wide_") * shrunk,
            "Bootstrap": _bootstrap,
            "Calibrated": lambda row: estimate(row, "calibrated_"),
            CAUTIONS: caution_cell,
        },
        "estimates",
        "From the hierarchical model where there is one." * bool(focus.groups)
        + " A bootstrap interval of a shrunk estimate is too narrow where data are few."
        * (shrunk and focus.study.bootstrap.replicates > 0),
    )


def with_diagnostics(focus: Focus, contrasts: Sequence[Row]) -> list[Row]:
    """A contrast is marked by whatever marks either of its terms."""
    if not contrasts:
        return []
    terms = [row[side] for row in contrasts for side in ("term", "reference")]
    own = focus.table("estimates", term=terms, outcome=[row["outcome"] for row in contrasts])
    marks = {(row["term"], row["outcome"]): row.get("diagnostics") or "" for row in head(own)}

    def mark(row: Row) -> str:
        both = (marks.get((row[side], row["outcome"]), "").partition("failed: ")[2] for side in ("term", "reference"))
        return "failed: " + "; ".join(dict.fromkeys(name for each in both for name in each.split("; ")))

    return [{**row, "diagnostics": mark(row)} for row in contrasts]


def _title(row: Row) -> str:
    return " against ".join(filter(None, (row["label"], row.get("reference_label")))) or "Any drug"


def _under_every_model(focus: Focus, name: str, leading: Sequence[Row]) -> list[Row]:
    """By term and outcome, with a group's aggregated estimate after its outcomes'."""
    wanted: dict[str, dict[str, None]] = {}
    for row in leading:
        few = focus.outcomes if len(focus.outcomes) <= FEW_OUTCOMES else []
        wanted.setdefault(_title(row), {}).update(dict.fromkeys([*few, row["outcome"]]))
    groups = focus.groups or dict.fromkeys(focus.study.outcome_groups or ["all"], focus.outcomes)
    for outcomes in wanted.values():
        outcomes.update({group: None for group, members in groups.items() if not outcomes.keys().isdisjoint(members)})
    rows = focus.table(
        name, term=[row["term"] for row in leading], outcome=[it for each in wanted.values() for it in each]
    )
    found = grouped(({**row, "title": _title(row)} for row in head(rows)), "title", "outcome")
    return [row for title, outcomes in wanted.items() for each in outcomes for row in found.get((title, each), [])]


def _by_model(rows: Sequence[Row], shrunk: bool) -> dict[str, list[Line]]:
    several = len({row["model"] for row in rows}) > 1
    return {
        title: [_line(row, row["outcome"] + f", {row['model']}" * several, row["model"], shrunk) for row in own]
        for (title,), own in grouped(rows, "title").items()
    }


def _line(row: Row, label: str, series: str, shrunk: bool) -> Line:
    return Line(label, series, interval(row), interval(row if shrunk else {}, "wide_"), cautions(row))


def _in_every_database(focus: Focus, name: str) -> dict[tuple[str, ...], list[Row]]:
    terms, outcomes = ([row[column] for row in focus.featured] for column in ("term", "outcome"))
    return grouped(head(where(focus.results[name], term=terms, outcome=outcomes)), "term", "outcome")


def _by_database(focus: Focus, shrunk: bool) -> Iterator[tuple[str, list[Line]]]:
    estimates = _in_every_database(focus, "estimates")
    spreads = _in_every_database(focus, "heterogeneity") if "heterogeneity" in focus.results else {}
    for pair in focus.featured:
        key = pair["term"], pair["outcome"]
        spread = "".join(f" (I² {text.percentage(row['i2'], 0)})" for row in spreads.get(key, []))
        rows = {row["database"]: row for row in reversed(estimates.get(key, [])) if row["model"] == pair["model"]}
        yield (
            f"{_title(pair)} with {pair['outcome']}{spread}",
            [
                _line(rows[name], name, POOLED if name == POOLED else "one database", shrunk)
                for name in (*focus.study.cdm, POOLED)
                if name in rows
            ],
        )


def _own_rows(focus: Focus) -> list[Row]:
    """A featured pair may come from `signals`, which has no bootstrap."""
    estimates = _in_every_database(focus, "estimates")
    return [
        next((row for row in estimates.get((pair["term"], pair["outcome"]), []) if _same_fit(row, pair)), pair)
        for pair in focus.featured
    ]


def _same_fit(one: Row, other: Row) -> bool:
    return all(one[name] == other[name] for name in ("database", "model", "rr"))


def _bootstrap(row: Row) -> str:
    return (
        "" if row.get("boot_lower") is None else f"{text.ratio(row['boot_lower'])} to {text.ratio(row['boot_upper'])}"
    )
