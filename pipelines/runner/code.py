"""Hashes the code that a function can reach, so that a new version reruns only the stages that it touches."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

from rxvigil.pipelines.runner.digests import digest

# Parsing every module would take a tenth of a second, and the package's imports are all absolute.
_IMPORT = re.compile(rb"^ *(?:from (rxvigil[\w.]*) import (\([^)]*\)|.*)|import (rxvigil[\w.]*))", re.MULTILINE)


def module_of(function: Callable[..., object]) -> str:
    return module_of(function.func) if isinstance(function, partial) else function.__module__


def code_digest(*modules: str) -> str:
    """Of the modules and all that they import from this package, with its SQL, templates and compiled kernels."""
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name], imports = _read(name)
            waiting += imports
    return digest(sorted(item for item in found.items() if item[1]))


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's hash and imports; nothing for a name that is not a module."""
    path = _file(module)
    if path is None:
        return "", []
    source = path.read_bytes()
    content = hashlib.sha256(source)
    if path.suffix != ".py":
        return content.hexdigest(), []
    for data in sorted(_data_files(path.parent, source)):
        content.update(data.read_bytes())
    imports = []
    for package, names, whole in _IMPORT.findall(source):
        imports += [package or whole, *(package + b"." + name for name in re.findall(rb"\w+", names))]
    return content.hexdigest(), [name.decode() for name in imports]


def _data_files(folder: Path, source: bytes) -> Iterable[Path]:
    if b"Steps(" in source:
        every = list(folder.glob("sql/*.sql"))
        yield from [path for path in every if f'"{path.stem}"'.encode() in source] or every
    if b"jinja2" in source or b"rxvigil.pipelines.report" in source:
        yield from folder.glob("templates/*.*")


def _file(module: str) -> Path | None:
    """Finds a module without importing it, since some are imported only when they are used."""
    if module in sys.modules:
        file = getattr(sys.modules[module], "__file__", None)
        return Path(file) if file else None
    parent, _, name = module.rpartition(".")
    if parent == "rxvigil":
        spec = find_spec(module)
        return Path(spec.origin) if spec and spec.origin else None
    package = _file(parent) if parent else None
    if package is None or package.name != "__init__.py":
        return None
    candidates = (package.parent / f"{name}{ending}" for ending in ("/__init__.py", *EXTENSION_SUFFIXES, ".py"))
    return next((path for path in candidates if path.is_file()), None)
