"""The pieces that figures are made of."""

import math
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rxvigil.pipelines.report import axes, lettering
from rxvigil.pipelines.report.canvas import PLAIN, Canvas
from rxvigil.pipelines.report.forest import MOST_PAGES, Forest, Line
from rxvigil.pipelines.report.plots import Sheet
from rxvigil.pipelines.report.rows import firsts
from rxvigil.pipelines.results.masking import mask
from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.sccs.report.timing import onset

seeded = settings(derandomize=True, deadline=None, max_examples=150)
RATIOS = st.one_of(st.none(), st.floats(min_value=0))
FOREST = Forest("Ratio", {"one": PLAIN}, ["Ratio"])


@seeded
@given(st.text(max_size=150), st.integers(30, 300), st.integers(1, 3))
def test_wrapped_text_fits(text, room, most):
    lines = lettering.wrapped(text, room, 11.5, most)
    assert len(lines) <= most
    assert all(lettering.width(line, 11.5) <= room + 1e-9 for line in lines)


def test_long_names_that_differ_at_the_end_still_differ():
    assert lettering.shortened("Fracture of the neck of the femur, left", 120, 11.5).endswith("left")


@seeded
@given(st.lists(st.integers(-(10**9), 10**9)), st.integers(-6, 0))
def test_a_linear_axis_holds_its_values_with_a_few_ticks(values, power):
    values = [value * 10.0**power for value in values]
    axis = axes.linear("", values, math.nan, math.inf)
    assert 2 <= len(axis.ticks) <= 8
    assert all(axis.low - 1e-6 <= value <= axis.high + 1e-6 for value in values)


def test_a_ratio_and_its_inverse_lie_either_side_of_one():
    assert axes.ratios("", [0.25, 4]).between(0, 100, [0.5, 1, 2]) - 50 == pytest.approx([-22.73, 0, 22.73], abs=0.01)


@seeded
@given(st.lists(st.tuples(RATIOS, RATIOS, RATIOS), min_size=1, max_size=4))
def test_a_forest_draws_any_estimate(estimates):
    (figure,) = FOREST.figures("f", "", "", {"": [Line("x", "one", each) for each in estimates]})
    assert not any("nan" in outline or "inf" in outline for outline, _ in figure.canvas.paths)


def test_an_infinite_estimate_is_an_arrow_from_its_lower_bound():
    (figure,) = FOREST.figures("f", "", "", {"": [Line("x", "one", (math.inf, 30, math.inf))]})
    assert [style.shape for _, style in figure.canvas.paths if style.fill != "none"] == ["right"]
    assert {"∞ (30.00 to ∞)", "10"} <= {text.words for text in figure.canvas.texts}


def test_a_long_forest_is_cut_into_pages_and_says_what_is_left_out():
    figures = list(FOREST.figures("f", "", "", {"": [Line("x", "one", (1, 0.5, 2))] * 1000}))
    assert len(figures) == MOST_PAGES
    assert "840 more" in figures[0].caption


def test_a_crowd_of_points_is_bounded_by_the_room_it_has():
    sheet, values = Sheet(3, {}), np.random.default_rng(1).random((2, 200_000))
    sheet.plot("", axes.linear("", 0, 1), axes.linear("", 0, 1)).points(*values, PLAIN)
    assert 1000 < sheet.paths[-1][0].count("M") < 8000


def test_characters_that_xml_forbids_become_spaces():
    canvas = Canvas()
    canvas.text(0, 0, "a\x01b\ufffec")
    assert canvas.texts[0].words == "a b c"


def test_a_small_count_is_drawn_the_same_whatever_it_is():
    def drawn(small):
        columns = {"first_day": [-7, 0, 1], "events": [small, 0, 9], "expected": [3.0, 0.4, 3.0]}
        rows = pa.table(columns | {name: ["x"] * 3 for name in ("outcome", "term", "label")})
        results = {"onset": mask(Table("onset", rows, ["events"]), 5)}
        (figure,) = onset(SimpleNamespace(results=results, study=SimpleNamespace(min_cell_count=5)))
        return vars(figure.canvas)

    assert drawn(1) == drawn(4) != drawn(0) != drawn(5)


@seeded
@given(st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.integers(0, 2))))
def test_firsts_keeps_the_first_row_of_each_combination(pairs):
    table = pa.table(
        {"x": pa.array([x for x, _ in pairs], pa.string()), "y": pa.array([y for _, y in pairs], pa.int8())}
    )
    assert [tuple(row.values()) for row in firsts(table, "x", "y").to_pylist()] == list(dict.fromkeys(pairs))
