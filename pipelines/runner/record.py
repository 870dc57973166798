"""What a finished stage was made from and what it holds, kept as `stage.json` in its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rxvigil.pipelines.runner.code import code_digest, module_of
from rxvigil.pipelines.runner.digests import Seal, digest
from rxvigil.pipelines.runner.folder import read_json, write_json
from rxvigil.pipelines.runner.stage import Stage

Key = dict[str, str]
"""Hashes of all that a stage depends on, each under words that can say why the stage is out of date."""


@dataclass(frozen=True)
class Record:
    key: Key
    files: Mapping[str, Seal]
    tables: Sequence[str]
    notes: Sequence[str]
    unestimated: Sequence[str]
    finished: str
    seconds: float

    @property
    def content(self) -> str:
        return digest({name: sealed["sha256"] for name, sealed in self.files.items()})

    def write(self, folder: Path) -> None:
        write_json(folder / "stage.json", vars(self) | {"checksum": digest(vars(self))})

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        fields = read_json(folder / "stage.json")
        whole = fields.pop("checksum", None) == digest(fields) and fields.keys() == cls.__dataclass_fields__.keys()
        return cls(**fields) if whole else None


def stage_key(stage: Stage, needed: Mapping[str, Record]) -> Key:
    return {
        **{f"the setting {name}": digest(value) for name, value in stage.settings.items()},
        **{f"the input {name}": digest(value) for name, value in stage.inputs.items()},
        **{f"the output of {name}": record.content for name, record in needed.items()},
        "the code": code_digest(module_of(stage.build), "rxvigil.pipelines.results.store"),
    }


def table_path(folder: Path, name: str) -> Path:
    return folder / "tables" / f"{name}.parquet"
