from dataclasses import replace

import pytest

from rxvigil.pipelines.simulate.claims import simulate
from rxvigil.pipelines.simulate.scenario import CLEAN, GASTROINTESTINAL, INTRACRANIAL


@pytest.fixture(scope="session")
def claims(tmp_path_factory):
    """Two small databases, `north` and `south`, with 400 and 60 cases of the two bleeds."""
    folder = tmp_path_factory.mktemp("claims")
    outcomes = (replace(GASTROINTESTINAL, cases=400), replace(INTRACRANIAL, cases=60))
    for seed, name in enumerate(["north", "south"], 1):
        simulate(folder / name, replace(CLEAN, outcomes=outcomes, persons=3000, drugs=40), seed=seed)
    return folder
