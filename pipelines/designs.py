"""The study designs by name. Each is imported only when it is needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rxvigil.pipelines.runner.design import Design

SIMULATORS = {"sccs": "claims", "hdps": "initiators"}
MODULES = {name: f"rxvigil.pipelines.{name}.design" for name in SIMULATORS}


def find_design(name: str) -> "Design[Any]":
    design: Design[Any] = import_module(MODULES[name]).DESIGN
    return design
