"""Names for the array types that the numerics pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

Z95 = 1.959963984540054
"""Half the width of a 95% normal interval, in standard deviations."""
