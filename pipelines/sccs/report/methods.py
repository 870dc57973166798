"""The methods, written from the study as it was resolved."""

from collections.abc import Iterator

from rxvigil.pipelines.report.closing import masking
from rxvigil.pipelines.report.wording import counted, definition, listed, spaced
from rxvigil.pipelines.sccs.study.exposure import Window
from rxvigil.pipelines.sccs.study.study import ChildrenOf, SccsStudy


def methods(study: SccsStudy) -> list[str]:
    parts = (_cases(study), _terms(study), _model(study), _evidence(study))
    return [" ".join(sentences) for sentences in parts]


def _cases(study: SccsStudy) -> Iterator[str]:
    data = (
        f"the OMOP databases {listed(study.cdm)}, each alone and pooled" if len(study.cdm) > 1 else "an OMOP database"
    )
    yield f"We ran a self-controlled case series in {data}."
    outcomes = [f"{name} ({definition(sets)})" for name, sets in study.outcomes.items()]
    outcomes += [
        f"each direct child of {group.children_of}"
        for group in study.outcome_groups.values()
        if isinstance(group, ChildrenOf)
    ]
    yield f"Outcomes were defined as {listed(outcomes)}."
    yield f"Records at most {counted(study.episode_gap_days, 'day')} apart were one event" + (
        ", and only each person's first event was used." if study.first_event_only else "."
    )
    cohort = study.cohort
    limits = [f"after the first {counted(study.naive_days, 'day')} of observation"] * bool(study.naive_days)
    limits += [f"at ages {cohort.age[0]} to {cohort.age[1]}"] if cohort.age else []
    limits += [f"in {cohort.sex} patients"] * bool(cohort.sex)
    limits += [f"with the indication ({definition(cohort.indication)})"] if cohort.indication else []
    limits += [listed((f"from {first} to {last}" for first, last in study.study_periods), "or")] * bool(
        study.study_periods
    )
    limits += [f"under {listed([*study.cover.plans, *study.cover.payers]) or 'recorded'} cover"] if study.cover else []
    limits += ["outside hospital stays, but for the day of admission"] * study.exclude_hospital_days
    if limits:
        yield f"Time counted only {listed(limits, most=len(limits))}."


def _window(window: Window) -> str:
    first, last = (
        (f"{counted(abs(days), 'day')} {'after' if days > 0 else 'before'} " if days else "") + f"{era} {anchor}"
        for era, anchor, days in (("an era's", *window[:2]), ("its", *window[2:]))
    )
    return f"from {first} to {last}"


def _terms(study: SccsStudy) -> Iterator[str]:
    if study.exposures:
        windows = [
            f"{name} ({definition([exposure])}, {_window(exposure.window)}{', first era only' * exposure.first_only})"
            for name, exposure in study.exposures.items()
        ]
        yield f"Exposures, which were not shrunk toward a ratio of 1, were {listed(windows, most=8)}."
    if study.drugs != "none":
        other = "other " * bool(study.exposures)
        among = "that a case took" if study.drugs == "all" else f"under {definition(study.drugs)}"
        yield f"Every {other}ingredient {among} had a term, at risk {_window(study.drug_window)}."
    times = {"age": study.age, "season": study.season, "calendar time": study.calendar}
    adjusted = [f"{name} ({'a spline' if form == 'spline' else 'in groups'})" for name, form in times.items() if form]
    yield "All terms were fitted together by conditional Poisson regression, " + (
        f"adjusted for {listed(adjusted)}." if adjusted else "with no adjustment for age, season or calendar time."
    )
    if study.event_dependent_observation:
        yield "Days were weighted for observation that ends because of the event (Farrington and others, 2011)."


def _model(study: SccsStudy) -> Iterator[str]:
    prior, search = study.prior, study.cross_validation
    members = [len(group) if isinstance(group, tuple) else 2 for group in study.outcome_groups.values()]
    related = max(members or [len(study.outcomes)]) > 1
    models = study.models or (("separate", "aggregated", "hierarchical") if related else ("separate",))
    yield f"We fitted the {listed(models)} model{'s' * (len(models) > 1)} of Shaddox and others."
    shrunk, hierarchy = study.drugs != "none", "hierarchical" in models
    variances = ["variance"] * (shrunk and set(models) != {"hierarchical"})
    if variances:
        yield f"Drugs' log ratios had a {'Laplace' if prior.family == 'laplace' else 'normal'} prior centred on zero."
    if hierarchy:
        variances += [*["pathology_variance"] * shrunk, "drug_variance"]
        scaled = ", with a variance divided by their number" * prior.scale_by_outcomes
        yield f"In the hierarchy, a term's effects on a group's outcomes were normal about a shared effect{scaled}."
    if shrunk and study.drug_classes:
        variances.append("class_variance")
        kind = f"ATC level {study.drug_classes[-1]}" if isinstance(study.drug_classes, str) else study.drug_classes.name
        yield f"Drugs of one class ({kind}) shared a class effect."
    if fixed := [f"the {spaced(name)} at {getattr(prior, name):g}" for name in variances if getattr(prior, name)]:
        yield f"We fixed {listed(fixed)}."
    if chosen := [spaced(name) for name in variances if not getattr(prior, name)]:
        way = f"a grid of {search.grid_points} values" if search.search == "grid" else "an automatic search"
        repeats = f", repeated {search.repeats} times" * (search.repeats > 1)
        yield (
            f"We chose the {listed(chosen)} by {search.folds}-fold cross-validation over persons{repeats}, with {way}"
            f" from {search.range[0]:g} to {search.range[1]:g}."
        )
    intervals = ["posterior intervals for drugs"] * shrunk + ["profile-likelihood intervals for exposures"] * bool(
        study.exposures
    )
    yield f"We give 95% {listed(intervals)}."
    if shrunk:
        yield "Wide estimates come from fitting each outcome alone under a normal prior of variance 1."
    if study.bootstrap.replicates:
        yield f"Bootstrap intervals are percentiles of {counted(study.bootstrap.replicates, 'resample')} of persons."


def _evidence(study: SccsStudy) -> Iterator[str]:
    if study.diagnostics:
        yield "The design's assumptions were checked in fits of their own, against OHDSI's thresholds."
    if study.signals and study.drugs != "none":
        yield (
            f"Pairs were ranked by the probability of a ratio above {study.signals.threshold:g}, under a mixture prior"
            " learnt from the wide estimates, and were signals down to an expected false discovery rate of"
            f" {100 * study.signals.false_discovery_rate:g}%, assuming no bias."
        )
    controls = study.negative_controls
    kinds = [f"drugs ({definition(controls.drugs)})"] if controls.drugs else []
    kinds += [f"outcomes ({listed(controls.outcomes)})"] * bool(controls.outcomes)
    if kinds:
        yield f"Negative control {listed(kinds)} served to calibrate the wide estimates, where enough were informative."
    yield masking(study)
