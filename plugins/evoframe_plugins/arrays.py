"""These aliases name the arrays that many plugins pass around."""

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def empty() -> Reals:
    """Make the default of a dataclass's array that is filled later."""
    return np.empty(0)
