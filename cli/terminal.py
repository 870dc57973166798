"""Prints results as plain aligned text, which reads the same in a terminal, a log and an email."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest

import click

from rxvigil.pipelines.errors import WARNING
from rxvigil.pipelines.study.secrets import without_passwords

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[-<]?[\d,.]+%?|–|")
_FIGURE = re.compile(r"(?:[-+\d,.%()∞– ]|to)+")
_GAP = "  "
_NARROWEST = 18


def printable(text: str) -> str:
    """Text from a study or its data, with no password, and no character that could steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], without_passwords(text))


def show(text: str, indent: str = "") -> None:
    wrapper = textwrap.TextWrapper(_width(), indent, indent, break_long_words=False, break_on_hyphens=False)
    click.echo(wrapper.fill(printable(text)))


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        if WARNING in note:
            click.echo(printable(note), err=True)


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
    """Columns that the terminal has no room for go under their row, as `name: value`."""
    names = header or [""] * len(rows[0])
    columns = list(zip(*rows, strict=True))
    widths = _widths(names, columns)
    aligns = [str.rjust if all(map(_NUMBER.fullmatch, column)) else str.ljust for column in columns]
    if header:
        _show_row(header, widths, aligns)
        _show_row(["-" * width for width in widths], widths, aligns)
    for row in rows:
        _show_row(row, widths, aligns)
        for name, cell in list(zip(names, row, strict=True))[len(widths) :]:
            if cell:
                show(f"{name}: {cell}".removeprefix(": "), indent=2 * _GAP)


def _show_row(row: list[str], widths: list[int], aligns: Sequence[Callable[[str, int], str]]) -> None:
    cells = [textwrap.wrap(cell, width or 1) for cell, width in zip(row, widths, strict=False)]
    for line in zip_longest(*cells, fillvalue=""):
        parts = (align(part, width) for part, width, align in zip(line, widths, aligns, strict=False))
        click.echo(_GAP.join(parts).rstrip())


def _widths(names: list[str], columns: list[tuple[str, ...]]) -> list[int]:
    """Of as many columns as fit, with the widest narrowed. No word or figure is broken."""
    room = _width() + len(_GAP)
    widths: list[int] = []
    least: list[int] = []
    for name, cells in zip(names, columns, strict=True):
        pieces = [piece for cell in (name, *cells) for piece in ([cell] if _FIGURE.fullmatch(cell) else cell.split())]
        full = max(map(len, [name, *cells]))
        least.append(min(full, max([_NARROWEST, *map(len, pieces)])))
        if widths and sum(least) + len(_GAP) * len(least) > room:
            break
        widths.append(full)
    for _ in range(sum(widths) + len(_GAP) * len(widths) - room):
        if loose := [index for index, width in enumerate(widths) if width > least[index]]:
            widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
