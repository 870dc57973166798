from functools import cache

import pytest

from support.cli import TESTS, contents, invoke
from support.toy_study import Toy


@pytest.fixture
def toy(tmp_path, monkeypatch):
    return Toy(tmp_path, monkeypatch)


@pytest.fixture(scope="session")
def real_study(tmp_path_factory):
    """Gives a design's demo study on a small database, with the tables of an unbroken local run."""

    @cache
    def prepare(design):
        folder = tmp_path_factory.mktemp(design)
        study = folder / "study.yaml"
        study.write_bytes((TESTS.parent / "configs" / f"demo_{design}.yaml").read_bytes())
        assert invoke("simulate", folder / f"cdm_{design}", "--design", design, "--persons", 10_000).exit_code == 0
        assert invoke("run", study, "--output", folder / "local").exit_code == 0
        return study, contents(folder / "local" / "results", "*.csv")

    return prepare
