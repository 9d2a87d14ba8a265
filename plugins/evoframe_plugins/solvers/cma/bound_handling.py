"""A smooth map of all space onto the unit cube, so that an optimum on a wall looks like any other."""

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_BEND = 0.03  # Farther than this from a wall, a point stays where it is.


@ef.kernel(allocates=True)
def folded(points: Reals) -> Reals:
    """Space is mirrored a little beyond each wall, and a parabola rounds off the crease."""
    inside, width = points.copy(), 1 + 2 * _BEND
    for row in range(len(points)):
        for gene in range(points.shape[1]):
            if not _BEND <= points[row, gene] <= 1 - _BEND:
                along = width - abs((points[row, gene] + _BEND) % (2 * width) - width)
                gap = min(along, width - along)
                gap = gap**2 / (4 * _BEND) if gap < 2 * _BEND else gap - _BEND
                inside[row, gene] = gap if along < width / 2 else 1 - gap
    return inside


def unfolded(inside: Reals) -> Reals:
    """Points that fold onto these."""
    gap = np.minimum(inside, 1 - inside)
    moved = 2 * np.sqrt(_BEND * gap) - _BEND
    return np.where(gap >= _BEND, inside, np.where(inside < 0.5, moved, 1 - moved))
