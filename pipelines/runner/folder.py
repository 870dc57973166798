"""The output folder: its layout, whose it is, and who holds it."""

import fcntl
import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rxvigil.pipelines.errors import BusyError, StudyError

FORMAT_VERSION = 1


class OutputFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.results = root / "results"
        self.earlier = root / "earlier"
        self.manifest = root / "manifest.json"
        self.private = root / "private"
        self.scratch = self.private / ".scratch"
        self.checkpoints = self.private / ".checkpoints"
        self._marker = root / ".rxvigil"

    def verify(self) -> None:
        """Refuse a folder that is somebody else's, or that a later version has written."""
        foreign = self.root.exists() and (not self.root.is_dir() or any(self.root.iterdir()))
        if foreign and not self._marker.is_file():
            raise StudyError(f"{self.root} is not empty and rxvigil did not make it; give a new folder as the output")
        if self.results.is_symlink():
            raise StudyError(
                f"{self.results} is a link, which would be lost when a run replaces that folder whole; "
                "remove it, and link to the results from elsewhere"
            )
        for folder in (self.results, self.earlier, self.private):
            if os.path.lexists(folder) and not folder.is_dir():
                raise StudyError(f"{folder} should be a folder; move it away")
        version = read_json(self.manifest).get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise StudyError(
                f"{self.manifest} has format {version}, and this rxvigil knows formats up to {FORMAT_VERSION}; "
                "upgrade rxvigil, or give a new folder as the output"
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The lock is the kernel's, so it ends with the process, however that ends."""
        self.verify()
        try:
            self.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StudyError(f"{self.root} cannot be created ({error.strerror}); give another output folder") from None
        with self._marker.open("a") as marker:
            try:
                fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BusyError(f"another run holds {self.root}; try again when it has finished") from None
            yield

    @contextmanager
    def workroom(self) -> Iterator[None]:
        """Hold the folder, with `private/` closed to others and an empty scratch folder inside it."""
        with self.locked():
            self.private.mkdir(mode=0o700, exist_ok=True)
            self.private.chmod(0o700 | self.private.stat().st_mode & stat.S_ISGID)  # results keep a shared group
            remove(self.scratch)
            self.scratch.mkdir(exist_ok=True)
            try:
                yield
            finally:
                remove(self.scratch)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def flush(*paths: Path) -> None:
    """Wait until files, or a folder's list of them, are on the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
