"""Names for the arrays that many plugins pass around."""

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
