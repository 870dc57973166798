"""What an extract holds, and where."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from rxvigil.pipelines.cdm.settings import POOLED

WindowKind = Literal["risk", "before", "day_0"]
WINDOW_KINDS: tuple[WindowKind, ...] = ("risk", "before", "day_0")
DRUGS = "drugs"


@dataclass(frozen=True)
class Catalogue:
    cases: dict[str, dict[str, int]]
    """By database and outcome, including the aggregated outcomes and the negative controls."""
    affected: dict[str, dict[str, int]]
    """Likewise, the persons with an observed event, before any of the study's limits."""
    populations: dict[str, int]
    outcomes: list[str]
    groups: dict[str, list[str]]
    control_outcomes: list[str]
    exposures: list[str]
    drugs: list[int]
    """In rising order. A term's number is its place among the exposures and then the drugs."""
    drug_names: list[str]
    drug_classes: list[str | None]

    @property
    def terms(self) -> list[str]:
        return [*self.exposures, *map(str, self.drugs)]

    @property
    def labels(self) -> list[str]:
        return [*self.exposures, *self.drug_names]

    @property
    def databases(self) -> list[str]:
        return [*self.cases, POOLED] if len(self.cases) > 1 else list(self.cases)

    def parts_of(self, database: str) -> list[str]:
        return list(self.cases) if database == POOLED else [database]

    def cases_of(self, database: str, outcome: str) -> int:
        return sum(self.cases[name][outcome] for name in self.parts_of(database))

    def write(self, folder: Path) -> None:
        (folder / "catalogue.json").write_text(json.dumps(vars(self)), encoding="utf-8")

    @staticmethod
    def read(folder: Path) -> "Catalogue":
        return Catalogue(**json.loads((folder / "catalogue.json").read_text(encoding="utf-8")))


@dataclass(frozen=True)
class Files:
    """One database's part of the extract."""

    folder: Path

    @staticmethod
    def of(extract: Path, database: str) -> "Files":
        return Files(extract / "databases" / database)

    def table(self, name: Literal["periods", "events", "left_out"]) -> Path:
        return self.folder / f"{name}.parquet"

    def constant_eras(self, shard: int) -> Path:
        return self.folder / "constant_eras" / f"{shard:05}.parquet"

    def windows(self, kind: WindowKind, terms: str) -> Path:
        """A folder with a file for each shard."""
        return self.folder / f"{kind}_windows" / terms


def exposure_folder(number: int) -> str:
    return f"exposure_{number}"


def write_rows(rows: pa.Table, path: Path) -> None:
    """The same rows give the same bytes, however threads split the query, so that later stages stay current."""
    path.parent.mkdir(parents=True, exist_ok=True)
    texts = [field.name for field in rows.schema if pa.types.is_string(field.type)]
    numbers = {
        field.name: "DELTA_BINARY_PACKED"
        for field in rows.schema
        if pa.types.is_integer(field.type) or pa.types.is_date(field.type)
    }
    pq.write_table(rows.combine_chunks(), path, compression="none", use_dictionary=texts, column_encoding=numbers)
