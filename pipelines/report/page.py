"""What a report is made of, and how it is written as `report.html` and `figures/`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from rxvigil.pipelines.cdm.settings import MAIN
from rxvigil.pipelines.report import canvas
from rxvigil.pipelines.report.explorer import Explorer
from rxvigil.pipelines.report.rows import Row, head
from rxvigil.pipelines.results import text

if TYPE_CHECKING:
    from jinja2 import Environment

MOST_ROWS = 30
CAUTIONS = "Cautions"
"""The heading of the column that is set off from the others."""
_NUMBER = re.compile(r"([-+<\d,.%∞– ()]|e[-+]| to )*")
_CODE = re.compile("`([^`]+)`")


class Finding(NamedTuple):
    headline: str
    detail: str = ""
    cautions: Sequence[str] = ()


class Figure(NamedTuple):
    name: str
    """Of its file. Never made from the data."""
    title: str
    caption: str
    canvas: canvas.Canvas


class Listing(NamedTuple):
    title: str
    caption: str
    kinds: Mapping[str, str]
    """By heading: `text`, `number` or `caution`."""
    rows: Sequence[Sequence[str]]


class Code(NamedTuple):
    text: str


Block = str | Finding | Figure | Listing | Explorer | Code
"""A string is a paragraph. In any prose, `backticks` mark code."""
Cell = str | Callable[[Row], str]
"""A column's name, or what makes a cell from a row."""


def listing(
    title: str,
    rows: pa.Table | Sequence[Row],
    columns: Mapping[str, Cell],
    source: str,
    caption: str = "",
    most: int = MOST_ROWS,
) -> list[Listing]:
    """The first rows of the table `source`, without the columns that say nothing; or no table, if it has no rows."""
    shown = head(rows, most) if isinstance(rows, pa.Table) else rows[:most]
    cells = {
        heading: [text.cell(row, cell) if isinstance(cell, str) else cell(row) for row in shown]
        for heading, cell in columns.items()
    }
    cells = {heading: column for heading, column in cells.items() if set(column) - {"", text.BLANK, MAIN}}
    kinds = {
        heading: "caution" if heading == CAUTIONS else "number" if all(map(_NUMBER.fullmatch, column)) else "text"
        for heading, column in cells.items()
    }
    if len(rows) > most:
        caption += f" The first {most} of {len(rows):,} rows; the rest are in `{source}.csv`."
    return [Listing(title, caption, kinds, list(zip(*cells.values(), strict=True)))] if cells else []


def write_report(folder: Path, design: str, title: str, scope: str, sections: Mapping[str, Iterable[Block]]) -> None:
    """A section with no blocks is left out."""
    filled = {heading: found for heading, blocks in sections.items() if (found := list(blocks))}
    figures = [block for blocks in filled.values() for block in blocks if isinstance(block, Figure)]
    template = _templates().get_template("figure.svg")
    drawings = {figure.name: template.render(figure=figure, width=canvas.WIDTH, size=canvas.SIZE) for figure in figures}
    (folder / "figures").mkdir()
    for name, drawing in drawings.items():
        (folder / "figures" / f"{name}.svg").write_bytes(drawing.encode())
    page = _templates().get_template("report.html")
    values = {"design": design, "title": title, "scope": scope, "sections": filled, "drawings": drawings}
    (folder / "report.html").write_bytes(
        page.render(values, style=_source("report.css"), script=_source("explorer.js")).encode()
    )


def _source(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


@cache
def _templates() -> "Environment":
    # Imported late, so that a run with nothing to do does not pay for it.
    from jinja2 import Environment, FunctionLoader, StrictUndefined
    from markupsafe import Markup, escape

    environment = Environment(
        loader=FunctionLoader(_source), autoescape=True, undefined=StrictUndefined, trim_blocks=True, optimized=False
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["prose"] = lambda words: Markup(_CODE.sub(r"<code>\1</code>", str(escape(words))))
    return environment
