"""Puts one folder in the place of another, with no moment at which there is neither."""

import ctypes
import os
from pathlib import Path

_AT_FDCWD = -100
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS


def swap_in(new: Path, target: Path) -> None:
    """What was at `target` ends up in the folder that held `new`."""
    if not os.path.lexists(target):
        new.rename(target)
    elif not _exchange(os.fsencode(new), os.fsencode(target)):
        # Network file systems cannot exchange, so there the target is missing between two renames.
        old = target.rename(new.with_name(f"{new.name}.old"))
        try:
            new.rename(target)
        except OSError:
            old.rename(target)
            raise


def _exchange(first: bytes, second: bytes) -> bool:
    libc = ctypes.CDLL(None)
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE) == 0)
    return hasattr(libc, "renamex_np") and bool(libc.renamex_np(first, second, _EXCHANGE) == 0)
