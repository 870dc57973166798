import csv
import datetime
import math

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rxvigil.pipelines.results import text, writer
from rxvigil.pipelines.results.masking import mask
from rxvigil.pipelines.results.store import store_table, stored_table
from rxvigil.pipelines.results.table import Table


def written(folder, columns, **rules):
    writer.write_table(mask(Table("t", pa.table(columns), **rules), 5), folder, "t")
    with (folder / "t.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file)), writer.read_tables(folder)["t"].to_pydict()


def test_a_small_count_and_its_protector_differ_in_csv_and_are_null_in_parquet(tmp_path):
    rules = {"counts": ["n"], "sums": [[(0, "n"), (1, "n"), (2, "n")]]}
    _, parquet = written(tmp_path, {"arm": ["a", "b", "all"], "n": [2, 48, 50], "_secret": [1, 2, 3]}, **rules)
    assert (tmp_path / "t.csv").read_text() == "arm,n\na,<5\nb,\nall,50\n"
    assert parquet == {"arm": ["a", "b", "all"], "n": [None, None, 50]}


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@SUM(A1)", "\t=1", " =1", '=HYPERLINK("a","b")'])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())])
def test_a_formula_stays_text_in_csv_and_as_it_was_in_parquet(tmp_path, name, kind):
    rows, parquet = written(tmp_path, {name: pa.array([name, "a=b"], kind)})
    assert rows == [[f"'{name}"], [f"'{name}"], ["a=b"]]
    assert parquet == {name: [name, "a=b"]}


def test_numbers_stay_numbers_and_nan_is_blank(tmp_path):
    values = [-0.1 - 0.2, math.inf, -math.inf, math.nan, None, 1e-300]
    rows, parquet = written(tmp_path, {"x": values, "k": range(-1, 5)})
    assert [row[0] for row in rows[1:]] == ["-0.30000000000000004", "inf", "-inf", "", "", "1e-300"]
    assert rows[1][1] == "-1"
    assert parquet["x"] == [*values[:3], None, None, 1e-300]


def test_dates_switches_and_columns_of_nothing(tmp_path):
    rows, _ = written(tmp_path, {"day": [datetime.date(2004, 9, 30)], "on": [True], "n": [None]}, counts=["n"])
    assert rows[1] == ["2004-09-30", "true", ""]


def test_a_table_with_no_rows_has_its_header(tmp_path):
    columns = {"label": pa.array([], pa.string()), "n": pa.array([], pa.int64()), "p": pa.array([], pa.float64())}
    rows, parquet = written(tmp_path, columns, counts=["n"], derived={"p": ["n"]})
    assert (rows, parquet) == ([["label", "n", "p"]], {"label": [], "n": [], "p": []})


def test_batches_and_chunks_do_not_show(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "ROWS_AT_ONCE", 3)
    rows, _ = written(tmp_path, {"n": pa.chunked_array([range(4), [], range(4, 11)])}, counts=["n"])
    assert [cell for (cell,) in rows] == ["n", "0", *["<5"] * 4, *map(str, range(5, 11))]


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.text('a,;"\r\n é\\').map(lambda name: f"x{name}"), max_size=5))
def test_any_text_is_read_back_as_it_was(tmp_path_factory, names):
    rows, _ = written(tmp_path_factory.mktemp("csv"), dict.fromkeys("ab", pa.array(names, pa.string())))
    assert rows[1:] == [[name, name] for name in names]


def test_a_stored_table_keeps_its_rules(tmp_path):
    cells = [[(0, "n"), (0, "_m")]]
    table = Table("t", pa.table({"n": [1], "_m": [1], "p": [0.5]}), ["n", "_m"], {"p": ["n"]}, cells, cells * 2)
    store_table(table, tmp_path / "t.parquet")
    assert stored_table(tmp_path / "t.parquet") == table


def test_counts_as_people_see_them():
    table = Table("t", pa.table({"n": [2, 12_343, 12_345]}), ["n"], sums=[[(0, "n"), (1, "n"), (2, "n")]])
    assert [text.count(row, "n") for row in mask(table, 5).to_pylist()] == ["<5", "–", "12,345"]


@pytest.mark.parametrize(
    ("numbers", "words"),
    [
        ((1.5249, 1.1, 2.091), "1.52 (1.10 to 2.09)"),
        ((math.inf, 1234.5, math.inf), "∞ (1,234 to ∞)"),
        ((0.0, 0.0, 0.0304), "0 (0 to 0.030)"),
        ((2.0, None, math.nan), "2.00"),
        ((None, None, None), "–"),
    ],
)
def test_ratios_as_people_see_them(numbers, words):
    assert text.ratio_with_interval(*numbers) == words


def test_percentages_as_people_see_them():
    assert [text.percentage(share) for share in (0.125, None, math.nan)] == ["12.5%", "–", "–"]
