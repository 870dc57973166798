"""The studies and the query that the manual shows."""

import re
from pathlib import Path

import duckdb
import pytest

from support.cli import run_study

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("text", blocks("sccs.md", "yaml"))
def test_each_study_of_the_walk_through_runs(claims, tmp_path, text):
    run = run_study(tmp_path, text, "--cdm", claims / "north")
    assert any("warfarin" in row["label"] and row["status"] == "ok" for row in run.table("estimates"))


def test_the_query_of_the_reference_lists_each_eras_drugs(claims, tmp_path):
    run = run_study(tmp_path, blocks("sccs.md", "yaml")[0], "--cdm", claims / "north", command="extract")
    with duckdb.connect() as db:
        db.execute(f"SET file_search_path = '{run.output}/private/extract/databases/main'")
        eras = db.execute(*blocks("sccs-reference.md", "sql")).fetchall()
        assert [(len(eras),)] == db.execute("SELECT count(*) FROM 'constant_eras/*.parquet'").fetchall()
    assert any(drugs and len(drugs) > 1 for *_, drugs in eras)
