"""A stage's code is what its module can reach, and no more."""

from functools import partial
from importlib.machinery import EXTENSION_SUFFIXES

import grimp
import pytest

from rxvigil.pipelines.runner import code

FILES = {
    "__init__.py": "",
    "fit.py": "from rxvigil.fake import (\n    eras,  # the SQL\n)\n\ndef late():\n    import rxvigil.fake.solver\n",
    "eras.py": 'SQL = Steps(__package__, "eras")',
    "solver.py": "from rxvigil.fake.kernel import descend",
    f"kernel{EXTENSION_SUFFIXES[0]}": "machine code",
    "sql/eras.sql": "SELECT 1",
    "sql/signals.sql": "SELECT 2",
    "signals.py": "",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    module = type(code)("rxvigil.fake")
    module.__file__ = str(tmp_path / "__init__.py")
    monkeypatch.setitem(code.sys.modules, module.__name__, module)
    code._read.cache_clear()
    return tmp_path


@pytest.mark.parametrize("name", list(FILES)[1:])
def test_an_edit_counts_only_if_the_stage_reaches_it(package, name):
    before = code.code_digest("rxvigil.fake.fit")
    (package / name).write_text(FILES[name] + "\n# edited")
    code._read.cache_clear()
    assert (code.code_digest("rxvigil.fake.fit") == before) == ("signals" in name)


def test_every_import_in_the_product_is_seen():
    graph = grimp.build_graph("rxvigil.pipelines", "rxvigil.sccs_core", cache_dir=None)
    assert len(graph.modules) > 50
    for module in graph.modules:
        assert graph.find_modules_directly_imported_by(module) <= set(code._read(module)[1]), module


def test_a_partial_belongs_to_its_functions_module():
    assert code.module_of(partial(partial(code.code_digest, "a"), "b")) == code.__name__
