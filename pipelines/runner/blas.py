"""One BLAS thread for the whole process: tasks are the unit of parallel work, and sums keep one order."""

import os
import sys

_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


def use_one_blas_thread() -> None:
    """Cheapest before NumPy loads, when no thread pool has been started."""
    if _ONE_THREAD.items() <= os.environ.items():
        return
    os.environ.update(_ONE_THREAD)
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, user_api="blas")
