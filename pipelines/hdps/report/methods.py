"""The methods, written from the study as it was resolved."""

from collections.abc import Iterator

from rxvigil.pipelines.hdps.study import CodeMap, HdpsStudy, Scenario
from rxvigil.pipelines.report.closing import masking
from rxvigil.pipelines.report.wording import counted, definition, listed, spaced

RANKINGS = {
    "bias": "the bias that each could cause, by Bross's formula",
    "exposure": "their association with the treatment",
    "outcome": "their association with the outcome",
}
STRATEGIES = {
    "expert": "expert (demographics and predefined covariates)",
    "semi_automated": "semi-automated (demographics, predefined and selected covariates)",
    "automated": "automated (demographics and selected covariates)",
}
ADJUSTMENTS = {
    "deciles": "log-binomial regression on the score's deciles",
    "matching": "1:1 greedy matching from 8 digits of the score to 1",
    "weighting": "inverse probability weights with a robust variance",
}
SCHEMES = {"size": "the patients", "incidence": "the cases", "exposure": "the treated"}


def methods(study: HdpsStudy) -> list[str]:
    return [" ".join(sentences) for sentences in (_cohort(study), _covariates(study), _estimation(study))]


def _cohort(study: HdpsStudy) -> Iterator[str]:
    if study.tables:
        patients = study.tables.patients
        yield (
            f"We compared the risk of {patients.outcome} between patients with and without {patients.treatment}, in a"
            f" ready cohort ({patients.path.name})."
        )
        return
    treatment, comparator, outcome = (
        definition(each or ()) for each in (study.treatment, study.comparator, study.outcome)
    )
    databases, criteria = list(study.cdm or ()), study.cohort
    data = f"the OMOP databases {listed(databases)}" if len(databases) > 1 else "an OMOP database"
    yield f"In {data}, we compared new users of the treatment ({treatment}) and of the comparator ({comparator})."
    washout = f" or of {definition(criteria.washout)}" if criteria.washout else ""
    yield (
        f"The index date was a person's first fill after {counted(study.baseline_days, 'day')} of observation with no"
        f" fill of either arm{washout}."
    )
    if study.cover:
        yield f"Observation was cut to {listed([*study.cover.plans, *study.cover.payers]) or 'recorded'} cover."
    if criteria.age:
        yield f"Patients were aged {criteria.age[0]} to {criteria.age[1]}."
    for verb, sets, word in (("had to hold", criteria.require, "and"), ("could not hold", criteria.exclude, "or")):
        if sets:
            named = (f"{name} ({definition(each)})" for name, each in sets.items())
            yield f"That baseline {verb} {listed(named, word, 10)}."
    yield f"The outcome was a record of {outcome} on days 1 to {study.follow_up_days}."
    yield "People who left earlier stayed in the analysis."
    if study.periods:
        periods = (f"{name} ({first} to {last})" for name, (first, last) in study.periods.items())
        yield f"Cohorts were analysed apart by index date: {listed(periods)}."


def _covariates(study: HdpsStudy) -> Iterator[str]:
    given, selection = study.tables.patients if study.tables else study, study.selection
    for kind, names in (("Demographics", map(spaced, given.demographics)), ("Predefined covariates", given.predefined)):
        yield f"{kind} were {listed(names, most=20) or 'none'}."
    if study.leading_strategy == "expert":
        return
    yield (
        f"From each dimension ({listed(map(spaced, study.dimension_names), most=10) or 'none'}) we took up to"
        f" {counted(selection.top_codes, 'code')} by prevalence, among those with"
        f" {counted(selection.min_patients, 'patient')} or more,"
        f" made indicators of their recurrence, ranked these by {RANKINGS[selection.rank_by]}, and kept up to"
        f" {selection.k:,}, under the {selection.rules} rules of the high-dimensional propensity score."
    )
    if selection.zero_cell_correction:
        yield "Risks had 0.1 added to their events and patients."
    if selection.intensity:
        yield "We also adjusted for the intensity of health-service use."
    if len(study.scenarios) > 1:
        scenarios = (f"{name} ({_groupings(each)})" for name, each in study.scenarios.items())
        yield f"The aggregation scenarios were {listed(scenarios, most=10)}."
    elif (scenario := next(iter(study.scenarios.values()))).groupings:
        yield f"Codes were first grouped: {_groupings(scenario)}."


def _groupings(scenario: Scenario) -> str:
    kinds = {"diagnoses": scenario.diagnoses, "procedures": scenario.procedures, "drugs": scenario.drugs}
    used = [
        f"{spaced(name)} by {way.map.name if isinstance(way, CodeMap) else way.upper()}"
        for name, way in (kinds | scenario.dimensions).items()
        if way != "none"
    ]
    return ", ".join(used) or "no grouping"


def _estimation(study: HdpsStudy) -> Iterator[str]:
    strategies = listed(STRATEGIES[name] for name in study.strategies)
    yield f"Propensity scores came from unpenalised logistic regression, with covariates chosen as: {strategies}."
    if study.trim is not None:
        yield (
            f"We trimmed scores below the {study.trim:g} quantile of the treated or above the {1 - study.trim:g}"
            " quantile of the comparators."
        )
    adjustments = listed((ADJUSTMENTS[name] for name in study.adjustments), "or")
    yield f"Risk ratios and differences, with 95% intervals, were adjusted by {adjustments}."
    if len(study.cdm or ()) > 1:
        yield "Pooled estimates use scores made within each database, and are stratified by database."
    if controls := study.tables.patients.negative_controls if study.tables else study.negative_controls:
        yield f"Estimates were calibrated on {counted(len(controls), 'negative control outcome')}."
    if resample := study.resample:
        shares = listed((f"{100 * share:g}%" for share in resample.shares), "or")
        kept = listed((SCHEMES[name] for name in resample.schemes), "or")
        replicates = counted(resample.replicates, "replicate")
        yield f"We repeated the analysis, by {resample.adjustment}, in {replicates} that kept {shares} of {kept}."
    yield masking(study)
