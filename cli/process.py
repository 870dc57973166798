"""The process as a whole: how it starts, stops on a signal, and exits."""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from io import TextIOWrapper
from threading import Thread
from typing import NoReturn

from rxvigil.pipelines.runner.blas import use_one_blas_thread

_SHOW_CURSOR = "\x1b[?25h\n"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def run(command: Callable[[], object]) -> None:
    use_one_blas_thread()
    _reuse_memory()
    gc.set_threshold(200_000)  # importing makes many objects and no garbage
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every locale has ∞
    _stop_on_signals()
    try:
        command()
    except SystemExit as ending:
        _exit(int(ending.code or 0))


def _reuse_memory() -> None:
    """Let each stage's arrays take the memory that the last one freed. Fresh pages cost a tenth of a run."""
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if mallopt := getattr(ctypes.pythonapi, "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_ARENA_MAX, max((os.cpu_count() or 1) // 2, 1))


def _stop_on_signals() -> None:
    """Python's handlers wait for a query or a fit to return, so a thread watches instead.

    Nothing needs tidying: a run may be killed at any moment.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: None)

    def watch() -> None:
        number = os.read(reader, 1)[0]
        message = f"Stopped by {signal.Signals(number).name}. Run the same command again to go on.\n"
        with suppress(OSError):
            os.write(2, (_SHOW_CURSOR * os.isatty(2) + message).encode())
        os._exit(128 + number)

    Thread(target=watch, daemon=True).start()


def _exit(code: int) -> NoReturn:
    """Every file is closed by now, and taking the interpreter apart would only cost time."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(code)
