"""The study designs by name. Each is imported only when it is needed."""

from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rxvigil.pipelines.runner.design import Design

SIMULATORS = {"sccs": "claims", "hdps": "initiators"}
MODULES = {name: f"rxvigil.pipelines.{name}.design" for name in SIMULATORS}


def find_design(name: str) -> "Design[Any]":
    design: Design[Any] = import_module(MODULES[name]).DESIGN
    return design


def simulate(design: str, folder: Path, **options: int) -> None:
    import_module(f"rxvigil.pipelines.simulate.{SIMULATORS[design]}").simulate(folder, **options)


def packaged_study(kind: str, design: str) -> str:
    """The text of a design's `starter` or `demo` study."""
    return (files("rxvigil.configs") / f"{kind}_{design}.yaml").read_text(encoding="utf-8")
