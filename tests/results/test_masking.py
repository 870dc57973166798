"""No small count can be worked out from what is published."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from rxvigil.pipelines.results import text
from rxvigil.pipelines.results.attrition import attrition
from rxvigil.pipelines.results.masking import mask
from rxvigil.pipelines.results.table import Table


def shown(table, min_cell_count=5):
    rows = text.plain_rows(mask(table, min_cell_count))
    return {name: [row[name] for row in rows] for name in rows[0]}


def parts_and_total(*parts):
    values = [*parts, sum(parts)]
    return Table("t", pa.table({"n": values}), counts=["n"], sums=[[(row, "n") for row in range(len(values))]])


def flow(*remaining):
    return attrition(["outcome"], ["people"], {("bleed",): [(f"step {n}", [n]) for n in remaining]})


@pytest.mark.parametrize(
    ("threshold", "expected"), [(5, [0, "<5", "<5", 5, None]), (2, [0, "<2", 4, 5, None]), (0, [0, 1, 4, 5, None])]
)
def test_counts_from_one_to_below_the_threshold_are_hidden(threshold, expected):
    table = Table("t", pa.table({"n": [0, 1, 4, 5, None], "rank": [1, 2, 3, 4, 5]}), counts=["n"])
    assert shown(table, threshold) == {"n": expected, "rank": [1, 2, 3, 4, 5]}


def test_a_mean_count_is_hidden_too():
    table = Table("t", pa.table({"n": [0.0, 0.2, 4.9, 5.0, float("nan")]}), counts=["n"])
    assert shown(table) == {"n": [0, "<5", "<5", 5, None]}


def test_a_derived_value_goes_with_any_of_its_counts_published_or_not():
    rows = pa.table({"events": [9, 2, 9], "_others": [9, 9, 3], "share": [0.5, 0.18, 0.75], "rr": [1.0, 2.0, 3.0]})
    table = Table("t", rows, counts=["events", "_others"], derived={"share": ["events", "_others"]})
    assert shown(table) == {"events": [9, "<5", 9], "share": [0.5, None, None], "rr": [1, 2, 3]}


def test_a_derived_value_goes_with_a_count_that_is_itself_derived():
    rows = pa.table({"events": [2, 9], "patients": [50, 50], "share": [0.5, 0.5]})
    table = Table("t", rows, counts=["events", "patients"], derived={"share": ["patients"], "patients": ["events"]})
    assert shown(table) == {"events": ["<5", 9], "patients": [None, 50], "share": [None, 0.5]}


def test_a_derived_value_goes_with_a_count_that_is_hidden_for_anothers_sake():
    rows = pa.table({"n": [2, 48, 50], "share": [0.04, 0.96, 1.0]})
    table = Table("t", rows, counts=["n"], derived={"share": ["n"]}, sums=[[(0, "n"), (1, "n"), (2, "n")]])
    assert shown(table) == {"n": ["<5", None, 50], "share": [None, None, 1]}


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ((20, 30), [20, 30, 50]),
        ((2, 0, 30, 40), ["<5", 0, None, 40, 72]),
        ((2, 3, 30), ["<5", "<5", 30, 35]),
        ((1, 1, 30), ["<5", "<5", None, 32]),  # a sum of 2 is 1 and 1
        ((4, 4, 30), ["<5", "<5", None, 38]),  # and a sum of 8 is 4 and 4
        ((4, 4), ["<5", "<5", None]),
        ((1, 1, 1, 1), [None] * 5),  # five cells marked <5 could only be these
    ],
)
def test_a_total_gives_nothing_away(parts, expected):
    assert shown(parts_and_total(*parts))["n"] == expected


@pytest.mark.parametrize(
    ("parts", "expected"),
    [((3, 3), ["<5", "<5"]), ((4, 4), [None, None]), ((1, 9, 10), ["<5", None, 10]), ((4, 4, 8), ["<5", "<5", None])],
)
def test_a_total_in_another_table_gives_nothing_away(parts, expected):
    table = Table("t", pa.table({"n": parts}), counts=["n"], splits=[[(row, "n") for row in range(len(parts))]])
    assert shown(table)["n"] == expected


def test_a_small_remainder_that_is_never_published_is_protected():
    rows = pa.table({"patients": [50], "events": [48], "_spared": [2]})
    sums = [[(0, "_spared"), (0, "events"), (0, "patients")]]
    assert shown(Table("t", rows, counts=rows.column_names, sums=sums)) == {"patients": [50], "events": [None]}


def test_attrition_gives_up_earlier_rows_and_keeps_the_final_count():
    table = shown(flow(1000, 800, 700, 700, 698))
    assert table["step"] == [1, 2, 3, 4, 5]
    assert table["people"] == [1000, 800, None, None, 698]
    assert table["people_removed"] == [None, 200, None, 0, "<5"]


def test_attrition_keeps_populations_and_units_apart():
    flows = {("a",): [("all", (90, 200)), ("aged", (88, 150))], ("b",): [("all", (60, 70)), ("aged", (40, 45))]}
    table = shown(attrition(["outcome"], ["people", "events"], flows))
    assert table["outcome"] == ["a", "a", "b", "b"]
    assert table["people"] == [None, 88, 60, 40]
    assert table["events_removed"] == [None, 50, None, 25]


def deducible(table, equations):
    """The small cells that integer programming pins down, from the published cells and each (total, parts)."""
    published, truth = shown(table), table.rows.to_pydict()
    cells = sorted({cell for total, parts in equations for cell in (total, *parts)})
    sums = LinearConstraint([[(cell in parts) - (cell == total) for cell in cells] for total, parts in equations], 0, 0)
    seen = [published[name][row] for row, name in cells]
    bounds = Bounds(*zip(*({"<5": (1, 4), None: (0, 10_000)}.get(it, (it, it)) for it in seen), strict=True))

    def extreme(index, sign):
        return round(sign * milp(sign * np.eye(len(cells))[index], constraints=sums, bounds=bounds, integrality=1).fun)

    small = [index for index, (row, name) in enumerate(cells) if 0 < truth[name][row] < 5]
    return [cells[index] for index in small if extreme(index, 1) == extreme(index, -1)]


@pytest.mark.parametrize("seed", range(40))
def test_no_attrition_count_can_be_deduced(seed):
    remaining = np.cumsum(np.random.default_rng(seed).choice([0, 1, 1, 2, 4, 4, 5, 6, 50], 6))[::-1].tolist()
    table = flow(*remaining)
    equations = [((row - 1, "people"), [(row, "people"), (row, "people_removed")]) for row in range(1, 6)]
    assert deducible(table, equations) == []
    if remaining[-1] > 5:
        assert shown(table)["people"][-1] == remaining[-1]


@pytest.mark.parametrize("seed", range(40))
def test_no_cell_of_a_table_with_both_margins_can_be_deduced(seed):
    inner = np.random.default_rng(seed).choice([0, 1, 4, 5, 9, 30, 30], (3, 3))
    grid = np.block([[inner, inner.sum(1, keepdims=True)], [inner.sum(0), inner.sum()]])
    lines = [[(row, name) for name in "abcd"] for row in range(4)]
    lines += [list(column) for column in zip(*lines, strict=True)]
    table = Table("t", pa.table(dict(zip("abcd", grid.T, strict=True))), counts=list("abcd"), sums=lines)
    assert deducible(table, [(line[-1], line[:-1]) for line in lines]) == []


def test_the_attack_works_on_a_table_that_declares_no_sums():
    table = Table("t", pa.table({"n": [1, 1, 30, 32]}), counts=["n"])
    assert deducible(table, [((3, "n"), [(0, "n"), (1, "n"), (2, "n")])]) == [(0, "n"), (1, "n")]
