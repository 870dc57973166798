"""Hashes of settings and of files, and a quick way to tell that files are as they were written."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict


class Seal(TypedDict):
    sha256: str
    stat: str


def digest(value: object) -> str:
    """Of plain data. The order of a mapping counts, since it is the order of the results."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(folder: Path) -> dict[str, Seal]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): {"sha256": file_digest(path), "stat": _stat(path)} for path in paths}


def first_damaged(folder: Path, seals: Mapping[str, Seal]) -> str | None:
    """The name of a file that is gone or altered. Only files that have been touched are read."""
    for name, sealed in seals.items():
        path = folder / name
        if not path.is_file() or (_stat(path) != sealed["stat"] and file_digest(path) != sealed["sha256"]):
            return name
    return None


def _stat(path: Path) -> str:
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
