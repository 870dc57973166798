import pytest

from rxvigil.pipelines.simulate.initiators import simulate


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A folder with two simulated databases, `one` and `two`."""
    folder = tmp_path_factory.mktemp("initiators")
    simulate(folder / "one", persons=6000, seed=1, risk=0.1)
    simulate(folder / "two", persons=3000, seed=2, risk=0.1)
    return folder
