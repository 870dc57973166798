from typing import Any

from rxvigil.sccs_core.arrays import Ints

def lay_out(
    start: Ints,
    end: Ints,
    person: Ints,
    event_bounds: Ints,
    event_day: Ints,
    bounds: Ints,
    column: Ints,
    first: Ints,
    last: Ints,
    columns: int,
) -> dict[str, Any]: ...
