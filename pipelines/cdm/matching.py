"""Finding the records of named code sets, with one read of each table however many sets there are."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rxvigil.pipelines.cdm.code_set import CodeSet, Domain
from rxvigil.pipelines.cdm.connection import any_rows
from rxvigil.pipelines.cdm.reader import Reader
from rxvigil.pipelines.cdm.vocabulary import KnownConcept, Vocabulary
from rxvigil.pipelines.errors import WARNING, DataError
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "matching")
NamedSets = Mapping[str, Sequence[CodeSet]]


@dataclass(frozen=True)
class Item:
    """One concept, code or cohort of a named set."""

    name: str
    domain: str
    label: str
    settings: Sequence[str] = ()
    concept_id: int | None = None
    code: str | None = None


class Matcher:
    def __init__(self, reader: Reader, vocabulary: Vocabulary) -> None:
        self._reader, self._vocabulary = reader, vocabulary
        self._tables, self._db = reader.tables, reader.db

    def table_of(self, domain: str) -> str:
        if domain != "drug":
            return domain if domain == "cohort" else f"{domain}_occurrence"
        if self._tables.has_rows("drug_exposure") or not self._tables.has_rows("drug_era"):
            return "drug_exposure"
        self._reader.note("drug_exposure is missing or empty, so each row of drug_era stands for one fill.")
        return "drug_era"

    def resolve(self, sets: NamedSets, default_domain: Domain) -> list[Item]:
        """The sets' items, which are also numbered in `cdm_items`, with their descendants in `cdm_item_concepts`."""
        concepts = dict.fromkeys(concept for parts in sets.values() for part in parts for concept in part.concepts)
        known = self._vocabulary.look_up(concepts) if concepts else {}
        items = [
            item
            for name, parts in sets.items()
            for part in parts
            for item in self._items(name, part, known, default_domain)
        ]
        SQL.create(self._db, "cdm_items", items=json.dumps([{"item": n} | vars(item) for n, item in enumerate(items)]))
        SQL.create(self._db, "cdm_item_concepts")
        if concepts:
            self._vocabulary.descendants("SELECT concept_id FROM cdm_items WHERE domain != 'cohort'")
            SQL.query(self._db, "add_descendants")
        return items

    def match(self, items: Sequence[Item], people: str | None, *, prefer_eras: bool = False) -> None:
        """Make `cdm_matches`: the rows that match each item, with repeats. Only codes have a source_value."""
        self._db.execute(f"""
            CREATE OR REPLACE TABLE cdm_matches (item INTEGER, from_era BOOLEAN, person_id {self._tables.id_type()},
                concept_id BIGINT, source_value VARCHAR, start_date DATE, end_date DATE)""")
        in_eras = self._held_in_eras(items) if prefer_eras else set()
        by_table: dict[str, dict[int, Item]] = {}
        for number, item in enumerate(items):
            by_table.setdefault("drug_era" if number in in_eras else self.table_of(item.domain), {})[number] = item
        matched = {items[n].name for table, chosen in by_table.items() for n in self._match_in(table, chosen, people)}
        for name in dict.fromkeys(item.name for item in items if item.name not in matched):
            self._reader.note(f"{WARNING}{name} matches no record at all. Correct its codes, or remove it.")

    def _held_in_eras(self, items: Sequence[Item]) -> set[int]:
        """The items that drug_era can serve: concepts that it holds, or whose descendants it holds."""
        drugs = {n: item for n, item in enumerate(items) if item.domain == "drug" and not (item.code or item.settings)}
        if not drugs or not self._tables.has_rows("drug_era"):
            return set()
        if not self._tables.has_rows("drug_exposure"):
            return set(drugs)
        return self._held(self._want("drug_era", drugs), "drug_era")

    def add_concepts_of_codes(self, items: Sequence[Item]) -> None:
        """Add to `cdm_item_concepts` the concepts of the records that hold each drug code."""
        if codes := {number: item for number, item in enumerate(items) if item.domain == "drug" and item.code}:
            table = self.table_of("drug")
            among = self._want(table, codes)
            columns = ["concept_id", "source_concept_id", "source_value"]
            self._tables.view("cdm_stored", table, columns, among=among, distinct=True)
            SQL.query(self._db, "add_concepts_of_codes")

    def _items(
        self, name: str, part: CodeSet, known: Mapping[int | str, list[KnownConcept]], default_domain: Domain
    ) -> Iterator[Item]:
        if part.cohort is not None:
            yield Item(name, "cohort", f"cohort {part.cohort}", concept_id=part.cohort)
        domains = set()
        for given in part.concepts:
            concepts = [one for one in known[given] if one.domain == (part.domain or default_domain)] or known[given]
            if len(concepts) > 1:
                ids = ", ".join(str(one.concept_id) for one in concepts)
                self._reader.note(f"{name}: several concepts are named '{given}', and all are used: {ids}.")
            for one in concepts:
                domains.add(domain := part.domain or one.domain or default_domain)
                label = f"concept {one.concept_id}" + (f" ({one.name})" if one.name else "")
                yield Item(name, domain, label, part.settings, concept_id=one.concept_id)
        domain = domains.pop() if len(domains) == 1 else part.domain or default_domain
        for code in part.codes:
            yield Item(name, domain, f"code {code}", part.settings, code=code)

    def _want(self, table: str, items: Mapping[int, Item]) -> dict[str, str]:
        """Make `cdm_wanted`, the values that the items match in a table, and give the queries that narrow its read."""
        stored = self._tables.require(table)
        SQL.create(self._db, "cdm_chosen", items=json.dumps(list(items)))
        by_source_concept = self._tables.name_of(table, "source_concept_id") is not None
        SQL.create(self._db, "cdm_wanted", by_source_concept=by_source_concept)
        if coded := next((item for item in items.values() if item.code), None):
            if not (by_source_concept or self._tables.name_of(table, "source_value")):
                raise DataError(
                    f"{coded.name} is defined by codes, but {stored.label} has no column"
                    f" {coded.domain}_source_value. Add it, or use concepts."
                )
            self._tables.view("cdm_stored", table, ["source_value", "source_concept_id"], distinct=True)
            SQL.create(self._db, "cdm_source_codes")
            ids = {"concept_id": "SELECT source_concept_id FROM cdm_source_codes"}
            self._tables.view("cdm_concept", "concept", ["concept_id", "code"], among=ids)
            SQL.query(self._db, "want_codes")
        queries = {
            column: f"SELECT {column} FROM cdm_wanted WHERE {column} IS NOT NULL"
            for column in ("concept_id", "source_concept_id", "source_value")
        }
        among = {column: query for column, query in queries.items() if any_rows(self._db, f"({query})")}
        return among or {"concept_id": queries["concept_id"]}

    def _held(self, among: Mapping[str, str], table: str) -> set[int]:
        """The wanted items that match a row of the whole table."""
        self._tables.view("cdm_stored", table, list(among), among=among, distinct=True)
        self._db.execute("CREATE OR REPLACE TABLE cdm_held AS FROM cdm_stored")
        found = " UNION ".join(f"SELECT item FROM cdm_wanted SEMI JOIN cdm_held USING ({column})" for column in among)
        return {item for (item,) in self._db.execute(found).fetchall()}

    def _match_in(self, table: str, items: Mapping[int, Item], people: str | None) -> set[int]:
        """Gives the items that match a row of the whole table."""
        among = self._want(table, items)
        columns = ["concept_id", *among]
        if placed := next((item for item in items.values() if item.settings), None):
            self._require_settings(table, among, placed)
            self._reader.read_with_settings(table, columns, people, among)
        else:
            self._reader.read(table, columns, people, among)
            SQL.query(self._db, "unplaced")
        SQL.create(self._db, "cdm_candidates")
        self._db.execute("DROP TABLE cdm_screened")
        self._reader.count(table, SQL.query(self._db, "candidate_findings", placed=placed is not None))
        hits = " UNION ALL ".join(
            f"SELECT item, cdm_candidates.* FROM cdm_candidates JOIN cdm_wanted USING ({column})" for column in among
        )
        self._db.execute(f"CREATE OR REPLACE VIEW cdm_hits AS {hits}")
        SQL.query(self._db, "add_matches", from_era=table == "drug_era")
        self._db.execute("DROP TABLE cdm_candidates")
        unmatched = items.keys() - {item for (item,) in SQL.query(self._db, "matched_items").fetchall()}
        if unmatched and people:
            unmatched -= self._held(among, table)
        for number in sorted(unmatched):
            self._reader.note(f"{items[number].name}: {items[number].label} matches no record in {table}.")
        return items.keys() - unmatched

    def _require_settings(self, table: str, among: Mapping[str, str], item: Item) -> None:
        """Judged on the whole database, so that every shard of people gets the same answer."""
        self._tables.view("cdm_stored", table, ["type_id"], distinct=True)
        if any_rows(self._db, "cdm_stored WHERE type_setting(type_id) IS NOT NULL"):
            return
        self._tables.view("cdm_visits", "visit_occurrence", ["concept_id"], distinct=True)
        if any_rows(self._db, "cdm_visits WHERE visit_setting(concept_id) IS NOT NULL"):
            self._tables.view("cdm_stored", table, ["visit_id"], among=among)
            if not any_rows(self._db, "cdm_stored") or any_rows(self._db, "cdm_stored WHERE visit_id IS NOT NULL"):
                return
        raise DataError(
            f"{item.name} asks for care settings, but its records in {self._tables.require(table).label} have none:"
            " no visit or type concept tells them. Remove `settings`, or add the visits."
        )
