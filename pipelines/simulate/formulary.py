"""The simulated drugs: real ingredients in their ATC classes, then as many made-up ones as a scenario needs."""

from string import ascii_uppercase
from typing import NamedTuple

from rxvigil.pipelines.simulate.scenario import Scenario

_SHORT, _LONG = 20, 120
_CLASSES = (
    ("B01AA", "Vitamin K antagonists", _LONG, "warfarin"),
    ("B01AE", "Direct thrombin inhibitors", _LONG, "dabigatran"),
    ("B01AC", "Platelet aggregation inhibitors", _LONG, "clopidogrel dipyridamole cilostazol"),
    ("M01AE", "Propionic acid derivatives", _SHORT, "ibuprofen naproxen ketoprofen flurbiprofen oxaprozin"),
    ("H02AB", "Glucocorticoids", _SHORT, "prednisone methylprednisolone dexamethasone"),
    ("A02BC", "Proton pump inhibitors", _LONG, "pantoprazole omeprazole esomeprazole lansoprazole rabeprazole"),
    ("A02BA", "H2-receptor antagonists", _SHORT, "famotidine ranitidine cimetidine nizatidine"),
    ("A04AA", "Serotonin (5HT3) antagonists", _SHORT, "ondansetron granisetron"),
    ("H01CB", "Somatostatin and analogues", _SHORT, "octreotide"),
    ("N03AX", "Other antiepileptics", _LONG, "levetiracetam lamotrigine topiramate zonisamide"),
    ("N02CC", "Selective serotonin (5HT1) agonists", _SHORT, "sumatriptan rizatriptan zolmitriptan eletriptan"),
    ("C08CA", "Dihydropyridine derivatives", _LONG, "nimodipine amlodipine nifedipine felodipine"),
    ("C10AA", "HMG CoA reductase inhibitors", _LONG, "simvastatin atorvastatin pravastatin rosuvastatin lovastatin"),
    ("C09AA", "ACE inhibitors", _LONG, "lisinopril enalapril ramipril benazepril quinapril captopril"),
    ("C09CA", "Angiotensin II receptor blockers", _LONG, "losartan valsartan irbesartan candesartan telmisartan"),
    ("C07AB", "Selective beta blockers", _LONG, "metoprolol atenolol bisoprolol nebivolol"),
    ("C03CA", "Loop diuretics", _LONG, "furosemide bumetanide torsemide"),
    ("A10BB", "Sulfonylureas", _LONG, "glipizide glyburide glimepiride"),
    ("A10BH", "DPP-4 inhibitors", _LONG, "sitagliptin saxagliptin linagliptin"),
    ("H03AA", "Thyroid hormones", _LONG, "levothyroxine liothyronine"),
    ("N06AB", "Selective serotonin reuptake inhibitors", _LONG, "sertraline citalopram fluoxetine paroxetine"),
    ("N05BA", "Benzodiazepine derivatives", _SHORT, "alprazolam lorazepam diazepam oxazepam"),
    ("N05CF", "Benzodiazepine related drugs", _SHORT, "zolpidem zaleplon eszopiclone"),
    ("N02AA", "Natural opium alkaloids", _SHORT, "oxycodone morphine hydromorphone"),
    ("J01MA", "Fluoroquinolones", _SHORT, "ciprofloxacin levofloxacin moxifloxacin ofloxacin"),
    ("J01FA", "Macrolides", _SHORT, "azithromycin clarithromycin erythromycin"),
    ("J01AA", "Tetracyclines", _SHORT, "doxycycline minocycline tetracycline"),
    ("J05AB", "Nucleosides and nucleotides", _SHORT, "acyclovir valacyclovir famciclovir"),
    ("D01AC", "Imidazole and triazole derivatives", _SHORT, "clotrimazole ketoconazole econazole"),
    ("R06AX", "Other antihistamines", _LONG, "loratadine fexofenadine desloratadine"),
    ("R06AE", "Piperazine derivatives", _LONG, "cetirizine levocetirizine meclizine"),
    ("R03AC", "Selective beta-2 agonists", _LONG, "albuterol salmeterol formoterol"),
    ("R03DC", "Leukotriene receptor antagonists", _LONG, "montelukast zafirlukast"),
    ("S01EE", "Prostaglandin analogues", _LONG, "latanoprost travoprost bimatoprost"),
    ("G04CA", "Alpha-adrenoreceptor antagonists", _LONG, "tamsulosin alfuzosin terazosin"),
    ("G04CB", "Testosterone-5-alpha reductase inhibitors", _LONG, "finasteride dutasteride"),
    ("G04BD", "Drugs for urinary frequency", _LONG, "oxybutynin tolterodine solifenacin darifenacin trospium"),
    ("M05BA", "Bisphosphonates", _LONG, "alendronate risedronate ibandronate"),
)
_MADE_UP_CLASS_SIZE = 8


class Drug(NamedTuple):
    name: str
    atc: str
    class_name: str
    usual_days: int


def formulary(scenario: Scenario) -> list[Drug]:
    """A scenario's drugs, commonest first. Each class has both common and rare members."""
    ranked = [
        (place, Drug(name, atc, class_name, days))
        for atc, class_name, days, names in _CLASSES
        for place, name in enumerate(names.split())
    ]
    real = [drug for _, drug in sorted(ranked, key=lambda entry: entry[0])]
    classes = (scenario.drugs - len(real)) // _MADE_UP_CLASS_SIZE + 1
    made_up = [_made_up(number, number % classes) for number in range(len(real) + 1, scenario.drugs + 1)]
    named = {name for each in scenario.outcomes for name in (*each.ratios, *each.treatments, *each.symptom_drugs)}
    named.update(scenario.negative_controls)
    drugs = sorted(real + made_up, key=lambda drug: drug.name not in named)
    known = {drug.name for drug in drugs} | {drug.atc[:length] for drug in drugs for length in (1, 3, 4, 5)}
    if named - known:
        raise ValueError(f"The scenario names drugs that are not in the formulary: {sorted(named - known)}")
    return drugs[: scenario.drugs]


def _made_up(number: int, group: int) -> Drug:
    """No real ATC code starts with Z."""
    atc = f"Z{group // 100:02}{ascii_uppercase[group // 10 % 10]}{ascii_uppercase[group % 10]}"
    return Drug(f"drug {number}", atc, f"Class {atc}", _LONG if group % 2 else _SHORT)
