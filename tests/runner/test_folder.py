"""The output folder loses nothing and leaks nothing."""

import hashlib
import json
import shutil
import stat

import pytest

from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.runner import swap
from rxvigil.pipelines.runner.folder import OutputFolder
from support.cli import contents
from support.toy_study import WORDS


def test_layout_and_manifest(toy):
    toy.run(seed=9)
    assert sorted(path.name for path in toy.output.iterdir()) == [".rxvigil", "manifest.json", "private", "results"]
    assert not toy.results.is_symlink()
    assert not (toy.output / "private" / ".scratch").exists()
    manifest = toy.manifest()
    assert (manifest["format_version"], manifest["seed"], manifest["study"]["replicates"]) == (1, 9, 4)
    assert manifest["versions"].keys() >= {"rxvigil", "numpy", "duckdb"}
    assert list(manifest["stages"]) == ["extract", "fit", "bootstrap"]
    assert manifest["inputs"]["words"][0] == len(WORDS)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents(toy.results).items()}
    assert {name: file["sha256"] for name, file in manifest["results"]["files"].items()} == hashes


def test_private_is_closed_to_others_again_on_each_run(toy):
    private = toy.output / "private"
    for _ in range(2):
        toy.run()
        assert stat.S_IMODE(private.stat().st_mode) == 0o700
        private.chmod(0o755)


def test_results_keep_the_permissions_that_their_owner_gave_them(toy):
    toy.run()
    toy.results.chmod(0o750)
    toy.run(seed=2)
    assert stat.S_IMODE(toy.results.stat().st_mode) == 0o750


@pytest.mark.parametrize("name", ["thesis.docx", "results/table.csv", "private/diary.txt", "manifest.json"])
@pytest.mark.parametrize("command", ["run", "check", "status"])
def test_somebody_elses_folder_is_not_touched(toy, name, command):
    (toy.output / name).parent.mkdir(parents=True)
    (toy.output / name).write_text("mine")
    assert "did not make it" in toy.run(command=command, expect=2).stderr
    assert contents(toy.output) == {name: b"mine"}


def test_an_empty_folder_is_taken(toy):
    toy.output.mkdir()
    assert toy.run().table("words")


def test_a_newer_format_is_refused(toy):
    toy.run()
    (toy.output / "manifest.json").write_text(json.dumps({"format_version": 99}))
    before = contents(toy.output)
    assert "upgrade rxvigil" in toy.run(expect=2).stderr
    assert contents(toy.output) == before


def test_a_held_folder_exits_75_and_its_scratch_files_stay(toy):
    folder = OutputFolder(toy.output)
    with folder.workroom():
        (folder.scratch / "spill").touch()
        assert "another run holds" in toy.run(expect=75).stderr
        assert (folder.scratch / "spill").exists()
    toy.run()


@pytest.mark.parametrize("source", ["postgresql://me:hunter2@db/cdm", "postgresql://db/cdm?password=hunter2"])
def test_no_password_is_shown_or_written(toy, source):
    shown = toy.run(cdm=source)
    toy.write_words("")
    failed = toy.run("--json", expect=3)
    assert "postgresql://" in failed.stderr
    assert "hunter2" not in shown.stdout + shown.stderr + failed.stdout + failed.stderr
    assert not [name for name, content in contents(toy.output).items() if b"hunter2" in content]


def test_changed_results_are_kept_and_compared(toy):
    toy.run()
    january = contents(toy.results)
    assert "changes.csv" not in january
    toy.write_words(WORDS + "cough")
    assert toy.run().table("changes") == [{"new_word": "cough"}]
    (kept,) = (toy.output / "earlier").iterdir()
    assert contents(kept).items() > january.items()
    toy.write_words(WORDS + "cough dizzy")
    assert toy.run().table("changes") == [{"new_word": "dizzy"}]
    assert toy.run("--force").table("changes") == [{"new_word": "dizzy"}]
    assert len(list((toy.output / "earlier").iterdir())) == 2


def test_the_comparison_is_with_the_last_complete_results(toy):
    toy.run()
    toy.write_words(WORDS + "cough")
    toy.run(command="extract")
    toy.run(command="fit")
    assert toy.run().table("changes") == [{"new_word": "cough"}]


def test_a_users_file_in_results_is_not_lost(toy):
    toy.run()
    (toy.results / "my notes.txt").write_text("mine")
    toy.run("--force")
    assert list(contents(toy.output, "my notes.txt").values()) == [b"mine"]


def test_a_file_system_that_cannot_exchange_gives_the_same_results(toy, monkeypatch):
    toy.run()
    expected = contents(toy.results)
    monkeypatch.setattr(swap, "_exchange", lambda *_: False)
    toy.run("--force")
    assert contents(toy.results) == expected


@pytest.mark.parametrize(
    ("name", "target", "message"),
    [
        ("results", ".", "is a link"),
        ("private", "manifest.json", "should be a folder"),
        ("earlier", "gone", "should be a folder"),
    ],
)
def test_something_else_in_the_place_of_a_folder_is_refused(toy, name, target, message):
    toy.run()
    shutil.rmtree(toy.output / name, ignore_errors=True)
    (toy.output / name).symlink_to(target)
    with pytest.raises(StudyError, match=message), OutputFolder(toy.output).workroom():
        pass
    assert (toy.output / name).is_symlink()


def test_an_output_folder_that_cannot_be_created(tmp_path):
    (tmp_path / "unmounted").symlink_to("gone")
    with pytest.raises(StudyError, match="cannot be created"), OutputFolder(tmp_path / "unmounted/runs").workroom():
        pass
