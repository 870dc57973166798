"""An open CDM. Whatever its version and source, the designs see the same few typed tables."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

import duckdb
import pyarrow as pa

from rxvigil.pipelines.cdm import observation
from rxvigil.pipelines.cdm.code_set import CodeSet, Domain
from rxvigil.pipelines.cdm.connection import connect, rename
from rxvigil.pipelines.cdm.matching import Matcher, NamedSets
from rxvigil.pipelines.cdm.reader import Reader
from rxvigil.pipelines.cdm.settings import Cover, Database
from rxvigil.pipelines.cdm.tables import Tables
from rxvigil.pipelines.cdm.vocabulary import AtcFigures, Vocabulary
from rxvigil.pipelines.errors import WARNING
from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.sql import Steps

SQL = Steps(__package__, "records")
PERSISTENCE_DAYS = 30


class Cdm:
    """Each method makes an unordered table `into` in `db`. `people` names a table whose person_id narrows the read.

    person_id is BIGINT if every id is an integer and VARCHAR otherwise, so `ORDER BY person_id` is the same from any
    source. Both ends of a span are inclusive. Names in `db` that start with `cdm_` are this layer's own.
    """

    def __init__(self, tables: Tables) -> None:
        self.db, self.tables = tables.db, tables
        self.reader = Reader(tables)
        self.quality, self.notes = self.reader.quality, tables.notes
        self.vocabulary = Vocabulary(self.reader)
        self.matcher = Matcher(self.reader, self.vocabulary)

    def periods(self, into: str, people: str | None = None, cover: Cover | None = None) -> None:
        """person_id, start_date, end_date: merged, ended at death, and cut to the cover."""
        observation.periods(self.reader, into, people, cover)

    def keep_observed(self, table: str, periods: str, label: str, cover: Cover | None = None) -> None:
        """Drop the rows whose start_date is in none of the periods, and count them under `label`."""
        observation.keep_observed(self.reader, table, periods, label, cover)

    def persons(self, into: str, people: str | None = None) -> None:
        """person_id, birth_date (null if unusable), sex (male, female or unknown), race (a concept id, or 0)."""
        observation.persons(self.reader, into, people)

    def population_size(self) -> int:
        """The rows of the person table."""
        return observation.population_size(self.reader)

    def end_of_data(self) -> date:
        """The last date on which at least 1% of observation periods end, or else the last on which any does."""
        return observation.end_of_data(self.reader)

    def hospital_stays(self, into: str, people: str | None = None) -> None:
        """person_id, start_date, end_date: inpatient visits, merged where they share a day."""
        observation.hospital_stays(self.reader, into, people)

    def records(self, into: str, sets: NamedSets, default_domain: Domain, people: str | None = None) -> None:
        """name, person_id, start_date, end_date: distinct, and observed or not. A drug's records are its fills."""
        self.matcher.match(self.matcher.resolve(sets, default_domain), people)
        self._keep("cdm_records", into)

    def drug_eras(self, into: str, people: str | None = None, only: Sequence[CodeSet] | None = None) -> None:
        """person_id, drug (an ingredient), start_date, end_date: distinct, and not cut to observation."""
        if only is not None:
            self._match_drugs({"drugs": only}, people)
            self._keep("cdm_chosen_eras", into, gap=PERSISTENCE_DAYS)
        elif self.tables.has_rows("drug_era"):
            self.reader.read("drug_era", ["concept_id"], people)
            SQL.create(self.db, "cdm_given_eras")
            self.reader.count("drug_era", SQL.query(self.db, "given_era_findings"))
            rename(self.db, "cdm_given_eras", into)
        else:
            self.reader.read("drug_exposure", ["concept_id"], people)
            self.reader.note("drug_era is missing or empty, so eras are built from drug_exposure.")
            self.reader.count("drug_exposure", SQL.query(self.db, "unmapped_exposures"))
            self.vocabulary.ingredients("SELECT concept_id FROM cdm_rows")
            self._keep("cdm_built_eras", into, gap=PERSISTENCE_DAYS)

    def exposure_eras(self, into: str, sets: NamedSets, people: str | None = None) -> None:
        """name, person_id, start_date, end_date: distinct, though the eras of a set's ingredients may overlap."""
        self._match_drugs(sets, people)
        self._keep("cdm_exposure_eras", into, gap=PERSISTENCE_DAYS)

    def ingredients(self, sets: NamedSets) -> dict[str, list[int]]:
        """The values of `drug` that each set stands for, in the whole database."""
        items = self.matcher.resolve(sets, "drug")
        self.matcher.add_concepts_of_codes(items)
        self.vocabulary.ingredients("SELECT concept_id FROM cdm_item_concepts")
        return {name: [] for name in sets} | dict(SQL.query(self.db, "ingredients_of_sets").fetchall())

    def coded_records(self, into: str, domain: Domain, people: str | None = None) -> None:
        """person_id, date, code, concept_id, setting: every record, with repeats. No table gives no rows.

        A drug's code and concept_id are its ingredient's, and its setting is outpatient.
        """
        table = self.matcher.table_of(domain)
        if not self.tables.has_rows(table):
            self.reader.note(f"{WARNING}{table} is missing or empty, so it gives no codes.")
            self.tables.view("cdm_stored", table, ["person_id"], people)
            self._keep("cdm_no_codes", into)
            return
        if domain == "drug":
            self.reader.read(table, ["concept_id", "source_value"], people)
            self.vocabulary.ingredients("SELECT concept_id FROM cdm_rows")
        else:
            self.reader.read_with_settings(table, ["concept_id", "source_value"], people)
        self.reader.count(table, SQL.query(self.db, "code_findings"))
        self._keep("cdm_drug_codes" if domain == "drug" else "cdm_codes", into)

    def concept_names(self, ids: Iterable[int]) -> dict[int, str]:
        """The names of those that have one."""
        return self.vocabulary.names(ids)

    def children(self, concept: int | str) -> dict[int, str]:
        """The names of a concept's direct children, by id."""
        return self.vocabulary.children(concept)

    def atc_classes(self, into: str, level: int, drugs: Iterable[int]) -> AtcFigures:
        """drug, code, name: a row for each class of each drug, at an ATC level from 1 to 5."""
        return self.vocabulary.atc_classes(into, level, drugs)

    def search_concepts(self, words: str, limit: int = 50) -> pa.Table:
        """concept_id, name, domain, vocabulary, class, code, standard: by words of the name, code or id; best first."""
        return self.vocabulary.search(words, limit)

    def _match_drugs(self, sets: NamedSets, people: str | None) -> None:
        self.matcher.match(self.matcher.resolve(sets, "drug"), people, prefer_eras=True)
        self.vocabulary.ingredients("SELECT concept_id FROM cdm_matches WHERE NOT from_era")
        SQL.query(self.db, "drug_matches")

    def _keep(self, step: str, into: str, **values: object) -> None:
        SQL.create(self.db, step, **values)
        rename(self.db, step, into)
        self.db.execute("DROP TABLE IF EXISTS cdm_screened; DROP TABLE IF EXISTS cdm_matches")


@contextmanager
def open_cdm(database: Database, resources: Resources, scratch: Path) -> Iterator[Cdm]:
    """Open a database read-only. Spill files, and parsed copies of text files, go under `scratch`."""
    with connect(resources, scratch) as db, closing(Tables(db, database, scratch)) as tables:
        try:
            yield Cdm(tables)
        except duckdb.Error as error:
            if type(error) in (duckdb.Error, duckdb.InvalidInputException, duckdb.IOException):
                tables.blame_damage()
            raise
