from rxvigil.sccs_core.arrays import Floats
from rxvigil.sccs_core.case_series.curvature import Curvature
from rxvigil.sccs_core.case_series.prior import Prior

def descend(
    prior: Prior,
    curvature: Curvature,
    crowding: Floats,
    start: Floats,
    gradient: Floats,
    diagonal: Floats,
    pinned: Floats,
    tolerance: float,
) -> Floats: ...
