"""An edit reruns exactly what it affects."""

import os
import shutil

import pytest

from rxvigil.pipelines.runner import record
from support.cli import contents
from support.toy_study import WORDS

EVERY_STAGE = ["extract", "fit", "bootstrap"]


def identities(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in [folder, *folder.rglob("*")]}


def test_a_second_run_does_nothing_and_says_the_same(toy):
    first = toy.run()
    before = identities(toy.results), toy.manifest()
    second = toy.run()
    assert (identities(toy.results), toy.manifest()) == before
    assert second.stdout == first.stdout
    assert "Note: Words were sorted." in second.stdout
    assert "up to date" in second.stderr
    assert set(toy.reasons().values()) == {None}


@pytest.mark.parametrize(
    ("edit", "rebuilt"),
    [({"seed": 2}, ["bootstrap"]), ({"scale": 2}, ["fit", "bootstrap"]), ({"min_cell_count": 10}, [])],
)
def test_a_setting_reruns_the_stages_that_use_it(toy, edit, rebuilt):
    assert toy.built() == EVERY_STAGE
    assert toy.built(**edit) == rebuilt


def test_a_new_threshold_masks_again(toy):
    assert [row["uses"] for row in toy.run().csv("words")] == ["7", "<5"]
    assert [row["uses"] for row in toy.run(min_cell_count=11).csv("words")] == ["<11", "<11"]


def test_new_data_with_the_same_extract_refits_nothing(toy):
    toy.run()
    toy.write_words(" ".join(reversed(WORDS.split())))
    assert toy.built() == ["extract"]
    toy.write_words(WORDS + "ache")
    assert toy.built() == EVERY_STAGE


def test_a_source_with_no_fingerprint_is_read_on_every_run(toy):
    toy.run(fingerprinted=False)
    before = identities(toy.results)
    assert toy.built() == ["extract"]
    assert identities(toy.results) == before
    assert "read on every run" in toy.reasons()["extract"]


def test_new_code_reruns_the_stages(toy, monkeypatch):
    toy.run()
    monkeypatch.setattr(record, "code_digest", lambda *_: "another version")
    assert toy.reasons()["fit"] == "the code changed"
    assert toy.built() == EVERY_STAGE


def flip_a_bit_and_keep_the_time(path):
    stat, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 9), flip_a_bit_and_keep_the_time])
@pytest.mark.parametrize(
    ("name", "rebuilt"),
    [
        ("private/extract/words.txt", ["extract"]),
        ("private/fit/tables/estimates.parquet", ["fit"]),
        ("private/fit/stage.json", ["fit"]),
        ("results/words.csv", []),
        ("manifest.json", []),
    ],
)
def test_damage_is_noticed_and_repaired(toy, damage, name, rebuilt):
    toy.run()
    whole = contents(toy.results)
    damage(toy.output / name)
    assert toy.reasons()["report"] is not None
    assert toy.built() == rebuilt
    assert contents(toy.results) == whole


def test_a_copied_output_folder_is_still_current(toy):
    toy.run()
    shutil.copytree(toy.output.rename(toy.folder / "moved"), toy.output, copy_function=shutil.copy)
    assert toy.built() == []


def test_status_says_why_and_writes_nothing(toy):
    assert toy.reasons()["extract"] == "not run yet"
    assert not toy.output.exists()
    toy.run()
    assert toy.reasons(scale=3) == {
        "extract": None,
        "fit": "the setting scale changed",
        "bootstrap": "it needs fit, not yet current",
        "report": "it needs fit, bootstrap, not yet current",
    }
    toy.write_words("other words")
    assert toy.reasons()["extract"] == "the input words changed"


def test_a_stage_command_runs_what_it_needs_and_publishes_what_is_current(toy):
    assert toy.built(command="fit") == ["extract", "fit"]
    assert set(contents(toy.results, "*.csv")) == {"words.csv", "estimates.csv"}
    assert "boot" not in toy.run(command="fit").table("estimates")[0]
    assert toy.built(command="report") == ["bootstrap"]
    assert "boot" in toy.run(command="extract").table("estimates")[0]
    toy.run(command="extract", scale=2)
    assert set(contents(toy.results, "*.csv")) == {"words.csv"}


def test_a_stage_that_the_study_lacks_is_refused(toy):
    run = toy.run(command="bootstrap", replicates=0, expect=2)
    assert "no bootstrap stage" in run.stderr
    assert "extract, fit" in run.stderr
    assert not toy.output.exists()


def test_force_rebuilds_and_changes_nothing(toy):
    toy.run()
    before = contents(toy.results)
    assert toy.built("--force") == EVERY_STAGE
    assert toy.built("--force", command="fit") == ["fit"]
    assert contents(toy.results) == before
    assert not (toy.output / "earlier").exists()


def test_an_analysis_that_failed_exits_4_on_every_run(toy):
    toy.write_words(WORDS + "hopeless")
    for _ in range(2):
        run = toy.run("--quiet", expect=4)
        assert (run.stdout, run.stderr) == ("", "Not estimated: hopeless has no estimate\n")
        assert len(run.table("estimates")) == 3


def test_unusable_data_leave_the_results_whole(toy):
    toy.run()
    before = contents(toy.results), toy.manifest()
    toy.write_words("")
    assert "has no words" in toy.run(expect=3).stderr
    assert (contents(toy.results), toy.manifest()) == before
