"""Real runs are killed, stopped and starved of disk, and the next run still gives the unbroken run's results."""

import hashlib
import json
import resource
import signal
import sys
from pathlib import Path

import pytest

from rxvigil.pipelines import designs
from rxvigil.pipelines.runner.checkpoint import checkpoint
from support.cli import PROGRAM, contents, invoke, start, wait_until
from support.toy_study import WORDS, Toy


@pytest.mark.parametrize(("how", "codes"), [("kill", {-signal.SIGKILL}), ("full", {0, 74})])
def test_a_run_broken_at_any_change_to_the_disk_leaves_a_whole_set(toy, monkeypatch, how, codes):
    monkeypatch.delenv("TOY_LOG")
    toy.run(replicates=2)
    old = contents(toy.results)
    toy.write_words(WORDS + "cough")
    driver = Path(__file__).with_name("break_runs.py")
    printed, errors = start(sys.executable, "-B", driver, how, toy.output, *toy.arguments()).communicate()
    endings = [int(line) for line in printed.split()]
    assert len(endings) > 25
    assert set(endings) <= codes, errors
    assert "Traceback" not in errors
    assert errors.count("the disk is full") == endings.count(74)
    toy.run()
    new = contents(toy.results)
    assert new != old

    for moment in range(len(endings)):
        output = toy.folder / f"output-{moment}"
        found = contents(output / "results")
        assert found in (old, new), moment
        if (output / "manifest.json").exists():
            listed = json.loads((output / "manifest.json").read_text())["results"]["files"]
            hashes = {name: hashlib.sha256(content).hexdigest() for name, content in found.items()}
            assert {name: file["sha256"] for name, file in listed.items()} == hashes, moment
        assert invoke(*toy.arguments(), "--output", output).exit_code == 0
        assert contents(output / "results") == new, moment
        assert any(contents(kept).items() > old.items() for kept in (output / "earlier").iterdir()), moment


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_stopped_bootstrap_resumes_to_the_same_numbers(toy, tmp_path_factory, monkeypatch, number, code):
    toy.keys |= {"replicates": 12, "stall_at": 8}
    process = toy.start("--threads", 1, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: len(toy.tasks_started()) == 9)
    toy.run(expect=75)
    process.send_signal(number)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == code
    assert "Traceback" not in errors

    toy.log.unlink()
    assert "resuming with 8 of 12 done" in toy.run(stall_at=None).stderr
    assert sorted(replicate for _, replicate in toy.tasks_started()) == [8, 9, 10, 11]
    unbroken = Toy(tmp_path_factory.mktemp("unbroken"), monkeypatch)
    unbroken.run(replicates=12)
    assert contents(toy.results) == contents(unbroken.results)


@pytest.mark.parametrize("design", list(designs.SIMULATORS))
def test_a_real_study_killed_again_and_again_ends_as_an_unbroken_one(real_study, design, tmp_path):
    study, unbroken = real_study(design)
    killed_in = set()

    def reached_somewhere_new():
        found = {*tmp_path.glob("private/.checkpoints/*"), *tmp_path.glob("private/.scratch/results")} - killed_in
        killed_in.update(found)
        return found

    code = None
    while code != 0:
        process = start(PROGRAM, "run", study, "--output", tmp_path)
        wait_until(lambda process=process: process.poll() is not None or reached_somewhere_new())
        process.kill()
        _, errors = process.communicate()
        code = process.returncode
        assert code in (0, -signal.SIGKILL), errors
        assert contents(tmp_path / "results", "*.csv") in ({}, unbroken)
    assert killed_in
    assert contents(tmp_path / "results", "*.csv") == unbroken


@pytest.mark.parametrize(("options", "edit"), [([], {"seed": 2}), (["--force"], {})])
def test_saved_answers_are_not_used_for_another_question_or_under_force(toy, options, edit):
    toy.run("--threads", 1, fail_at=2, expect=3)
    toy.log.unlink()
    toy.run(*options, fail_at=None, **edit)
    assert len(toy.tasks_started()) == 4


def test_a_write_that_the_system_refuses_is_one_message(toy):
    toy.run()
    before = contents(toy.results)
    toy.write_words(" ".join(f"word{number}" for number in range(300)))
    process = toy.start("--quiet", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)))
    _, errors = process.communicate()
    assert process.returncode == 74
    assert errors.startswith("Error: the disk is full")
    assert errors.count("\n") == 1
    assert contents(toy.results) == before


def test_a_checkpoint_cut_at_any_byte_keeps_its_whole_answers(tmp_path):
    path, ends = tmp_path / "answers", []
    with checkpoint(path, {}) as keep:
        for number in range(3):
            keep(number, [number] * 3)
            ends.append(path.stat().st_size)
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size] + b"\xff" * 20)
        with checkpoint(path, {}) as keep:
            keep(9, "later")
        answers = {}
        with checkpoint(path, answers):
            assert answers == {number: [number] * 3 for number in range(3) if ends[number] <= size} | {9: "later"}
