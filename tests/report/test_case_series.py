"""What the case series' report says, held against the result tables."""

import pytest

from rxvigil.pipelines.results.text import ratio, ratio_with_interval
from rxvigil.pipelines.sccs.report.answer import in_words

TWO_OUTCOMES = {"forest", "all_drugs", "onset", "cross_validation", "attrition"}


def row_of(page, table, **keys):
    (row,) = [row for row in page.run.table(table) if keys.items() <= row.items()]
    return row


def spelled(row, prefix=""):
    return ratio_with_interval(*(row[prefix + name] for name in ("rr", "lower", "upper")))


def test_the_answer_leads_with_the_contrast_and_gives_the_wide_estimate_beside_it(report_of):
    page = report_of("contrast")
    contrast = row_of(page, "contrasts", model="hierarchical", outcome="gi_bleed")
    assert contrast["wide_lower"] > 1
    assert "gi_bleed: a higher relative rate on dabigatran than on warfarin." in page.findings[0]
    assert f"{spelled(contrast)}; wide {spelled(contrast, 'wide_')}" in page.findings[0]


def test_a_failed_check_is_beside_every_finding_that_it_marks_and_no_other(report_of):
    page = report_of("contrast")
    assert row_of(page, "diagnostics", outcome="intracranial", diagnostic="end_of_observation")["verdict"] == "fail"
    for outcome, marked in (("intracranial", True), ("gi_bleed", False)):
        findings = [each for each in page.findings if each.strip().startswith(f"{outcome}:")]
        assert ["events end observation" in each for each in findings] == [marked] * 3
    assert "events end observation" in (page.folder / "figures" / "forest.svg").read_text(encoding="utf-8")


def test_the_forest_has_every_model_of_each_named_drug(report_of):
    page = report_of("contrast")
    forest = (page.folder / "figures" / "forest.svg").read_text(encoding="utf-8")
    named = [row for row in page.run.table("estimates") if row["label"] in ("warfarin", "dabigatran")]
    assert len(named) == 10
    assert all(f">{spelled(row, prefix)}<" in forest for row in named for prefix in ("", "wide_"))


@pytest.mark.parametrize(
    ("study", "figures"),
    [
        ("contrast", TWO_OUTCOMES | {"contrasts", "negative_controls"}),
        ("long names", TWO_OUTCOMES | {"databases", "time_effects", "attrition_2"}),
        ("no drugs", {"forest", "onset", "time_effects", "negative_controls", "attrition"}),
        ("bare", {"forest", "all_drugs", "attrition"}),
    ],
)
def test_each_study_gets_the_figures_that_it_can_have(report_of, study, figures):
    assert report_of(study).figures == figures


def test_the_screen_is_counted_from_the_signal_list(report_of):
    page = report_of("screen")
    rows = page.run.table("signals")
    signals = [row for row in rows if row["signal"]]
    finding = page.finding(f"The screen of {len(rows)} drug and outcome pairs gives {len(signals)} signals.")
    assert f"{signals[0]['label']} with {signals[0]['outcome']} ({ratio(signals[0]['wide_rr'])}" in finding
    assert page.finding(f"Set apart: {sum(row['list'] == 'set_apart' for row in rows)} pairs")
    assert "absent has no cases" in page.finding("Some analyses have no answer")


def test_a_dwarfed_outcome_is_remarked_on_without_its_count(report_of):
    assert "gi_bleed has over 100 times the cases of rare" in report_of("screen").finding("The hierarchy adds little")
    assert "rare: <5 events in <5 persons" in report_of("screen").text
    assert "adds little" not in report_of("contrast").text


def test_what_was_not_checked_is_said(report_of):
    page = report_of("bare")
    assert page.finding("The design's assumptions were not checked")
    assert page.finding("Bias was not measured")
    assert report_of("no drugs").finding("Bias was not measured"), "one control is too few"
    assert "Bias was not measured" not in report_of("contrast").text


def test_the_methods_follow_the_study(report_of):
    exposures, bare = report_of("no drugs").text, report_of("bare").text
    assert "from 1 day after an era's start to 14 days after its end" in exposures
    assert "after the first 90 days of observation" in exposures
    assert "We chose" not in exposures
    assert "a Laplace prior" in bare
    assert "We fixed the variance at 0.2." in bare
    assert "no adjustment for age" in bare
    assert "class variance by 3-fold cross-validation" in report_of("contrast").text


@pytest.mark.parametrize(("command", "figures"), [("extract", set()), ("cv", {"cross_validation"}), ("fit", None)])
def test_an_unfinished_study_says_so(report_of, command, figures):
    page = report_of("screen", command=command)
    assert page.finding("This study has not been run to the end")
    assert figures is None or page.figures == {"attrition", "attrition_2", *figures}


@pytest.mark.parametrize(
    ("wide", "more", "said", "unsaid"),
    [
        ((1.5, 0.8, 2.8), {}, "against ratios below 0.80 or above 2.80", "1.10 or"),
        ((2.4, 1.6, 3.6), {}, "more frequent on X.", "not clearly"),
        ((0.5, 0.3, 0.9), {}, "less frequent on X.", "not clearly"),
        ((1.0, 0.15, 6.8), {}, "too few events to judge", "against ratios"),
        ((2.4, 1.6, 3.6), {"calibrated_rr": 1.5, "calibrated_lower": 0.9}, "bias could explain it", "not clearly"),
        ((2.4, 1.6, 3.6), {"status": "not_converged"}, "no estimate", "more frequent"),
    ],
)
def test_words_rest_on_the_wide_interval_and_not_the_shrunk_one(wide, more, said, unsaid):
    row = {"outcome": "Y", "term": "1", "label": "X", "status": "ok", "rr": 1.02, "lower": 0.95, "upper": 1.1}
    row |= dict(zip(("wide_rr", "wide_lower", "wide_upper"), wide, strict=True)) | more
    words = str(in_words(row, exposures=()))
    assert said in words
    assert unsaid not in words
