"""What a figure is made of. Each series is one path, which keeps a figure of thousands of points small and quick."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rxvigil.pipelines.report import lettering

WIDTH = 720
SIZE = 11.5
LINE = 14.5
"""The height of a line of text."""
INK, GREY, PALE, WHITE = "#1c2530", "#5b6672", "#dfe3e8", "#fff"
Spot = tuple[float, float]

SHAPES = {
    "circle": "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0z",
    "square": "m-{r}-{r}h{d}v{d}h-{d}z",
    "diamond": "m0-{far}l{far} {far}-{far} {far}-{far}-{far}z",
    "triangle": "m0-{far}l{r} {d}h-{d}z",
    "wedge": "m0 {far}l{r}-{d}h-{d}z",
    "cross": "m-{r}-{r}l{d} {d}m0-{d}l-{d} {d}",
    "left": "l{d}-{r}v{d}z",
    "right": "l-{d}-{r}v{d}z",
}


class Style(NamedTuple):
    colour: str
    shape: str | None = None
    """Of its markers; a style with none is a line's."""
    fill: str | None = None
    """By default the colour."""
    weight: float = 1.2
    dash: str | None = None

    @property
    def hollow(self) -> "Style":
        return self._replace(fill=WHITE)


# Okabe and Ito's colours, each with a shape of its own so that series also differ in grey.
SERIES = (
    Style("#0072b2", "circle"),
    Style("#d55e00", "triangle"),
    Style("#009e73", "diamond"),
    Style("#cc79a7", "wedge"),
)
PLAIN = Style(INK, "square")
GUIDE = Style(GREY, weight=0.9, dash="4 3")
GRID = Style(PALE, weight=0.7)
SHADE = Style("#c6dbeb", "square", weight=0)


class Text(NamedTuple):
    x: float
    y: float
    words: str
    anchor: str
    colour: str
    bold: bool
    upright: bool


class Canvas:
    """Grows downward: `height` is where the next thing goes."""

    def __init__(self) -> None:
        self.height = 4.0
        self.paths: list[tuple[str, Style]] = []
        self.texts: list[Text] = []

    def text(
        self,
        x: float,
        y: float,
        words: str,
        anchor: str = "start",
        colour: str = INK,
        *,
        bold: bool = False,
        upright: bool = True,
    ) -> None:
        """`y` is the middle of the line, or of its length where it is not upright."""
        printable = "".join(letter if letter.isprintable() else " " for letter in words)
        if printable:
            self.texts.append(Text(round(x, 1), round(y, 1), printable, anchor, colour, bold, upright))

    def lines(self, lines: Iterable[Iterable[Spot]], style: Style) -> None:
        self._path(map(_through, lines), style._replace(fill="none"))

    def areas(self, outlines: Iterable[Iterable[Spot]], style: Style) -> None:
        self._path((f"{_through(outline)}z" for outline in outlines), style)

    def boxes(self, corners: Iterable[tuple[float, float, float, float]], style: Style) -> None:
        """Each by its left, top, right and bottom."""
        self.areas((((x, y), (far, y), (far, low), (x, low)) for x, y, far, low in corners), style)

    def marks(self, spots: Iterable[Spot], style: Style, radius: float = 3.2) -> None:
        shape = SHAPES[style.shape or "circle"].format(r=radius, d=2 * radius, far=round(1.3 * radius, 1))
        self._path((f"M{x:.1f} {y:.1f}{shape}" for x, y in spots), style._replace(dash=None))

    def legend(self, entries: Mapping[str, Style]) -> None:
        x = 4.0
        for name, style in entries.items():
            words = lettering.shortened(name, WIDTH / 2 - 50, SIZE)
            if x + 22 + lettering.width(words, SIZE) > WIDTH:
                x, self.height = 4, self.height + LINE + 3
            y = self.height + LINE / 2
            if style.shape:
                self.marks([(x + 9, y)], style, 3.8)
            else:
                self.lines([[(x, y), (x + 17, y)]], style)
            self.text(x + 22, y, words)
            x += lettering.width(words, SIZE) + 36
        self.height += (LINE + 10) * bool(entries)

    def _path(self, pieces: Iterable[str], style: Style) -> None:
        if outline := "".join(pieces):
            self.paths.append((outline, style))


def _through(spots: Iterable[Spot]) -> str:
    return "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in spots)
