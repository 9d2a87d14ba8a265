"""These aliases name the arrays that the whole package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Genomes = NDArray[Any]
"""An array whose last axis is the genes."""
