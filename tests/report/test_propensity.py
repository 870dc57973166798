"""What the hd-PS report says, held against the result tables."""

from rxvigil.pipelines.results.text import ratio_with_interval

LEADING = {"scenario": "codes", "strategy": "semi_automated", "adjustment": "deciles"}


def rows_of(page, table, **keys):
    return [row for row in page.run.table(table) if keys.items() <= row.items()]


def spelled(row, prefix=""):
    return ratio_with_interval(*(row[prefix + name] for name in ("rr", "lower", "upper")))


def test_the_answer_is_the_fullest_strategy_with_the_crude_ratio_beside_it(report_of):
    page = report_of("initiators")
    (leading,) = rows_of(page, "estimates", **LEADING)
    (crude,) = rows_of(page, "estimates", scenario="codes", adjustment="crude")
    assert "with celecoxib than with ibuprofen or diclofenac" in page.findings[0]
    assert f"Risk ratio {spelled(leading)}." in page.findings[0]
    assert f"Before adjustment the ratio was {spelled(crude)}." in page.findings[0]


def test_every_figure_is_there(report_of):
    drawn = {"forest", "selection_path", "attrition", "overlap", "balance", "scenarios", "resampling"}
    assert report_of("initiators").figures == drawn | {"negative_controls"}


def test_table_1_sets_the_arms_before_adjustment_beside_those_after(report_of):
    page = report_of("initiators")
    (before,) = rows_of(page, "table1", covariate="hypertension", scenario="codes", adjustment="crude")
    (after,) = rows_of(page, "table1", covariate="hypertension", **LEADING)
    (cells,) = [row for row in page.rows if row[:1] == ["hypertension"]]
    assert cells[1] == f"{before['treatment_patients']:,.0f} ({before['treatment_mean']:.1%})"
    assert cells[5] == f"{after['comparator_mean']:.1%}"
    assert [cells[3], cells[6]] == [f"{row['smd']:z.2f}" for row in (before, after)]


def test_the_top_covariates_are_named(report_of):
    page = report_of("initiators")
    (first,) = rows_of(page, "covariates", scenario="codes", rank=1)
    assert ["1", first["label"]] in [row[:2] for row in page.rows]


def test_kaplan_meier_ratios_lead_when_many_leave_and_an_empty_period_is_named(report_of):
    page = report_of("pooled periods")
    first, _, _ = rows_of(page, "estimates", database="pooled", strategy="automated", adjustment="deciles")
    assert f"Kaplan–Meier risk ratio {spelled(first, 'km_')}." in page.findings[0]
    assert "an arm has nobody in it" in page.finding("In the period “empty”")


def test_a_pooled_answer_bears_its_databases_failures(report_of):
    page = report_of("""
    design: hdps
    cdm: {one: INITIATORS, other: INITIATORS-copy}
    treatment: {concepts: [celecoxib]}
    comparator: {concepts: [ibuprofen]}
    outcome: {codes: [531*, 532*, 578.0]}
    predefined: {omeprazole: {concepts: [omeprazole]}, heart: {codes: [414*]}}
    selection: {k: 0}
    strategies: automated
    adjustments: deciles
    """)
    assert rows_of(page, "diagnostics", database="one", diagnostic="balance", verdict="fail")
    assert "the arms still differ after adjustment" in page.findings[0]


def test_a_few_events_in_one_arm_give_one_bound_and_no_count(report_of):
    page = report_of("ready tables")
    assert "Risk ratio ∞" in page.findings[0]
    assert "only one bound" in page.findings[0]
    assert "treatment: a hidden number of events in 30 patients" in page.text
    assert "Before adjustment" not in page.text


def test_an_extract_has_its_cohort_and_no_answer(report_of):
    page = report_of("initiators", command="extract")
    assert page.figures == {"attrition"}
    assert page.findings[0].strip().startswith("This study has not been run to the end")
    for arm in page.run.table("cohort"):
        assert f"{arm['patients']:,} patients" in (page.folder / "figures" / "attrition.svg").read_text(
            encoding="utf-8"
        )


def test_ratios_of_zero_or_infinity_make_no_range(report_of):
    page = report_of("""
    design: hdps
    min_cell_count: 0
    tables: {patients: {path: PATIENTS, id: id, treatment: obese, outcome: diabetes, demographics: sex}}
    """)
    assert "One arm has no events" in page.findings[0]
    assert "give ratios from" not in page.findings[0]
