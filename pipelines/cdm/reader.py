"""Dated rows from any CDM table, with the unusable ones dropped and counted."""

from collections.abc import Mapping, Sequence

from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm.connection import any_rows
from rxvigil.pipelines.cdm.quality import Quality
from rxvigil.pipelines.cdm.schema import TABLES
from rxvigil.pipelines.cdm.tables import Tables
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "reader")


class Reader:
    def __init__(self, tables: Tables) -> None:
        self.tables, self.db = tables, tables.db
        self.quality = Quality()
        self.note = tables.note
        SQL.query(self.db, "macros")

    def count(self, table: str, findings: DuckDBPyConnection) -> None:
        """Add a query's rows of a finding and its count."""
        self.quality.update({(table, finding): count for finding, count in findings.fetchall() if count})

    def read(
        self,
        table: str,
        columns: Sequence[str] = (),
        people: str | None = None,
        among: Mapping[str, str] | None = None,
    ) -> None:
        """Make `cdm_rows`: person_id, start_date, end_date and the columns, of the usable rows."""
        self.judge(table, columns, people, among)
        SQL.create(self.db, "cdm_screened")
        if table == "drug_era":
            self._keep_one_copy_of_eras()
        self.count(table, SQL.query(self.db, "faults"))

    def judge(
        self, table: str, columns: Sequence[str], people: str | None = None, among: Mapping[str, str] | None = None
    ) -> None:
        """Make the view `cdm_judged`: every row, with the `fault` that makes it unusable, if it has one."""
        self.tables.require(table)
        extra = {"drug_exposure": ["days_supply"], "drug_era": ["type_id"]}.get(table, [])
        columns = list(dict.fromkeys(["person_id", "start_date", "end_date", *columns, *extra]))
        self.tables.view("cdm_stored", table, columns, people, among)
        if table == "drug_exposure":
            SQL.query(self.db, "dated_by_supply")
        else:
            SQL.query(self.db, "dated_as_stored" if TABLES[table]["end_date"].required else "dated_by_start")
        SQL.query(self.db, "judged")

    def read_with_settings(
        self, table: str, columns: Sequence[str], people: str | None, among: Mapping[str, str] | None = None
    ) -> None:
        """Make `cdm_placed`: `cdm_rows` with each one's care setting, which is null where nothing tells it."""
        if self.tables.has_rows("visit_occurrence"):
            self.read(table, [*columns, "visit_id", "type_id"], people, among)
            self.tables.view("cdm_visits", "visit_occurrence", ["person_id", "visit_id", "concept_id"], "cdm_rows")
            SQL.query(self.db, "placed_by_visit")
        else:
            self.read(table, [*columns, "type_id"], people, among)
            SQL.query(self.db, "placed_by_type")

    def _keep_one_copy_of_eras(self) -> None:
        """CDM v4 may hold every era twice: with no persistence window, and with one of 30 days."""
        if not SQL.query(self.db, "any_era_without_persistence").fetchall():
            return
        self.tables.view("cdm_types", "drug_era", ["type_id"], among={"type_id": "SELECT 38000182"}, distinct=True)
        if any_rows(self.db, "cdm_types"):
            SQL.query(self.db, "drop_eras_without_persistence")
        else:
            self.note("drug_era holds only eras with no persistence window, and they are used as they are.")
