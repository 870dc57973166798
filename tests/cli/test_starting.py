"""The first commands that a new user runs, on the real designs."""

import json
import re

import pytest

from rxvigil.pipelines import designs
from rxvigil.pipelines.runner.job import load_job
from support.cli import contents, invoke

DESIGNS = list(designs.SIMULATORS)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    result = invoke("demo", "--output", folder)
    assert result.exit_code == 0, result.stderr
    return folder, result.stdout


def test_the_demo_runs_both_designs_and_again_does_nothing(demo):
    folder, printed = demo
    assert all(word in printed for word in ("warfarin", "crude"))
    assert len(re.findall(r"^Results: ", printed, re.MULTILINE)) == len(DESIGNS)
    assert all((folder / design / "results" / "estimates.csv").exists() for design in DESIGNS)
    before = contents(folder)
    again = invoke("demo", "--output", folder)
    assert (again.exit_code, again.stdout, contents(folder)) == (0, printed, before)


def test_the_demo_leaves_a_users_folder_alone(tmp_path):
    (tmp_path / "demo_sccs.yaml").write_text("mine")
    assert invoke("demo", "--output", tmp_path).exit_code == 2
    assert contents(tmp_path) == {"demo_sccs.yaml": b"mine"}


@pytest.mark.parametrize("design", DESIGNS)
def test_a_starter_is_valid_and_is_never_overwritten(tmp_path, design):
    study = tmp_path / "new" / "study.yaml"
    assert invoke("init", study, "--design", design).exit_code == 0
    assert load_job(study).study.design == design
    study.write_text("mine")
    assert "already exists" in invoke("init", study).stderr
    assert study.read_text() == "mine"


def test_init_does_not_take_a_design_for_a_file_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--design hdps" in invoke("init", "hdps").stderr
    assert not contents(tmp_path)


@pytest.mark.parametrize("design", DESIGNS)
def test_simulate_is_seeded_and_never_overwrites(tmp_path, design):
    def simulate(name, seed):
        result = invoke("simulate", tmp_path / name, "--design", design, "--persons", 3000, "--seed", seed)
        return result.exit_code, contents(tmp_path / name)

    (tmp_path / "empty").mkdir()
    code, first = simulate("new", 1)
    assert (code, "person.parquet" in first) == (0, True)
    assert simulate("empty", 1) == (0, first)
    assert simulate("other", 2)[1] != first
    assert simulate("new", 2) == (2, first)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "new", "other"]


@pytest.mark.parametrize("design", DESIGNS)
def test_check_counts_what_the_demo_matches(demo, design):
    result = invoke("check", demo[0] / f"demo_{design}.yaml", "--json")
    assert result.exit_code == 0, result.stderr
    assert json.loads(result.stdout)["code_sets"][0]["persons"] > 100


def test_concepts_searches_a_source_or_an_unfinished_study(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--cdm or --study" in invoke("concepts", "warfarin").stderr
    (tmp_path / "study.yaml").write_text(f"cdm: {demo[0] / 'cdm_sccs'}\noutcomes: ${{TO_DO}}")
    (found,) = json.loads(invoke("concepts", "gastro", "HEMORRHAGE", "--json", "--limit", 1).stdout)
    assert (found["concept_id"], found["name"]) == (192671, "Gastrointestinal hemorrhage")
    assert "None." in invoke("concepts", "no such drug").stdout
    assert "More match" in invoke("concepts", "a", "--limit", 2, "--cdm", demo[0] / "cdm_sccs").stdout
