"""`--cdm` and `--output` take the place of the study's own."""

import pytest

from rxvigil.pipelines.cdm.settings import Databases
from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.runner.design import Design
from rxvigil.pipelines.runner.job import load_job
from rxvigil.pipelines.study.base import Study
from support import toy as toy_design


class WithDatabases(Study):
    cdm: Databases


@pytest.fixture
def load(toy, monkeypatch):
    monkeypatch.setattr(toy_design, "DESIGN", Design(WithDatabases, None, None, None))
    monkeypatch.chdir(toy.folder)
    study = toy.folder / "studies" / "bleeding.yaml"
    study.parent.mkdir()

    def load(text, *sources, output=None, design="design: toy"):
        study.write_text(f"{design}\n{text}")
        return load_job(study, output, sources)

    return load


def sources_of(job, folder):
    return {name: database.source.removeprefix(f"{folder}/") for name, database in job.study.cdm.items()}


@pytest.mark.parametrize(
    ("text", "sources", "expected"),
    [
        ("cdm: old", [], {"main": "studies/old"}),
        ("cdm: old", ["year=2020"], {"main": "year=2020"}),
        ("", ["new"], {"main": "new"}),
        ("cdm: ${NOT_SET_ANYWHERE}", ["new"], {"main": "new"}),
        ("cdm: {optum: old}", ["postgresql://db/cdm"], {"optum": "postgresql://db/cdm"}),
        ("cdm: {a: x, b: {source: y}, c: z}", ["b=new", "c=newer"], {"a": "studies/x", "b": "new", "c": "newer"}),
    ],
)
def test_a_source_is_relative_to_where_it_was_given(load, tmp_path, text, sources, expected):
    assert sources_of(load(text, *sources), tmp_path) == expected


def test_a_database_keeps_its_settings_but_not_the_old_sources_version(load):
    text = "cdm: {source: 'postgresql://db/old', data_version: may, schemas: {cdm: claims}}"
    database = load(text, "postgresql://db/new").study.cdm["main"]
    assert (database.schemas.cdm, database.data_version) == ("claims", None)
    assert load(text, "postgresql://db/old").study.cdm["main"].data_version == "may"


def test_databases_that_share_settings_by_an_alias_are_replaced_apart(load, tmp_path):
    job = load("cdm: {a: &same {source: x}, b: *same}", "a=new")
    assert sources_of(job, tmp_path) == {"a": "new", "b": "studies/x"}


@pytest.mark.parametrize(
    ("text", "source", "message"),
    [
        ("cdm: {a: x, b: y}", "new", "NAME=SOURCE for a or b"),
        ("tables: {}", "new", "^--cdm does not apply"),
        ("cdm: x", "", "--cdm is empty"),
        ("cdm: x", "postgresql://me:hunter2@db/cdm", "^--cdm: take the password out"),
        ("cdm: x", "postgresql://me@db:hunter2@db/cdm", "^--cdm: take the password out"),
        ("cdm: x", "mysql://db/cdm?pwd=hunter2", "^--cdm: a source is"),
    ],
)
def test_a_source_that_cannot_be_used(load, text, source, message):
    with pytest.raises(StudyError, match=message) as raised:
        load(text, source)
    assert "hunter2" not in str(raised.value)


def test_the_output_folder(load, tmp_path):
    assert load("cdm: x").output == tmp_path / "studies/runs/bleeding"
    assert load("cdm: x\noutput: ../out").output == tmp_path / "out"
    assert load("cdm: x\noutput: ${NOT_SET_ANYWHERE}", output=tmp_path / "here").output == tmp_path / "here"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "the key 'design' is missing"),
        ("desing: sccs", "line 1: desing: unknown key; the nearest is 'design'"),
        ("design: cohort", "line 1: design: should be sccs or hdps"),
        ("design: [sccs]", "line 1: design: should be sccs or hdps"),
    ],
)
def test_a_wrong_design(load, line, message):
    with pytest.raises(StudyError, match=message):
        load("cdm: x", design=line)
