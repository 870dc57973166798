"""What `extract` keeps of one database, in private/extract/databases/NAME.

patients.parquet  A row for each patient, in order of id: person_id, id_hash, treated, event, days (to the event or the
                  end of follow-up), left_early, and columns named ROLE:NAME for each period, covariate and control.
records.parquet   patient (a row number), occasion, code (a number): the baseline's codes, sorted.
groups.parquet    scenario, dimension, code, label, members (code numbers): what each scenario counts.
traces.parquet    traced, grouping, and the same: the groups that hold each traced code.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

Role = Literal["period", "demographics", "predefined", "control"]


def folder_of(extract: Path, database: str) -> Path:
    return extract / "databases" / database


def read(folder: Path, name: str) -> pa.Table:
    with pq.ParquetFile(folder / f"{name}.parquet") as file:
        return file.read(use_threads=False)


def column_name(role: Role, name: str) -> str:
    return f"{role}:{name}"


def columns_of(patients: pa.Table, role: Role) -> Iterator[tuple[str, pa.ChunkedArray]]:
    for column in patients.column_names:
        if column.startswith(prefix := column_name(role, "")):
            yield column.removeprefix(prefix), patients[column]


def array(column: pa.ChunkedArray) -> NDArray[Any]:
    values: NDArray[Any] = column.to_numpy()
    return values
