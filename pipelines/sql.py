"""SQL as short named steps, kept in `sql/*.sql` beside the module that runs them.

A step starts at a line `-- step: NAME`. Values reach it only as `$parameters` or as registered tables.
"""

import re
from importlib.resources import files

import pyarrow as pa
from duckdb import DuckDBPyConnection


class Steps:
    def __init__(self, package: str | None, name: str) -> None:
        text = (files(str(package)) / "sql" / f"{name}.sql").read_text(encoding="utf-8")
        _, *parts = re.split(r"^-- step: (\w+)\n", text, flags=re.MULTILINE)
        self._queries = dict(zip(parts[::2], parts[1::2], strict=True))

    def query(self, db: DuckDBPyConnection, step: str, **values: object) -> DuckDBPyConnection:
        """Run a step and leave its rows to be fetched."""
        return db.execute(self._queries[step], values)

    def create(self, db: DuckDBPyConnection, step: str, **values: object) -> None:
        """Keep a step's rows as a table of the step's name."""
        db.execute(f"CREATE OR REPLACE TABLE {step} AS {self._queries[step]}", values)

    def rows(self, db: DuckDBPyConnection, step: str) -> pa.Table:
        """A step's rows as Arrow, for results too large to fetch one by one."""
        return db.sql(self._queries[step]).to_arrow_table()
