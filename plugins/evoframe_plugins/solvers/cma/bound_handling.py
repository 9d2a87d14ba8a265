"""Maps all space smoothly onto the unit cube, as pycma's BoundTransform does, so that a bound looks like a valley."""

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_BEND = 0.03  # Farther than this from a bound, a point stays where it is.


@ef.kernel(allocates=True)
def to_cube(points: Reals) -> Reals:
    """Mirror space a little beyond each bound, and round off the crease with a parabola."""
    inside, width = points.copy(), 1 + 2 * _BEND
    for row in range(len(points)):
        for gene in range(points.shape[1]):
            if not _BEND <= points[row, gene] <= 1 - _BEND:
                along = width - abs((points[row, gene] + _BEND) % (2 * width) - width)
                gap = min(along, width - along)
                gap = gap**2 / (4 * _BEND) if gap < 2 * _BEND else gap - _BEND
                inside[row, gene] = gap if along < width / 2 else 1 - gap
    return inside


def from_cube(inside: Reals) -> Reals:
    """Return points that `to_cube` maps onto these."""
    gap = np.minimum(inside, 1 - inside)
    moved = 2 * np.sqrt(_BEND * gap) - _BEND
    return np.where(gap >= _BEND, inside, np.where(inside < 0.5, moved, 1 - moved))
