"""Selections, problems and `auto` share these helpers for points in objective space."""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals


@ef.kernel(allocates=True)
def scale_to_unit_box(columns: Reals) -> Reals:
    """Scale each objective, a row here, to its range, so that no unit matters. What is not finite becomes 1."""
    scaled = np.ones(columns.shape)
    for objective in range(len(columns)):
        low, high = np.inf, -np.inf
        for cost in columns[objective]:
            if cost < np.inf:
                low, high = min(low, cost / 2), max(high, cost / 2)  # Halves cannot overflow.
        for row, cost in enumerate(columns[objective]):
            if cost < np.inf:
                scaled[objective, row] = (cost / 2 - low) / (high - low) if high > low else 0
    return scaled


@lru_cache(maxsize=32)
def simplex_lattice(objectives: int, most: int) -> Reals:
    """Return Das and Dennis's points that sum to 1: as many as fit in `most`, and at least the corners.

    A lattice so coarse that all of it lies on the simplex's edge gets a second, half as large, inside it.
    """
    outer = _lattice(objectives, _divisions(objectives, most))
    if outer.all(axis=1).any() or most - len(outer) < objectives:
        return ef.frozen(outer)
    inner = _lattice(objectives, _divisions(objectives, most - len(outer)))
    return ef.frozen(np.concatenate((outer, (inner + 1 / objectives) / 2)))


def _divisions(objectives: int, most: int) -> int:
    divisions = 1
    while math.comb(divisions + objectives, objectives - 1) <= most:
        divisions += 1
    return divisions


def _lattice(objectives: int, divisions: int) -> Reals:
    """List the points by stars and bars."""
    places = divisions + objectives - 1
    bars = np.array(list(combinations(range(places), objectives - 1)))
    return (np.diff(bars, prepend=-1, append=places) - 1) / divisions  # type: ignore[no-any-return]
