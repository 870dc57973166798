"""Searches the vocabulary of a source, or of a study's first database."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from rxvigil.pipelines.cdm.cdm import open_cdm
from rxvigil.pipelines.cdm.settings import Database, Databases, database_at
from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.study.document import Document
from rxvigil.pipelines.study.section import Section
from rxvigil.pipelines.study.validate import validate


class _Sources(Section):
    cdm: Databases


def search_concepts(words: str, source: str | None, study: Path, limit: int) -> pa.Table:
    database = _first_database(study) if source is None else database_at(source)
    with TemporaryDirectory() as scratch, open_cdm(database, Resources(), Path(scratch)) as cdm:
        return cdm.search_concepts(words, limit)


def _first_database(study: Path) -> Database:
    """The rest of the study is not read, since concepts are looked up while it is still being written."""
    document = Document(study)
    for key in document.data.keys() - {"cdm"}:
        document.drop((key,))
    return next(iter(validate(document, _Sources).cdm.values()))
