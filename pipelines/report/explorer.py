"""A table that the browser searches and sorts.

Each column travels as its distinct texts, in sorting order, and a small integer for each row. So the page formats no
number of its own, and 100,000 rows take a few megabytes.
"""

import base64
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rxvigil.pipelines.report.rows import numbers
from rxvigil.pipelines.results import text
from rxvigil.pipelines.results.table import mask_column
from rxvigil.sccs_core.arrays import Floats, Ints

MOST_ROWS = 100_000


class Coded(TypedDict):
    texts: list[str]
    codes: str
    blank: int
    """The code of the rows that have no value and are sorted last, or -1."""


class Column(TypedDict):
    title: str
    kind: str
    parts: list[Coded]
    """A value, and for an estimate its two bounds."""


class Explorer(NamedTuple):
    title: str
    caption: str
    rows: int
    columns: Sequence[Column]


def words(title: str, column: pa.ChunkedArray, spell: Callable[[str], str] = str, kind: str = "text") -> Column:
    encoded = column.fill_null("").combine_chunks().dictionary_encode()
    spelled = [spell(value) for value in encoded.dictionary.to_pylist()]
    texts = sorted(set(spelled), key=lambda each: (each.casefold(), each))
    places = {each: number for number, each in enumerate(texts)}
    codes = np.array([places[each] for each in spelled], np.int64)[encoded.indices.to_numpy()]
    return Column(title=title, kind=kind, parts=[_coded(texts, codes, places.get("", -1))])


def figures(title: str, values: Floats, spell: Callable[[float], str]) -> Column:
    return Column(title=title, kind="number", parts=[_numbers(values, spell)])


def counts(title: str, table: pa.Table, name: str) -> Column:
    """A small count sorts between 0 and the least that is shown."""
    mask = table[mask_column(name)]
    values = np.where(pc.is_valid(mask).to_numpy(), 0.5, numbers(table, name))
    small = {name: None, mask_column(name): pc.max(mask).as_py()}
    return figures(title, values, lambda value: text.count(small if value == 0.5 else {name: value}, name))


def estimates(title: str, table: pa.Table, prefix: str = "") -> Column:
    columns = (numbers(table, prefix + name) for name in ("rr", "lower", "upper"))
    rounded = (np.where((values >= 0.1) & (values < 100), values.clip(max=100).round(2), values) for values in columns)
    return Column(title=title, kind="number", parts=[_numbers(values, text.ratio) for values in rounded])


def _numbers(values: Floats, spell: Callable[[Any], str]) -> Coded:
    distinct, codes = np.unique(values, return_inverse=True)
    texts = [spell(value) for value in distinct[~np.isnan(distinct)].tolist()]
    return _coded([*texts, text.BLANK], codes, len(texts))


def _coded(texts: list[str], codes: Ints, blank: int) -> Coded:
    packed = codes.astype(np.min_scalar_type(len(texts)).newbyteorder("<"))
    return Coded(texts=texts, codes=base64.b64encode(packed.tobytes()).decode(), blank=blank)
