"""Calibrates each estimate on the negative controls of its own analysis."""

from collections import defaultdict
from collections.abc import Sequence
from math import nan

import numpy as np

from rxvigil.pipelines.hdps.tables.estimates import CALIBRATED, IDENTITY, identity
from rxvigil.pipelines.hdps.tables.rows import Row


def calibrate(estimates: Sequence[Row], controls: Sequence[Row]) -> list[Row]:
    """Fill in each estimate's calibrated figures, and describe the controls' bias."""
    from rxvigil.sccs_core.evidence.calibration import fit_null  # scipy.special is slow to import

    usable: dict[tuple[str, ...], list[tuple[float, float]]] = defaultdict(list)
    for row in controls:
        if row["status"] == "ok":
            usable[identity(row)].append((np.log(row["rr"]), row["log_se"]))
    nulls = []
    for row in estimates:
        null = fit_null(*np.reshape(usable[identity(row)], (-1, 2)).T)
        if null and row["status"] == "ok":
            *ratios, p = np.ravel(null.calibrate(np.log([row["rr"]]), np.array([row["log_se"]])))
            row |= dict(zip(CALIBRATED, (*np.exp(ratios), p), strict=True))
        bias = {name: float(getattr(null, name, nan)) for name in ("mean", "sd", "systematic_error")}
        nulls.append({name: row[name] for name in IDENTITY} | {"controls": len(usable[identity(row)])} | bias)
    return nulls
