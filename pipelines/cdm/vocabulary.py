"""Concepts: their names, descendants, ingredients and classes."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pyarrow as pa

from rxvigil.pipelines.cdm.connection import rename
from rxvigil.pipelines.cdm.reader import Reader
from rxvigil.pipelines.errors import DataError, StudyError
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "vocabulary")
ATC_CODE_LENGTHS = {1: 1, 2: 3, 3: 4, 4: 5, 5: 7}
_DESCRIPTION = ["concept_id", "name", "domain", "vocabulary", "class", "code", "standard", "level"]


@dataclass(frozen=True)
class KnownConcept:
    concept_id: int
    name: str | None
    domain: str | None
    """condition, drug or procedure, where the vocabulary tells."""


@dataclass(frozen=True)
class AtcFigures:
    drugs: int
    unmapped: int
    """Drugs with no class."""
    in_several: int
    """Drugs with more than one class."""
    most_classes: int


class Vocabulary:
    """Works with no vocabulary tables too: a concept then has no name, and stands for itself."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._tables, self._db = reader, reader.tables, reader.db

    def names(self, ids: Iterable[int]) -> dict[int, str]:
        self._choose(ids)
        self._tables.view("cdm_concept", "concept", ["concept_id", "name"], among={"concept_id": "FROM cdm_ids"})
        return dict(SQL.query(self._db, "names").fetchall())

    def look_up(self, concepts: Collection[int | str]) -> dict[int | str, list[KnownConcept]]:
        """The concept of each id, and the concepts of each name: the standard ones, if any of them is."""
        ids = [concept for concept in concepts if isinstance(concept, int)]
        names = [concept for concept in concepts if isinstance(concept, str)]
        self._choose(ids)
        self._describe({"concept_id": "FROM cdm_ids"})
        by_id = {row[0]: [KnownConcept(*row)] for row in SQL.query(self._db, "look_up_ids").fetchall()}
        return by_id | self._look_up_names(names) if names else by_id

    def descendants(self, ancestors: str) -> None:
        """Make `cdm_descendants`: ancestor_id and concept_id, for a query of concept ids, each with itself."""
        self._db.execute(f"CREATE OR REPLACE TABLE cdm_ids AS SELECT DISTINCT * FROM ({ancestors}) AS ids(concept_id)")
        self._ancestry({"ancestor_id": "FROM cdm_ids"})
        SQL.create(self._db, "cdm_descendants")

    def ingredients(self, concepts: str) -> None:
        """Make `cdm_ingredients`: concept_id and drug, for a query of concept ids."""
        self._db.execute(f"CREATE OR REPLACE TABLE cdm_ids AS SELECT DISTINCT * FROM ({concepts}) AS ids(concept_id)")
        self._ancestors_of_ids()
        SQL.create(self._db, "cdm_ingredients")

    def children(self, concept: int | str) -> dict[int, str]:
        self._require(f"the children of {concept} cannot be found", "concept", "concept_ancestor")
        self._choose([one.concept_id for one in self.look_up([concept])[concept]])
        columns = ["concept_id", "steps"]
        self._tables.view("cdm_ancestry", "concept_ancestor", columns, among={"ancestor_id": "FROM cdm_ids"})
        ids = [child for (child,) in SQL.query(self._db, "children").fetchall()]
        names = self.names(ids)
        return {child: names.get(child, str(child)) for child in ids}

    def atc_classes(self, into: str, level: int, drugs: Iterable[int]) -> AtcFigures:
        self._require("drugs have no ATC classes", "concept", "concept_ancestor")
        self._choose(drugs)
        self._ancestors_of_ids()
        SQL.create(self._db, "cdm_atc_classes", length=ATC_CODE_LENGTHS[level])
        figures = AtcFigures(*SQL.query(self._db, "atc_figures").fetchall()[0])
        rename(self._db, "cdm_atc_classes", into)
        return figures

    def search(self, words: str, limit: int) -> pa.Table:
        self._require("concepts cannot be searched", "concept")
        self._describe(None)
        SQL.create(self._db, "cdm_found", words=words.strip(), limit=limit)
        return self._db.table("cdm_found").to_arrow_table()

    def _look_up_names(self, names: list[str]) -> dict[int | str, list[KnownConcept]]:
        self._require(f"'{names[0]}' cannot be found by name", "concept")
        SQL.create(self._db, "cdm_names", names=json.dumps(names))
        # A server may fold letter case otherwise, so a name that it misses is sought in the whole table.
        for among in ({"folded_name": "SELECT lower(given) FROM cdm_names"}, None):
            self._describe(among)
            found: dict[int | str, list[KnownConcept]] = {}
            for given, *concept in SQL.query(self._db, "look_up_names").fetchall():
                found.setdefault(given, []).append(KnownConcept(*concept))
            if not (unknown := [name for name in names if name not in found]):
                return found
        near = ", ".join(f"'{name}'" for (name,) in SQL.query(self._db, "near_names", name=unknown[0]).fetchall())
        raise StudyError(
            f"No concept in {self._tables.label} is named '{unknown[0]}'; the nearest are {near}."
            " `rxvigil concepts` searches the names."
        )

    def _choose(self, ids: Iterable[int]) -> None:
        SQL.create(self._db, "cdm_ids", ids=json.dumps([int(concept_id) for concept_id in ids]))

    def _describe(self, among: dict[str, str] | None) -> None:
        self._tables.view("cdm_concept", "concept", _DESCRIPTION, among=among)
        SQL.query(self._db, "described")

    def _ancestry(self, among: dict[str, str]) -> None:
        if not self._tables.has_rows("concept_ancestor"):
            self._reader.note("There is no concept_ancestor table, so each concept stands for itself alone.")
        self._tables.view("cdm_ancestry", "concept_ancestor", ["ancestor_id", "concept_id"], among=among)

    def _ancestors_of_ids(self) -> None:
        self._ancestry({"concept_id": "FROM cdm_ids"})
        SQL.create(self._db, "cdm_ancestors")
        self._describe({"concept_id": "SELECT ancestor_id FROM cdm_ancestors"})

    def _require(self, consequence: str, *tables: str) -> None:
        for table in tables:
            if not self._tables.has_rows(table):
                raise DataError(
                    f"{self._tables.label} has no {table} table with rows, so {consequence}."
                    " Say where the vocabulary is, with `vocabulary` in the study's `cdm`."
                )
