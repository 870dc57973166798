import sys
import threading
import time

import pytest

from rxvigil.pipelines.resources import Resources
from rxvigil.pipelines.runner.threads import Threads
from support.cli import contents, start


def answers_of(work, count, resources, bytes_each=0):
    answers = {}
    Threads(resources).run(work, dict(enumerate(range(count))), answers.__setitem__, bytes_each)
    return answers


def test_every_task_runs_once():
    assert answers_of(str, 20_000, Resources(threads=8)) == {number: str(number) for number in range(20_000)}


def test_tasks_run_side_by_side():
    together = threading.Barrier(3, timeout=60)
    assert sorted(answers_of(lambda _: together.wait(), 3, Resources(threads=3)).values()) == [0, 1, 2]


@pytest.mark.parametrize(("bytes_each", "at_once"), [(250, 2), (5000, 1)])
def test_memory_caps_how_many_run_at_once(bytes_each, at_once):
    def thread(_):
        time.sleep(0.001)
        return threading.get_ident()

    assert len(set(answers_of(thread, 30, Resources(threads=8, memory_bytes=1000), bytes_each).values())) <= at_once


def test_the_first_failure_is_raised_and_the_rest_are_not_started():
    started = []

    def fail(number):
        started.append(number)
        time.sleep(0.02 if number == 0 else 0)
        raise ValueError(number)

    with pytest.raises(ValueError, match=r"^0$"):
        answers_of(fail, 100, Resources(threads=4))
    assert len(started) <= 4


def test_the_number_of_threads_changes_no_result(toy):
    toy.run("--threads", 1, replicates=40, pause=0.001)
    alone = contents(toy.results)
    toy.run("--threads", 5, "--force", "--memory-limit", "1.5GiB")
    assert contents(toy.results) == alone


@pytest.mark.parametrize("first", ["", "import numpy"])
def test_blas_has_one_thread_whenever_numpy_was_loaded(first):
    script = f"""{first}
from rxvigil.pipelines.runner.blas import use_one_blas_thread
use_one_blas_thread()
import numpy, threadpoolctl
print(max((pool["num_threads"] for pool in threadpoolctl.threadpool_info()), default=1))"""
    assert start(sys.executable, "-c", script, env={"OPENBLAS_NUM_THREADS": "2"}).communicate()[0] == "1\n"
