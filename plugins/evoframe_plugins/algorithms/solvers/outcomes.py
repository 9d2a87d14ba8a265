"""What a solver hears of its points."""

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals


def outcomes(told: ef.Population) -> tuple[Reals, Reals, Reals]:
    """Each point's cost, its violation, and a row of its constraints."""
    return told.costs, np.zeros(len(told)), np.empty((len(told), 0))
