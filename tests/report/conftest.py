"""Awkward studies of both designs, each run once for all the tests."""

import shutil
from dataclasses import replace
from functools import cache
from html.parser import HTMLParser

import pytest

from rxvigil.pipelines.simulate import claims, initiators
from rxvigil.pipelines.simulate.scenario import DEMO, GASTROINTESTINAL, INTRACRANIAL, Outcome
from support.cli import run_study

HOSTILE = """</script><img src=x onerror="window.broken=1"> & 'co'"""
LONG = "Haemorrhage of the upper or lower gastrointestinal tract, WITH OR WITHOUT PERFORATION, needing admission"
UNBROKEN = "W" * 90
SCENARIO = replace(
    DEMO,
    persons=6000,
    drugs=30,
    negative_controls=("levothyroxine", "loratadine", "cetirizine", "latanoprost", "tamsulosin", "finasteride"),
    outcomes=(replace(GASTROINTESTINAL, cases=900), replace(INTRACRANIAL, cases=250), Outcome("Rare bleed", 3)),
)
GI, ICH, RARE = (f"{{concepts: [{outcome.name}]}}" for outcome in SCENARIO.outcomes)
ARMS = """
    treatment: {concepts: [celecoxib]}
    comparator: {concepts: [ibuprofen, diclofenac]}
    outcome: {codes: [531*, 532*, 578.0]}
"""
STUDIES = {
    "contrast": f"""
    design: sccs
    cdm: CLAIMS
    outcomes: {{gi_bleed: {GI}, intracranial: {ICH}}}
    contrasts: [dabigatran, warfarin]
    drug_classes: atc2
    negative_controls: {{drugs: {{concepts: [{", ".join(SCENARIO.negative_controls)}]}}}}
    cross_validation: {{folds: 3}}
    bootstrap: {{replicates: 8}}
    """,
    "long names": f"""
    design: sccs
    cdm: {{{UNBROKEN[:64]}: CLAIMS, The second database of commercial claims: CLAIMS-copy}}
    outcomes:
      ? {LONG}
      : {GI}
      ? {HOSTILE}
      : {ICH}
      {UNBROKEN}: {RARE}
    exposures:
      ? {LONG.replace("Haemorrhage", "Drugs for bleeding")}
      : {{concepts: [warfarin]}}
      華法林鈉片用於預防血栓栓塞的形成與發展華法林鈉片用於預防血栓: {{concepts: [dabigatran]}}
    season: {{groups_months: [1, 4, 7, 10]}}
    cross_validation: {{folds: 2, search: grid, grid_points: 4}}
    bootstrap: {{replicates: 0}}
    """,
    "no drugs": f"""
    design: sccs
    cdm: CLAIMS
    outcomes: {{gi_bleed: {GI}}}
    drugs: none
    exposures:
      on_warfarin: {{concepts: [warfarin], window: [start+1, end+14]}}
      before_warfarin: {{concepts: [warfarin], window: [start-30, start-1]}}
      one_day: {{concepts: [nimodipine], window: [start+900, start+900]}}
    negative_controls: {{outcomes: {{intracranial: {ICH}}}}}
    age: spline
    season: spline
    calendar: spline
    naive_days: 90
    bootstrap: {{replicates: 0}}
    """,
    "screen": f"""
    design: sccs
    cdm: CLAIMS
    outcomes: {{gi_bleed: {GI}, intracranial: {ICH}, rare: {RARE}, absent: {{codes: [999.99]}}}}
    outcome_groups: {{common: [gi_bleed, rare], other: [intracranial, absent]}}
    cross_validation: {{folds: 2}}
    bootstrap: {{replicates: 0}}
    """,
    "bare": f"""
    design: sccs
    cdm: CLAIMS
    outcomes: {{gi_bleed: {GI}, intracranial: {ICH}}}
    models: aggregated
    prior: {{family: laplace, variance: 0.2}}
    diagnostics: false
    signals: false
    bootstrap: {{replicates: 0}}
    """,
    "initiators": f"""
    design: hdps
    cdm: INITIATORS
    {ARMS}
    predefined: {{hypertension: {{codes: [401*]}}}}
    selection: {{k: 30, min_patients: 20}}
    aggregation: {{scenarios: {{codes: {{}}, grouped: {{diagnoses: icd3}}}}, trace: [warfarin]}}
    negative_controls: {{warts: {{concepts: [Viral warts]}}, chalazion: {{concepts: [Chalazion]}}}}
    resample: {{replicates: 3, shares: [0.5], schemes: [size, incidence]}}
    """,
    "ready tables": """
    design: hdps
    tables:
      patients: {path: PATIENTS, id: id, treatment: obese, outcome: diabetes, demographics: [sex]}
    """,
    "pooled periods": f"""
    design: hdps
    cdm: {{{UNBROKEN[:64]}: INITIATORS, second: INITIATORS-copy}}
    {ARMS}
    follow_up_days: 400
    cohort: {{exclude: {{"{LONG}": {{codes: [428*]}}}}}}
    periods:
      ? {HOSTILE}
      : [2003-01-01, 2004-09-30]
      ? {LONG}
      : [2004-10-01, 2008-06-30]
      empty: [1990-01-01, 1990-02-01]
    predefined: {{{UNBROKEN}: {{codes: [401*]}}}}
    selection: {{k: 10, min_patients: 20}}
    strategies: [expert, automated]
    """,
}


class Page(HTMLParser):
    """A report as a reader meets it: its words, findings and tables, with the run that made it."""

    def __init__(self, run):
        super().__init__()
        self.run, self.folder = run, run.output / "results"
        self.html = (self.folder / "report.html").read_text(encoding="utf-8")
        self.tags, self.findings, self.rows, self._words, self._open = [], [], [], [], set()
        self.feed(self.html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if dict(attributes).get("class", "").startswith("finding"):
            self.findings.append("")
        elif tag == "div":
            return
        self._open.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag == "td":
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._open.discard(tag)

    def handle_data(self, data):
        if not self._open & {"script", "style"}:
            self._words.append(data)
        if "div" in self._open:
            self.findings[-1] += data
        if "td" in self._open:
            self.rows[-1][-1] += data

    def finding(self, start):
        return next(each for each in self.findings if each.strip().startswith(start))

    @property
    def figures(self):
        return {path.stem for path in (self.folder / "figures").iterdir()}


@pytest.fixture(scope="session")
def report_of(tmp_path_factory):
    """`report_of(name, *options, command=)` runs one of STUDIES, or the text of a study."""
    folder = tmp_path_factory.mktemp("private_folder")
    claims.simulate(folder / "claims", SCENARIO)
    initiators.simulate(folder / "initiators", persons=2500, risk=0.08)
    for name in ("claims", "initiators"):
        shutil.copytree(folder / name, folder / f"{name}-copy")
    patients = [f"{number},{number % 2},{int(number in (1, 3, 5))},{'FM'[number % 3 > 0]}" for number in range(60)]
    (folder / "patients.csv").write_text("\n".join(["id,obese,diabetes,sex", *patients]))

    @cache
    def report(name, *options, command="run"):
        text = STUDIES.get(name, name)
        for word, path in {"CLAIMS": "claims", "INITIATORS": "initiators", "PATIENTS": "patients.csv"}.items():
            text = text.replace(word, str(folder / path))
        run = run_study(tmp_path_factory.mktemp("study"), text, *options, command=command, expect=None)
        assert run.exit_code in (0, 4), run.stderr
        return Page(run)

    report.data, report.hostile = folder, HOSTILE
    return report


@pytest.fixture(params=STUDIES)
def each_study(request):
    return request.param
