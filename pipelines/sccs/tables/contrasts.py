"""Which two coefficients each of the study's contrasts sets against each other."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from rxvigil.pipelines.errors import StudyError
from rxvigil.pipelines.sccs.extract.catalogue import Catalogue
from rxvigil.pipelines.sccs.model.analysis import Model
from rxvigil.pipelines.sccs.study.study import SccsStudy
from rxvigil.sccs_core.arrays import Ints

MISSING = -1


class Contrast(NamedTuple):
    """The numbers of two terms in the catalogue."""

    term: int
    reference: int


def list_contrasts(study: SccsStudy, catalogue: Catalogue) -> list[Contrast]:
    names = [*enumerate(catalogue.terms), *enumerate(catalogue.labels)] if study.contrasts else []
    known = {name.casefold(): number for number, name in reversed(names)}
    for name in (name for pair in study.contrasts for name in pair):
        if name.casefold() not in known:
            nearest = get_close_matches(name.casefold(), known, n=1, cutoff=0)[0]
            hint = f"the nearest is '{nearest}'"
            if study.exposures:
                hint += ". An exposure's drug goes by the exposure's name"
            raise StudyError(f"contrasts: '{name}' is no exposure, and none of the cases' `drugs`; {hint}.")
    return [Contrast(known[term.casefold()], known[reference.casefold()]) for term, reference in study.contrasts]


def contrast_columns(model: Model, contrasts: list[Contrast]) -> Iterator[Ints]:
    """For each outcome: contrasts by their two coefficients, both MISSING where its cases lack either term."""
    for outcome, own in zip(model.outcomes, model.likelihood.slices, strict=True):
        terms = np.array(contrasts, np.int64).reshape(-1, 2)
        present = np.isin(terms, outcome.terms).all(axis=1, keepdims=True)
        yield np.where(present, own.start + np.searchsorted(outcome.terms, terms), MISSING)
