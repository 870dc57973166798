"""Which group each code counts towards: cut ICD codes, CCS, ATC and the user's maps.

A code with several groups counts in each, and one with none stays as it is.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import pyarrow as pa
from duckdb import DuckDBPyConnection

from rxvigil.pipelines.cdm.cdm import Cdm
from rxvigil.pipelines.cdm.files import read_code_map, read_table
from rxvigil.pipelines.errors import DataError
from rxvigil.pipelines.hdps.extract.spelling import one_spelling
from rxvigil.pipelines.hdps.study import Atc, Ccs, CodeMap, Grouping, HdpsStudy

Groups = dict[str, dict[str, str]]
"""For each code, the labels of its groups by their codes."""

_GROUP = {"dimension": pa.string(), "code": pa.string(), "label": pa.string(), "members": pa.list_(pa.int32())}


@dataclass(frozen=True)
class Code:
    number: int
    dimension: str
    code: str
    concept_id: int
    label: str


def _bare(code: str) -> str:
    return code.replace(".", "").upper()


def _title(grouping: Grouping) -> str:
    return grouping.map.name if isinstance(grouping, CodeMap) else grouping


class Aggregator:
    def __init__(self, study: HdpsStudy, codes: Sequence[Code], db: DuckDBPyConnection, cdm: Cdm | None) -> None:
        self._study, self._db, self._cdm = study, db, cdm
        self._codes = {name: [code for code in codes if code.dimension == name] for name in study.dimension_names}
        self._maps: dict[Grouping, Groups] = {}

    def groups(self) -> pa.Table:
        """The rows of groups.parquet, in the order that breaks ties: by dimension, then code."""
        rows = [
            {"scenario": name, **group}
            for name, scenario in self._study.scenarios.items()
            for dimension in self._codes
            for group in self._grouped(dimension, scenario.grouping(dimension))
        ]
        return pa.Table.from_pylist(rows, pa.schema({"scenario": pa.string(), **_GROUP}))

    def traces(self) -> pa.Table:
        """The rows of traces.parquet, from each code itself to its widest group."""
        rows = [
            {"traced": traced, "grouping": _title(grouping), **group}
            for traced in self._study.aggregation.trace
            for codes in self._codes.values()
            for code in codes
            if _bare(traced) == code.code or traced.lower() == code.label.lower()
            for grouping in self._ladder(code.dimension)
            if grouping == "none" or self._groups_of(code, grouping)
            for group in self._grouped(code.dimension, grouping)
            if code.number in group["members"]
        ]
        return pa.Table.from_pylist(rows, pa.schema({"traced": pa.string(), "grouping": pa.string(), **_GROUP}))

    def coverage(self) -> list[dict[str, object]]:
        """How far each scenario's groupings reach. One that reaches no code at all is a mistake."""
        rows: list[dict[str, object]] = []
        for name, scenario in self._study.scenarios.items():
            reached: dict[Grouping, int] = defaultdict(int)
            for dimension, codes in self._codes.items():
                if codes and (grouping := scenario.grouping(dimension)) != "none":
                    groups = [self._groups_of(code, grouping) for code in codes]
                    reached[grouping] += (mapped := sum(map(bool, groups)))
                    rows.append(
                        {"scenario": name, "dimension": dimension, "grouping": _title(grouping), "codes": len(codes)}
                        | {"groups": len(set().union(*groups)), "unmapped_share": 1 - mapped / len(codes)}
                        | {"codes_in_several": sum(len(each) > 1 for each in groups)}
                        | {"most_groups": max(map(len, groups))}
                    )
            for grouping in (grouping for grouping, mapped in reached.items() if not mapped):
                raise DataError(
                    f"The grouping {_title(grouping)} of the scenario {name} has none of the cohort's codes."
                    " Check that it is for their coding system, or remove it."
                )
        return rows

    def _ladder(self, dimension: str) -> list[Grouping]:
        ladder: list[Grouping] = ["none"]
        if dimension.endswith("diagnoses"):
            ladder += ["icd4", "icd3"]
            ladder += reversed(get_args(Ccs)) if self._study.aggregation.ccs_file else ()
        if dimension == "drugs" and self._cdm and self._cdm.tables.has_rows("concept_ancestor"):
            ladder += reversed(get_args(Atc))
        return list(dict.fromkeys(ladder + [each.grouping(dimension) for each in self._study.scenarios.values()]))

    def _grouped(self, dimension: str, grouping: Grouping) -> Iterator[dict[str, Any]]:
        groups: dict[str, dict[str, Any]] = {}
        for code in self._codes[dimension]:
            for group, label in (self._groups_of(code, grouping) or {code.code: code.label}).items():
                groups.setdefault(group, {"dimension": dimension, "code": group, "label": label, "members": []})
                groups[group]["members"].append(code.number)
        return (groups[group] for group in sorted(groups))

    def _groups_of(self, code: Code, grouping: Grouping) -> Mapping[str, str]:
        if grouping == "none":
            return {}
        if grouping in ("icd3", "icd4"):
            stem = code.code[: int(grouping[-1])]
            return {} if code.code == str(code.concept_id) else {stem: stem}  # a concept id has no levels
        if grouping not in self._maps:
            self._maps[grouping] = self._read(grouping)
        return self._maps[grouping].get(code.code) or self._maps[grouping].get(_bare(code.label), {})

    def _read(self, grouping: Grouping) -> Groups:
        groups: Groups = defaultdict(dict)
        if isinstance(grouping, CodeMap):
            pairs = read_code_map(grouping.map)
            names = one_spelling({group for _, group in pairs})
            for code, group in pairs:
                groups[_bare(code)][names[group]] = names[group]
        elif grouping.startswith("ccs") and (path := self._study.aggregation.ccs_file):
            return _ccs(self._db, path, int(grouping[-1]))
        elif self._cdm:
            drugs = {code.concept_id for code in self._codes.get("drugs", ())}
            self._cdm.atc_classes("atc_classes", int(grouping[-1]), drugs)
            for drug, group, label in self._db.table("atc_classes").fetchall():
                groups[str(drug)][group] = label or group
        return groups


def _ccs(db: DuckDBPyConnection, path: Path, level: int) -> Groups:
    """A blank level falls back to the one above."""
    levels = [f"CCS LVL {n}{part}" for n in range(level, 0, -1) for part in ("", " LABEL")]
    read_table(db, path, "ccs", ["ICD-9-CM CODE", *levels])
    groups: Groups = defaultdict(dict)
    for code, *cells in db.table("ccs").fetchall():
        filled = [(group, label or group) for group, label in zip(cells[::2], cells[1::2], strict=True) if group]
        if code:
            groups[_bare(code)].update(filled[:1])
    return groups
