"""A real Dask scheduler with two worker processes, on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest

from rxvigil.cli.progress import Silence
from rxvigil.pipelines import designs
from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.runner import cluster
from support import toy as toy_design
from support.cli import PROGRAM, contents, start, wait_until


class Dask:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.log = folder / "tasks.log"
        file = folder / "scheduler.json"
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self._loopback = [*loopback, "--scheduler-file", file]
        self.scheduler = self._start("scheduler", "--port", 0)
        self.workers = [self.add_worker() for _ in range(2)]
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self):
        return self._start("worker", "--nthreads", 1, "--no-nanny", "--local-directory", self.folder)

    def wait_for_workers(self):
        with cluster.distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)

    def tasks_started(self):
        return [int(line.split()[0]) for line in self.log.read_text().splitlines()]

    def _start(self, *arguments):
        command = [PROGRAM.with_name("dask"), *arguments, *self._loopback]
        process = start(*command, env={"TOY_LOG": str(self.log)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ExitStack() as stack:
        yield Dask(tmp_path_factory.mktemp("dask"), stack)


@pytest.fixture
def dask(running):
    running.workers = [worker if worker.poll() is None else running.add_worker() for worker in running.workers]
    running.wait_for_workers()
    running.log.write_text("")
    return running


def test_results_equal_the_local_ones_when_a_worker_is_killed(toy, dask):
    toy.run(replicates=60)
    local = contents(toy.results)
    toy.keys["pause"] = 0.03
    process = toy.start("--scheduler", dask.address, "--force")
    wait_until(lambda: set(dask.tasks_started()) == {worker.pid for worker in dask.workers})
    dask.workers[0].kill()
    dask.workers[0].wait()
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    assert contents(toy.results) == local


@pytest.mark.parametrize("design", list(designs.SIMULATORS))
def test_a_real_study_gives_the_local_results_though_a_worker_is_killed(real_study, dask, design, tmp_path):
    study, local = real_study(design)
    process = start(PROGRAM, "run", study, "--output", tmp_path, "--scheduler", dask.address)
    wait_until(lambda: process.poll() is not None or (tmp_path / "private/extract").exists())
    wait_until(lambda: process.poll() is not None or list(tmp_path.glob("private/.scratch/work-*")))
    assert process.poll() is None, "the run ended before the worker could be killed"
    dask.workers[0].kill()
    dask.workers[0].wait()
    _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    assert contents(tmp_path / "results", "*.csv") == local


def test_a_tasks_error_comes_through_and_the_run_resumes_locally(toy, dask):
    run = toy.run("--scheduler", dask.address, "--quiet", replicates=20, fail_at=19, expect=3)
    assert run.stderr == "Error: replicate 19 failed\n"
    assert len(toy.run(fail_at=None).table("draws")) == 20


def test_bound_data_reach_each_worker_once(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "MAX_BATCHES", 15)
    answers = {}
    with cluster.connect(dask.address, tmp_path, Silence()) as pool:
        work = partial(toy_design.echo, toy_design.CountsItsCopies())
        pool.run(work, {number: (len, [number]) for number in range(40)}, answers.__setitem__, 10**15)
    assert answers == {number: (len, [number]) for number in range(40)}
    copies = [line for line in dask.log.read_text().splitlines() if line.endswith("copied")]
    assert 0 < len(copies) == len(set(copies))
    assert not list(tmp_path.iterdir())


def test_a_worker_with_other_code_is_refused(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "code_digest", lambda _: "another version")
    with cluster.connect(dask.address, tmp_path, Silence()) as pool, pytest.raises(StudyError, match="another build"):
        pool.run(partial(toy_design.echo, None), {0: 0}, print, 0)


def test_a_scheduler_that_does_not_answer_is_one_message(toy, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in toy.run("--scheduler", address, expect=2).stderr


def test_the_missing_extra_is_named(toy, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, cluster.__name__)
    assert "rxvigil[dask]" in toy.run("--scheduler", "tcp://127.0.0.1:0", expect=2).stderr


def test_a_scheduler_that_dies_is_one_message(toy, tmp_path):
    with ExitStack() as stack:
        dask = Dask(tmp_path, stack)
        toy.keys |= {"replicates": 1000, "pause": 0.05}
        process = toy.start("--scheduler", dask.address, "--quiet")
        wait_until(toy.tasks_started)
        dask.scheduler.kill()
        _, errors = process.communicate(timeout=120)
    assert (process.returncode, errors.count("\n")) == (2, 1), errors
    assert "scheduler went away" in errors
