"""The `attrition` table: what remains after each step that builds a population."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from rxvigil.pipelines.results.table import Cell, Table

Step = tuple[str, Sequence[int]]
"""A step's description, and how many of each unit remain after it."""


def attrition(keys: Sequence[str], units: Sequence[str], flows: Mapping[tuple[str, ...], Sequence[Step]]) -> Table:
    """Columns: the keys, `step` (from 1), `description`, and for each unit `UNIT` and `UNIT_removed`.

    `flows` holds each population's steps under its values of `keys`, such as `("main", "gi_bleed")`.
    """
    rows: list[dict[str, object]] = []
    sums: list[list[Cell]] = []
    for population, steps in flows.items():
        for number, (description, remaining) in enumerate(steps):
            here = len(rows)
            row: dict[str, object] = dict(zip(keys, population, strict=True))
            row |= {"step": number + 1, "description": description}
            for index, (unit, left) in enumerate(zip(units, remaining, strict=True)):
                row[unit] = left
                if number:
                    row[f"{unit}_removed"] = steps[number - 1][1][index] - left
                    # Earlier rows are given up first, so that the final count stays.
                    sums.append([(here, f"{unit}_removed"), (here - 1, unit), (here, unit)])
            rows.append(row)
    counts = [name for unit in units for name in (unit, f"{unit}_removed")]
    fields = [(key, pa.string()) for key in keys] + [("step", pa.int64()), ("description", pa.string())]
    schema = pa.schema(fields + [(name, pa.int64()) for name in counts])
    return Table("attrition", pa.Table.from_pylist(rows, schema), counts=counts, sums=sums)
