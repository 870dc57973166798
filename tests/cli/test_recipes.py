"""The crontab line and the Makefile in the manual, run as they are printed."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from support.cli import TESTS
from support.toy_study import WITH_TOY, WORDS


def recipe(language):
    page = (TESTS.parent / "docs" / "unattended.md").read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture
def home(tmp_path):
    program = tmp_path / ".local" / "bin" / "rxvigil"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!{sys.executable}\nimport sys\nsys.path.append({str(TESTS)!r})\n{WITH_TOY}")
    program.chmod(0o755)
    studies = tmp_path / "safety" / "studies"
    studies.mkdir(parents=True)
    (studies / "bleeding.yaml").write_text(json.dumps({"design": "toy", "words": "words.txt"}))
    (studies / "words.txt").write_text(WORDS)
    return tmp_path


def test_the_crontab_line_is_silent_until_something_is_wrong(home):
    *_, command = recipe("crontab").split(maxsplit=5)
    assert "%" not in command, "cron reads % as a new line"

    def cron():
        run = subprocess.run(["/bin/sh", "-c", command], env={"HOME": home, "PATH": "/bin"}, capture_output=True)
        return run.returncode, run.stdout + run.stderr

    assert cron() == (0, b"")
    assert (home / "safety/runs/bleeding/results/report.html").exists()
    (home / "safety/studies/words.txt").write_text("")
    code, mail = cron()
    assert (code, b"has no words" in mail) == (3, True)


def test_the_makefile_copies_the_report_only_when_it_was_rewritten(home):
    folder = home / "safety"
    (folder / "Makefile").write_text(recipe("make"))

    def make():
        path = {"PATH": f"{home}/.local/bin:/usr/bin:/bin"}
        return subprocess.run([shutil.which("make")], cwd=folder, env=path, capture_output=True, check=True).stdout

    assert b"cp " in make()
    assert b"cp " not in make()
    (folder / "studies/words.txt").write_text(WORDS + "cough")
    assert b"cp " in make()
    assert "changes" in (folder / "outbox/bleeding.html").read_text()
