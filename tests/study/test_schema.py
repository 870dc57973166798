"""An editor that uses the schema agrees with the loader."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.runner.job import load_job
from support.cli import TESTS, invoke

SCCS = {"design": "sccs", "cdm": "cdm", "outcomes": {"bleed": {"concepts": [192671]}}}
HDPS = {"design": "hdps", "cdm": "cdm", **{key: {"codes": [key]} for key in ("treatment", "comparator", "outcome")}}


@pytest.fixture(scope="module")
def schema():
    printed = json.loads(invoke("schema").stdout)
    Draft202012Validator.check_schema(printed)
    return Draft202012Validator(printed)


def as_an_editor_reads(text):
    return json.loads(json.dumps(yaml.safe_load(text), default=str))


@pytest.mark.parametrize("path", sorted((TESTS.parent / "configs").rglob("*.yaml")), ids=lambda path: path.name)
def test_the_packaged_studies_fit(schema, path):
    schema.validate(as_an_editor_reads(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    ("study", "text", "valid"),
    [
        (SCCS, "outcomes: {a: {codes: [578.0, 042, 531*]}}", True),
        (SCCS, "outcomes: {a: [{concepts: warfarin, settings: inpatient}, {cohort: 12}]}", True),
        (SCCS, "cdm: {a: x, b: {source: y, schemas: {cdm: claims}}}", True),
        (SCCS, "cdm: {source: x, data_version: 2024}", True),
        (SCCS, "seed: ${SEED}\nprior: {variance: 1e-3}\nmodels: separate", True),
        (SCCS, "drugs: {concepts: [1]}\nage: {groups_days: 400}\nseason: spline\nsignals: false", True),
        (SCCS, "study_periods: [2004-01-01, 2005-01-01]\ncontrasts: [1310149, dabigatran]", True),
        (SCCS, "age: none", True),
        (HDPS, "strategies: automated\nperiods: {before: [2003-07-01, 2004-09-30]}", True),
        (HDPS, "aggregation: {diagnoses: icd3, drugs: atc4}\ncohort: {age: [18, 65]}", True),
        (SCCS, "sead: 1", False),
        (SCCS, "seed: -1", False),
        (SCCS, "outcomes: {a: {code: [1]}}", False),
        (SCCS, "outcomes: {a: []}", False),
        (SCCS, "models: [together]", False),
        (SCCS, "bootstrap: {replicates: 100000000}", False),
        (SCCS, "baseline_days: 180", False),
        (HDPS, "drugs: all", False),
        (HDPS, "design: cohort", False),
    ],
)
def test_schema_and_loader_agree(schema, tmp_path, monkeypatch, study, text, valid):
    monkeypatch.setenv("SEED", "3")
    rest = {key: value for key, value in study.items() if key not in yaml.safe_load(text)}
    path = tmp_path / "study.yaml"
    path.write_text(yaml.safe_dump(rest) + text)
    assert schema.is_valid(as_an_editor_reads(path.read_text())) == valid
    if valid:
        load_job(path)
    else:
        with pytest.raises(StudyError):
            load_job(path)
