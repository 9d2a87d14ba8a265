"""NSGA-III's survival (Deb and Jain, 2014), for many objectives."""

import math
from functools import lru_cache
from itertools import combinations

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.selection.classic import Indices, elitist
from evoframe_plugins.selection.pareto import ByObjectives, in_unit_box

_OFF_AXIS = 1e3  # How much the other objectives count in the search for the point nearest to an axis.


class NSGA3(ByObjectives):
    """For many objectives: by front, and then so that evenly spread directions each get their share."""

    def choose(self, candidates: ef.Population, points: Reals, count: int, rng: np.random.Generator) -> Indices:
        fronts = np.floor(candidates.costs)
        last = np.partition(fronts, count - 1)[count - 1]
        rows = np.flatnonzero(fronts <= last)
        if len(rows) == count or not np.isfinite(points[rows]).all():
            return elitist(candidates, count, rng)
        rows = rng.permutation(rows)
        scaled = _normalised(points[rows], fronts[rows] == 0)

        directions = simplex_lattice(points.shape[1], count)
        lengths = scaled @ (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T
        niches = lengths.argmax(axis=1)
        distances = (scaled**2).sum(axis=1) - lengths.max(axis=1) ** 2
        # The emptiest niche is always served next, so members come in the order of their turns within their niches.
        is_open = fronts[rows] == last
        turns = _turns(niches, np.lexsort((distances, is_open, niches)))
        turns = _turns(niches, np.lexsort((turns > 0, is_open, niches)))  # After its nearest, a niche draws at random.
        return rows[np.lexsort((turns, fronts[rows]))[:count]]


def _turns(niches: Indices, order: Indices) -> Indices:
    """Each member's place within its niche, given an order that sorts them by niche."""
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) - np.searchsorted(niches[order], niches[order])
    return turns


def _normalised(points: Reals, is_first: np.ndarray) -> Reals:
    """The ideal point goes to 0, and the plane through the point nearest to each axis cuts the axes at 1.

    Where no such plane cuts them within the points' range, the first front's worst costs do.
    """
    scaled = in_unit_box(np.array(points.T, order="C")).T
    first = scaled[is_first]
    weights = np.where(np.eye(points.shape[1]), 1, _OFF_AXIS)
    extremes = first[(first[:, None] * weights).max(axis=2).argmin(axis=0)]
    slopes, _, rank, _ = np.linalg.lstsq(extremes, np.ones(len(extremes)))
    if rank == len(extremes) and (slopes > 0).all():
        return scaled * np.maximum(slopes, 1)  # type: ignore[no-any-return]
    worst = first.max(axis=0)
    return scaled / np.where(worst > 1e-9, worst, 1)


@lru_cache(maxsize=32)
def simplex_lattice(objectives: int, most: int) -> Reals:
    """Das and Dennis's points that sum to 1: as many as fit in `most`, and at least the corners.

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
    """By stars and bars."""
    places = divisions + objectives - 1
    bars = np.array(list(combinations(range(places), objectives - 1)))
    return (np.diff(bars, prepend=-1, append=places) - 1) / divisions  # type: ignore[no-any-return]
