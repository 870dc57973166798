"""Prints results as plain aligned text, which reads the same in a terminal, a log and an email."""

import re
import shutil
import sys
import textwrap
from collections.abc import Sequence

import click

from rxvigil.pipelines.study.secrets import without_passwords

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[-<]?[\d,.]+%?|–|")
_FIGURE = re.compile(r"(?:[-+\d,.%()∞– ]|to)+")
_GAP = "  "
_NARROWEST = 10


def printable(text: str) -> str:
    """Text from a study or its data, with no password, and no character that could steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], without_passwords(text))


def show(text: str) -> None:
    text = printable(text)
    click.echo(textwrap.fill(text, _width(), break_long_words=False, break_on_hyphens=False))


def show_panel(
    title: str, header: Sequence[str] = (), rows: Sequence[Sequence[str]] = (), remarks: Sequence[str] = ()
) -> None:
    click.secho(printable(title), bold=True)
    if rows:
        _show_table([printable(name) for name in header], [[printable(cell) for cell in row] for row in rows])
    for remark in remarks:
        show(remark)
    click.echo()


def _show_table(header: list[str], rows: list[list[str]]) -> None:
    widths = _widths(header or rows[0], list(zip(*rows, strict=True)))
    numeric = [all(_NUMBER.fullmatch(cell) for cell in column) for column in zip(*rows, strict=True)]
    for row in [header, ["-" * width for width in widths], *rows] if header else rows:
        cells = [textwrap.wrap(cell, width or 1) or [""] for cell, width in zip(row, widths, strict=True)]
        for line in range(max(map(len, cells))):
            parts = (
                (str.rjust if right else str.ljust)("".join(cell[line : line + 1]), width)
                for cell, width, right in zip(cells, widths, numeric, strict=True)
            )
            click.echo((_GAP + _GAP.join(parts)).rstrip())


def _widths(header: list[str], columns: list[tuple[str, ...]]) -> list[int]:
    """Narrows the columns of words until the table fits the terminal. No word or figure is broken."""
    widths, least = [], []
    for name, cells in zip(header, columns, strict=True):
        widths.append(max(map(len, [name, *cells])))
        pieces = [piece for cell in (name, *cells) for piece in ([cell] if _FIGURE.fullmatch(cell) else cell.split())]
        least.append(max([_NARROWEST, *map(len, pieces)]))
    for _ in range(sum(widths) + len(_GAP) * len(widths) - _width()):
        if loose := [index for index, width in enumerate(widths) if width > least[index]]:
            widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
