"""Writes arrays as CDM v4 tables in Parquet. A date is a count of days from 1970-01-01."""

from collections.abc import Iterable, Sequence
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rxvigil.sccs_core.arrays import Flags, Ints

MALE, FEMALE = 8507, 8532
INPATIENT, OUTPATIENT = 9201, 9202
INPATIENT_DIAGNOSIS, OUTPATIENT_DIAGNOSIS = 38000183, 38000230
ERA_WITH_PERSISTENCE = 38000182

_FIRST_LOCAL_ID = 2_000_000_000
"""OMOP leaves the ids from here on to sites, so a made-up concept never takes a real one's."""
_WITHOUT_ROW_ID = {"person", "death", "concept", "concept_ancestor", "truth"}


def day(date: str) -> int:
    return int(np.datetime64(date, "D").astype(np.int64))


def labels(texts: Sequence[str], index: Ints) -> pa.Array:
    """The column `texts[index]`, with no Python string made for each row."""
    # Parquet's writer needs a dictionary without repeats.
    return pa.array(texts, pa.string()).dictionary_encode().take(index)


def write_table(folder: Path, table: str, /, **columns: Any) -> None:
    """Write a table and number its rows. A single value fills its column, and masked entries are null."""
    rows = max(len(values) for values in columns.values() if not np.isscalar(values))
    if table not in _WITHOUT_ROW_ID:
        columns = {f"{table}_id": np.arange(1, rows + 1), **columns}
    arrays = {name: _column(name, values, rows) for name, values in columns.items()}
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(arrays), folder / f"{table}.parquet", row_group_size=1 << 17, store_schema=False)


def write_persons(folder: Path, birth: Ints, female: Flags) -> None:
    """Write `person`, with ids from 1 in the order given."""
    date = birth.astype("datetime64[D]")
    month = date.astype("datetime64[M]")
    write_table(
        folder,
        "person",
        person_id=np.arange(1, len(birth) + 1),
        gender_concept_id=np.where(female, FEMALE, MALE),
        year_of_birth=month.astype(np.int64) // 12 + 1970,
        month_of_birth=month.astype(np.int64) % 12 + 1,
        day_of_birth=(date - month).astype(np.int64) + 1,
        race_concept_id=0,
    )


def _column(name: str, values: Any, rows: int) -> pa.Array:
    column = pa.repeat(values, rows) if np.isscalar(values) else pa.array(values)
    return column.cast(pa.int32()).view(pa.date32()) if name.endswith("_date") else column


class Kind(Enum):
    """A concept's v4 `vocabulary_id`, `concept_class` and `concept_level`."""

    CONDITION = (1, "Clinical finding", 2)
    PROCEDURE = (4, "CPT-4", 1)
    PRODUCT = (8, "Clinical Drug", 1)
    INGREDIENT = (8, "Ingredient", 2)
    ATC = (21, "Anatomical Therapeutic Chemical Classification", 3)


class Vocabulary:
    """Collects concepts, parents first, for `concept` and `concept_ancestor`."""

    def __init__(self) -> None:
        self._concepts: dict[int, tuple[str, str, Kind]] = {}
        self._ancestors: dict[int, set[tuple[int, int]]] = {}
        self._atc: dict[str, int] = {}

    def add(self, name: str, kind: Kind, *, concept_id: int = 0, code: str = "", parents: Iterable[int] = ()) -> int:
        """Add a concept and return its id, which is made up unless given."""
        concept_id = concept_id or _FIRST_LOCAL_ID + len(self._concepts)
        self._concepts[concept_id] = (name, code or str(concept_id), kind)
        above = {(ancestor, steps + 1) for parent in parents for ancestor, steps in self._ancestors[parent]}
        self._ancestors[concept_id] = {(concept_id, 0), *above}
        return concept_id

    def atc(self, code: str, name: str = "") -> int:
        """The id of an ATC class, added if new with the levels above it. An unnamed level goes by its code."""
        if code not in self._atc:
            above = [self.atc(code[:length]) for length in (1, 3, 4, 5) if length < len(code)]
            self._atc[code] = self.add(name or code, Kind.ATC, code=code, parents=above[-1:])
        return self._atc[code]

    def write(self, folder: Path) -> None:
        names, codes, kinds = zip(*self._concepts.values(), strict=True)
        vocabularies, classes, levels = zip(*(kind.value for kind in kinds), strict=True)
        write_table(
            folder,
            "concept",
            concept_id=list(self._concepts),
            concept_name=names,
            concept_level=levels,
            concept_class=classes,
            vocabulary_id=vocabularies,
            concept_code=codes,
        )
        paths: dict[tuple[int, int], list[int]] = {}
        for concept, ancestors in self._ancestors.items():
            for ancestor, steps in sorted(ancestors):
                paths.setdefault((ancestor, concept), []).append(steps)
        write_table(
            folder,
            "concept_ancestor",
            ancestor_concept_id=[ancestor for ancestor, _ in paths],
            descendant_concept_id=[concept for _, concept in paths],
            min_levels_of_separation=[min(steps) for steps in paths.values()],
            max_levels_of_separation=[max(steps) for steps in paths.values()],
        )
