"""Which files of a folder hold which table, and whether they have changed."""

import os
import re
from hashlib import sha256
from pathlib import Path

from rxvigil.pipelines.cdm.schema import TABLES
from rxvigil.pipelines.errors import DataError

_PART = r"([ ._-]?(part|chunk)?[._-]?\d[\d._-]*)?"
_ENDING = r"\.(csv|tsv|txt|psv|dat|(snappy\.|zstd\.)?parquet)([._]\d+)?(\.gz)?"
_TABLE_NAME = re.compile(rf"({'|'.join(TABLES)}){_PART}({_ENDING})?", re.IGNORECASE)


def is_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def parts_of(path: Path) -> list[Path]:
    """A file itself, or the data files under a folder, without the markers that Spark and others leave."""
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
        and file.suffix.lower() not in (".md", ".json", ".crc")
    )


def table_files(folder: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    try:
        for entry in sorted(folder.iterdir()):
            if match := _TABLE_NAME.fullmatch(entry.name):
                found.setdefault(match[1].lower(), []).extend(parts_of(entry))
    except OSError as error:
        raise DataError(f"{folder} cannot be read: {error.strerror}.") from None
    return found


def look_alikes(folder: Path, table: str) -> list[str]:
    """Entries that are named after a table, but not in a way that makes them part of it."""
    others = r"(?!_(class|relationship|synonym|recommended|cpt4|definition|attribute|ancestor))"
    names = (entry.name for entry in sorted(folder.iterdir()))
    return [name for name in names if re.match(table + others, name.lower()) and not _TABLE_NAME.fullmatch(name)]


def files_of(source: Path) -> list[Path]:
    """Every file that reading a folder or a .duckdb file could touch."""
    if source.is_dir():
        return [file for files in table_files(source).values() for file in files]
    return [file for file in (source, source.with_name(f"{source.name}.wal")) if file.exists()]


def fingerprint_file(file: Path) -> str:
    """Size and modification time, plus the footer for Parquet."""
    try:
        status = file.stat()
        mark = f"{status.st_size}:{status.st_mtime_ns}"
        if status.st_size < 12 or not is_parquet(file):
            return mark
        with file.open("rb") as stream:
            stream.seek(-8, os.SEEK_END)
            length = int.from_bytes(stream.read(4), "little")
            stream.seek(max(0, status.st_size - 8 - length))
            return f"{mark}:{sha256(stream.read(min(length, 2**26))).hexdigest()[:16]}"
    except OSError as error:
        raise DataError(f"{file} cannot be read: {error.strerror}.") from None
