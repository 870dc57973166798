"""Finished answers of a long list of tasks, appended to a file so that a killed run need not repeat them."""

import pickle
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

_HEADER = struct.Struct("<QI")  # an entry's length and CRC


@contextmanager
def checkpoint(path: Path, answers: dict[int, Any]) -> Iterator[Callable[[int, Any], None]]:
    """Fills `answers` from the file, and gives a function that keeps another."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = Lock()
    with path.open("a+b") as file:

        def keep(number: int, answer: Any) -> None:
            entry = pickle.dumps((number, answer), protocol=5)
            with lock:
                file.writelines((_HEADER.pack(len(entry), zlib.crc32(entry)), entry))
                file.flush()

        file.truncate(_recover(memoryview(path.read_bytes()), answers))
        yield keep


def _recover(content: memoryview, answers: dict[int, Any]) -> int:
    """Read entries up to the first that is torn or damaged, and say where that starts."""
    end = 0
    while end + _HEADER.size <= len(content):
        length, crc = _HEADER.unpack_from(content, end)
        entry = content[end + _HEADER.size :][:length]
        if not length or zlib.crc32(entry) != crc:
            break
        number, answers[number] = pickle.loads(entry)
        end += _HEADER.size + length
    return end
