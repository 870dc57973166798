"""How far databases disagree about each term."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from rxvigil.sccs_core.arrays import Floats


class Heterogeneity(NamedTuple):
    """Cochran's Q, its p-value, I² as a share, and DerSimonian and Laird's between-database variance."""

    q: Floats
    p: Floats
    i2: Floats
    tau2: Floats


def heterogeneity(log_rr: Floats, se: Floats) -> Heterogeneity:
    """Compare the columns of terms × databases arrays. A term with fewer than two finite estimates gets NaN."""
    usable = np.isfinite(log_rr) & np.isfinite(se) & (se > 0)
    weight, log_rr = np.where(usable, se, np.inf) ** -2.0, np.where(usable, log_rr, 0)
    freedom = usable.sum(axis=-1) - 1
    total = np.where(freedom > 0, weight.sum(axis=-1), np.nan)
    pooled = (weight * log_rr).sum(axis=-1) / total
    q = (weight * (log_rr - pooled[..., None]) ** 2).sum(axis=-1)
    excess = np.maximum(q - freedom, 0)
    tau2 = excess / (total - (weight**2).sum(axis=-1) / total)
    return Heterogeneity(q, chdtrc(freedom, q), excess / np.maximum(q, freedom), tau2)
