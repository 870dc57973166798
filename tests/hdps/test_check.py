import pytest

from support.cli import run_study


def study(simulated, comparator="ibuprofen", outcome="531*"):
    return f"""
design: hdps
cdm: {simulated}/two
treatment: {{concepts: celecoxib}}
comparator: {{concepts: [{comparator}]}}
outcome: {{codes: [{outcome}]}}
"""


@pytest.mark.parametrize("command", ["check", "extract"])
def test_a_set_that_matches_nothing_is_warned_of_under_quiet(tmp_path, simulated, command):
    text = study(simulated) + "cohort: {exclude: {typo: {codes: ZZZ}}}"
    found = run_study(tmp_path, text, "--quiet", command=command)
    assert (found.stdout, found.stderr.count("Warning: exclude.typo matches no record")) == ("", 1)


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize(
    ("change", "message"),
    [({"outcome": "ZZZ"}, "has the outcome"), ({"comparator": "celecoxib, ibuprofen"}, "both hold celecoxib")],
)
def test_check_fails_where_a_run_would(tmp_path, simulated, command, change, message):
    found = run_study(tmp_path, study(simulated, **change), "--quiet", command=command, expect=3)
    assert message in found.stderr.splitlines()[-1]


def test_a_set_of_many_codes_leaves_room_for_the_arms(tmp_path, simulated):
    text = study(simulated) + "predefined: {many: {codes: [2*, 3*, 4*, 5*, 7*]}}"
    shown = run_study(tmp_path, text, command="check").stdout
    assert shown.count("predefined.many") == 12
    assert "ibuprofen" in shown
