"""Risk windows, and the named exposures that have them."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

from rxvigil.pipelines.cdm.code_set import CodeSet

LONGEST_OFFSET = 36_500


class Window(NamedTuple):
    """The first and last day, each counted from an era's start or its end."""

    first_anchor: str
    first_offset: int
    last_anchor: str
    last_offset: int

    @property
    def precedes_exposure(self) -> bool:
        return self.last_anchor == "start" and self.last_offset < 0

    @property
    def holds_day_0(self) -> bool:
        return self.first_anchor == "start" and self.first_offset <= 0 and not self.precedes_exposure


def _read_window(given: Any) -> Window:
    if isinstance(given, Window):
        return given
    edges = [
        re.fullmatch(r"(start|end)([+-]\d{1,9})?", re.sub(r"\s", "", str(edge)).lower().replace("−", "-"))
        for edge in (given if isinstance(given, list | tuple) else ())
    ]
    if len(edges) != 2 or not (edges[0] and edges[1]):
        raise ValueError("write a window as its first and last day, such as [start+1, end] or [start-30, start-1]")
    window = Window(edges[0][1], int(edges[0][2] or 0), edges[1][1], int(edges[1][2] or 0))
    if max(abs(window.first_offset), abs(window.last_offset)) > LONGEST_OFFSET:
        raise ValueError(f"a window reaches at most {LONGEST_OFFSET:,} days from its era")
    if (window.first_anchor, window.last_anchor) == ("end", "start"):
        raise ValueError("a window that opens from an era's end must close from its end too")
    if window.first_anchor == window.last_anchor and window.first_offset > window.last_offset:
        raise ValueError("this window ends before it starts; put its first day first")
    return window


def _write_window(window: Window) -> list[str]:
    return [f"{anchor}{offset:+}".removesuffix("+0") for anchor, offset in (window[:2], window[2:])]


RiskWindow = Annotated[
    Window,
    BeforeValidator(_read_window),
    PlainSerializer(_write_window),
    WithJsonSchema({"type": "array", "items": {"type": "string"}, "minItems": 2, "maxItems": 2}),
]
AFTER_DAY_0 = Window("start", 1, "end", 0)
"""The default, since a drug that is started on the day of an event is usually its treatment."""


class Exposure(CodeSet):
    window: RiskWindow = AFTER_DAY_0
    """The days at risk, from each era's start or end."""
    first_only: bool = False
    """Use only a person's first era."""

    @property
    def eras(self) -> tuple[object, ...]:
        """Equal for exposures that lay their windows on the same eras."""
        return (*(getattr(self, key) for key in CodeSet.model_fields), self.first_only)
