"""Marks each estimate with the checks that its outcome or its term fails."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from rxvigil.pipelines.sccs.screening import verdicts
from rxvigil.pipelines.sccs.screening.pairs import Pairs, by_row
from rxvigil.pipelines.sccs.screening.verdicts import CHECKS, Row
from rxvigil.sccs_core.arrays import Ints

ASSESSED = 1 << len(CHECKS)


class Marks:
    """Holds, for each pair, a bit for each failed check and one for having been assessed at all."""

    def __init__(self, pairs: Pairs, diagnostics: Sequence[Row], probes: pa.Table | None) -> None:
        axes = pairs.axes
        self._bits = np.zeros(axes.shape, np.int64)
        databases, outcomes, terms = (
            {name: number for number, name in enumerate(names)}
            for names in (axes.databases, axes.outcomes, pairs.catalogue.terms)
        )
        for row in diagnostics:
            if row["verdict"] != verdicts.NOT_ASSESSED:
                term = slice(None) if row["term"] is None else terms[row["term"]]
                failed = (row["verdict"] == verdicts.FAIL) << CHECKS.index(row["diagnostic"])
                self._bits[databases[row["database"]], outcomes[row["outcome"]], term] |= ASSESSED | failed
        if probes is not None:
            self._bits.ravel()[axes.cells(probes, "outcome")] |= probes["_failed"].to_numpy()

    def of(self, *cells: Ints) -> pa.Array:
        """`pass`, `not_assessed`, or `failed: ` and the checks; by row, where a row may stand for several pairs."""
        bits = np.bitwise_or.reduce([by_row(self._bits, own, 0) for own in cells])
        kinds, kind = np.unique(bits, return_inverse=True)
        words = [
            f"failed: {failed}"
            if (failed := verdicts.names_of(one))
            else verdicts.PASS
            if one
            else verdicts.NOT_ASSESSED
            for one in kinds.tolist()
        ]
        return pa.array(words, pa.string()).take(kind)
