"""How far the databases disagree about each pair."""

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.results.table import Table
from rxvigil.pipelines.sccs.screening.pairs import Pairs
from rxvigil.pipelines.sccs.tables.rows import TermNames, block
from rxvigil.sccs_core.evidence.heterogeneity import heterogeneity


def heterogeneity_table(pairs: Pairs) -> Table:
    log_rr, se = (np.moveaxis(values[: len(pairs.catalogue.cases)], 0, -1) for values in (pairs.log_rr, pairs.se))
    databases = np.isfinite(log_rr).sum(axis=-1)
    outcome, term = own = np.nonzero(databases > 1)
    figures = heterogeneity(log_rr[own], se[own])._asdict()
    names = {"outcome": pa.array(pairs.axes.outcomes).take(outcome)} | TermNames(pairs.catalogue)(term)
    return Table("heterogeneity", block(len(term), **names, databases=databases[own], **figures))
