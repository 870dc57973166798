"""Runs tasks on a Dask cluster whose workers share the output folder.

The work and its bound data go into a private file that each worker reads once, so a worker may join or die at any time.
"""

import logging
import pickle
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from threading import Lock, Semaphore
from typing import Any
from uuid import uuid4

from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.runner.blas import use_one_blas_thread
from rxvigil.pipelines.runner.code import code_digest, module_of
from rxvigil.pipelines.runner.progress import Progress
from rxvigil.pipelines.runner.stage import Answer, Task
from rxvigil.pipelines.runner.threads import tasks_that_fit

try:
    import distributed
except ImportError:
    raise StudyError("--scheduler needs Dask; install it with: pip install 'rxvigil[dask]'") from None

CONNECT_SECONDS = 10
MAX_BATCHES = 2000
"""A longer list of tasks is sent in batches, since each message costs the scheduler about a millisecond."""


@contextmanager
def connect(address: str, shared: Path, progress: Progress) -> Iterator["Cluster"]:
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # each failure gets one message, from here
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise StudyError(
            f"no Dask scheduler answers at {address}; give the address that it printed, such as tcp://HOST:8786"
        ) from None
    try:
        if not client.nthreads():
            progress.say("The cluster has no workers yet; tasks will wait for them")
        yield Cluster(client, shared)
    finally:
        client.close()


class Cluster:
    def __init__(self, client: Any, shared: Path) -> None:
        self._client = client
        self._shared = shared

    def run(
        self,
        work: Callable[[Task], Answer],
        tasks: Mapping[int, Task],
        deliver: Callable[[int, Answer], None],
        bytes_each: int,
    ) -> None:
        parcel = self._shared / f"work-{uuid4().hex}.pickle"
        with parcel.open("wb") as file:
            pickle.dump((module_of(work), code_digest(module_of(work)), bytes_each), file)
            pickle.dump(work, file, protocol=5)
        try:
            for answers in self._answers(parcel, list(tasks.items())):
                for number, answer in pickle.loads(answers):
                    deliver(number, answer)
            self._client.run(_forget, parcel, on_error="ignore")
        except distributed.KilledWorker:
            raise StudyError("workers kept dying on one task; give them more memory, and run again") from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise StudyError("the Dask scheduler went away; start it again, and the run will resume") from None
        parcel.unlink()

    def _answers(self, parcel: Path, tasks: list[tuple[int, Any]]) -> Iterator[bytes]:
        size = -(-len(tasks) // MAX_BATCHES)
        # As bytes, because Dask looks inside lists and tuples for tasks of its own.
        batches = [pickle.dumps(tasks[start : start + size]) for start in range(0, len(tasks), size)]
        futures = self._client.map(_run_batch, batches, parcel=parcel, pure=False)
        for future in distributed.as_completed(futures, loop=self._client.loop):
            yield future.result()
            future.release()


_opened: dict[Path, tuple[Callable[[Any], Any], Semaphore]] = {}
_opening = Lock()


def _run_batch(batch: bytes, parcel: Path) -> bytes:
    with _opening:
        if parcel not in _opened:
            for abandoned in [path for path in _opened if not path.exists()]:
                _forget(abandoned)
            _opened[parcel] = _open(parcel)
        work, room = _opened[parcel]
    with room:
        return pickle.dumps([(number, work(task)) for number, task in pickle.loads(batch)])


def _open(parcel: Path) -> tuple[Callable[[Any], Any], Semaphore]:
    """The work, and a limit on how many of its tasks this worker runs at once."""
    use_one_blas_thread()
    try:
        file = parcel.open("rb")
    except OSError:
        raise StudyError(f"a worker cannot read {parcel.parent}; workers need the same path and user") from None
    with file:
        module, code, bytes_each = pickle.load(file)
        import_module(module)
        if code_digest(module) != code:
            raise StudyError("a worker has another build of rxvigil; start the workers from this environment")
        memory = distributed.get_worker().memory_manager.memory_limit
        return pickle.load(file), Semaphore(tasks_that_fit(memory, bytes_each))


def _forget(parcel: Path) -> None:
    _opened.pop(parcel, None)
