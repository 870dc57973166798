"""Fits text to a width with no font at hand, from widths that are a little generous for Arial and Helvetica."""

import unicodedata
from functools import cache

_EMS = {"iljI.,:;!'|/\\ ft": 0.29, "r()[]-*`": 0.36, "+<=>~^×−": 0.6, "w&": 0.74, "mM": 0.86, "W@%∞…": 1.02}
BOLD = 1.1


@cache
def _em(letter: str) -> float:
    for letters, em in _EMS.items():
        if letter in letters:
            return em
    if letter > "\u024f" and unicodedata.category(letter) not in ("Pd", "Pf", "Pi"):
        return 1.25 if unicodedata.category(letter) == "So" else 1.02
    return 0.78 if letter.isupper() else 0.57


def width(text: str, size: float) -> float:
    return size * sum(map(_em, text))


def shortened(text: str, room: float, size: float) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    if width(text, size) <= room:
        return text
    half = (room - width("…", size)) / 2
    return f"{_start(text, half, size).rstrip()}…{_start(text[::-1], half, size)[::-1].lstrip()}"


def wrapped(text: str, room: float, size: float, most: int = 2) -> list[str]:
    lines: list[str] = []
    rest = " ".join(text.split())
    while len(lines) < most - 1 and width(rest, size) > room:
        fits = _start(rest, room, size)
        line = rest[: len(fits) + 1].rpartition(" ")[0] or fits
        lines.append(line)
        rest = rest[len(line) :].lstrip()
    return [*lines, shortened(rest, room, size)]


def _start(text: str, room: float, size: float) -> str:
    for number, letter in enumerate(text):
        room -= size * _em(letter)
        if room < 0:
            return text[:number]
    return text
