"""What a person, a log and a script each see."""

import json
import os
import pty
import re
import sys
from contextlib import suppress

import pytest

from rxvigil.cli import progress, terminal
from rxvigil.cli.main import rxvigil
from support import toy as toy_design
from support.cli import PROGRAM, invoke, start
from support.toy_study import WORDS


def test_results_go_to_stdout_and_timestamped_lines_to_stderr(toy, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    run = toy.run()
    assert run.stdout.startswith("Words\nword   uses\n-----  ----\nache      7\nbleed    <5\nThat is all.\n")
    assert f"Report:  {toy.results / 'report.html'}" in run.stdout
    assert "replicates: 4 of 4" in run.stderr
    assert all(re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[-+]\d{4} \w", line) for line in run.stderr.splitlines())


def test_quiet_prints_nothing(toy):
    run = toy.run("--quiet")
    assert (run.stdout, run.stderr) == ("", "")


def test_json_is_one_document_on_success_and_on_failure(toy):
    answer = json.loads(toy.run("--json").stdout)
    assert (answer["exit_code"], answer["results"], answer["complete"]) == (0, str(toy.results), True)
    assert answer["summary"][0]["rows"] == [["ache", "7"], ["bleed", "<5"]]
    answer = json.loads(toy.run("--json", seed="x", expect=2).stdout)
    assert answer["exit_code"] == 2
    assert "seed" in answer["error"]


def test_bars_are_drawn_on_a_terminal(toy):
    reader, screen = pty.openpty()
    process = toy.start(stderr=screen, env={"TERM": "xterm"})
    os.close(screen)
    drawn = b""
    with suppress(OSError), os.fdopen(reader, "rb", buffering=0) as file:
        while chunk := file.read(4096):
            drawn += chunk
    assert "Results:" in process.communicate()[0]
    assert b"replicates" in drawn
    assert drawn.rindex(b"\x1b[?25h") > drawn.rindex(b"\x1b[?25l"), "the cursor is shown again"


@pytest.mark.parametrize("command", ["run", "check"])
def test_control_characters_in_the_data_are_spelled_out(toy, command):
    toy.write_words(WORDS + "\x1b]0;title\x07\x9b\u202e[bold]")
    assert r"\x1b]0;title\x07\x9b\u202e[bold]" in toy.run(command=command).stdout


def test_a_character_that_the_locale_lacks_is_spelled_out(toy):
    toy.write_words(WORDS + "∞")
    assert r"\u221e" in toy.start(env={"PYTHONIOENCODING": "latin-1"}).communicate()[0]


def test_a_wide_table_wraps_to_the_terminal_and_loses_nothing(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "_width", lambda: 40)
    terminal.show_panel("Title", ["drug", "ratio", "flags"], [["many words " * 6, "1.52 (1.10 to 2.09)", "infinite"]])
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 40
    assert printed.count("words") == 6
    assert "1.52 (1.10 to 2.09)" in printed
    assert "\n    flags: infinite\n" in printed


def test_check_masks_its_counts_and_publishes_nothing(toy):
    rows = json.loads(toy.run("--json", command="check").stdout)["words"]
    assert rows == [{"word": "ache", "uses": 7}, {"word": "bleed", "uses": "<5"}]
    assert re.search(r"bleed +<5", toy.run(command="check").stdout)
    assert not toy.results.exists()


@pytest.mark.parametrize(
    "options", [["--threads", 0], ["--memory-limit", "lots"], ["--memory-limit", 4], ["--memory-limit", "1MB"]]
)
def test_a_wrong_option_exits_2(toy, options):
    assert options[0] in toy.run(*options, expect=2).stderr


def test_an_output_folder_that_cannot_be_made_exits_2(toy):
    result = invoke(*toy.arguments(), "--output", toy.folder / "words.txt" / "below")
    assert result.exit_code == 2
    assert "Not a directory" in result.stderr


def test_a_url_given_for_the_study_does_not_show_its_password():
    assert "me:***@db" in invoke("run", "postgresql://me:hunter2@db/cdm").stderr


def test_a_bug_is_not_dressed_up_as_the_users_fault(toy, monkeypatch):
    monkeypatch.setattr(toy_design, "count_words", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        toy.run()


def test_help_loads_no_heavy_library():
    printed, imports = start(sys.executable, "-X", "importtime", PROGRAM, "--help").communicate()
    assert all(name in printed for name in rxvigil.commands)
    assert not re.findall(r"\| +(numpy|pyarrow|duckdb|pydantic|rich|yaml)$", imports, re.MULTILINE)


def test_version():
    assert re.fullmatch(r"rxvigil \d+\.\d+\S*\n", invoke("--version").stdout)


def test_bash_completes_commands_and_options():
    script = """eval "$(rxvigil completion bash)"
    COMP_WORDS=(rxvigil boo); COMP_CWORD=1; _rxvigil_completion rxvigil
    COMP_WORDS=(rxvigil run --mem); COMP_CWORD=2; _rxvigil_completion rxvigil
    echo "${COMPREPLY[@]}" """
    process = start("bash", "-c", script, env={"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"})
    assert process.communicate()[0] == "bootstrap --memory-limit\n"
