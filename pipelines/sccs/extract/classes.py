"""Puts each drug in one class, by ATC or by the user's map."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rxvigil.pipelines.cdm.cdm import Cdm
from rxvigil.pipelines.cdm.files import read_code_map
from rxvigil.pipelines.errors import DataError


def classify(source: str | Path, names: Mapping[int, str], cdm: Cdm, note: Callable[[str], None]) -> dict[int, str]:
    """A drug of several classes goes to the one with the fewest of the study's drugs, as the most specific."""
    pairs = _from_map(source, names) if isinstance(source, Path) else _from_atc(int(source[-1]), list(names), cdm)
    if names and not pairs:
        raise DataError(
            f"drug_classes: {source} gives a class to none of the cases' drugs."
            " A map's first column holds the ingredients' concept ids or names."
        )
    sizes = Counter(drug_class for _, drug_class in pairs)
    chosen = dict(sorted(pairs, key=lambda pair: (sizes[pair[1]], pair[1]), reverse=True))
    in_several = sum(count > 1 for count in Counter(drug for drug, _ in pairs).values())
    note(
        f"Drug classes: {len(chosen)} of {len(names)} drugs have one"
        + (f"; the {in_several} with several are each in their smallest." if in_several else ".")
    )
    return chosen


def _from_map(path: Path, names: Mapping[int, str]) -> set[tuple[int, str]]:
    drugs = {name.casefold(): drug for drug, name in names.items()} | {str(drug): drug for drug in names}
    return {(drugs[code.casefold()], group) for code, group in read_code_map(path) if code.casefold() in drugs}


def _from_atc(level: int, drugs: Sequence[int], cdm: Cdm) -> set[tuple[int, str]]:
    cdm.atc_classes("classes", level, drugs)
    return set(cdm.db.execute("SELECT drug, concat_ws(' ', code, name) FROM classes").fetchall())
