"""These are the selections for several objectives. Their kernels take a row for each objective."""

import math
from abc import ABC, abstractmethod

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Floats, Indices, Mask, Reals
from evoframe_plugins.objective_space import scale_to_unit_box, simplex_lattice
from evoframe_plugins.selection.single_objective import elitist

_OFF_AXIS = 1e3  # How much the other objectives count in the search for the point nearest to an axis.


def nsga2(candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
    """NSGA-II (Deb and others, 2002) selects by front and then by crowding distance, as joint ranks are ordered."""
    return elitist(candidates, count, rng)


class _ParetoSelection(ABC):
    """Selects by the objectives themselves, and not by their ranks. With one objective, the best survive."""

    def start(self, context: ef.Context) -> None:
        self.context = context

    def __call__(self, candidates: ef.Population, count: int, rng: np.random.Generator) -> Indices:
        objectives = self.context.tasks[candidates.skills.item(0)].objectives
        if objectives == 1:
            return elitist(candidates, count, rng)
        return self.choose(candidates, candidates.objectives[:, :objectives], count, rng)

    @abstractmethod
    def choose(self, candidates: ef.Population, points: Reals, count: int, rng: np.random.Generator) -> Indices:
        """Return the survivors, best first."""


class NSGA3(_ParetoSelection):
    """NSGA-III (Deb and Jain, 2014) selects by front, and then evenly among directions. It suits many objectives."""

    def choose(self, candidates: ef.Population, points: Reals, count: int, rng: np.random.Generator) -> Indices:
        fronts = np.floor(candidates.costs)
        last = np.partition(fronts, count - 1)[count - 1]
        rows = np.flatnonzero(fronts <= last)
        if len(rows) == count or not np.isfinite(points[rows]).all():
            return elitist(candidates, count, rng)
        rows = rng.permutation(rows)
        scaled = _normalise(points[rows], fronts[rows] == 0)

        directions = simplex_lattice(points.shape[1], count)
        lengths = scaled @ (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T
        niches = lengths.argmax(axis=1)
        distances = (scaled**2).sum(axis=1) - lengths.max(axis=1) ** 2
        # The emptiest niche is always served next, so members come in the order of their turns within their niches.
        is_in_last = fronts[rows] == last
        turns = _rank_in_niche(niches, np.lexsort((distances, is_in_last, niches)))
        turns = _rank_in_niche(
            niches, np.lexsort((turns > 0, is_in_last, niches))
        )  # After its nearest, a niche draws at random.
        return rows[np.lexsort((turns, fronts[rows]))[:count]]


def _rank_in_niche(niches: Indices, order: Indices) -> Indices:
    """Return each member's place within its niche, given an order that sorts them by niche."""
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) - np.searchsorted(niches[order], niches[order])
    return turns


def _normalise(points: Reals, is_first: Mask) -> Reals:
    """Move the ideal point to 0, and scale so that the plane through the extreme points cuts the axes at 1.

    Where no such plane cuts them within the points' range, the first front's worst costs do.
    """
    scaled = scale_to_unit_box(np.array(points.T, order="C")).T
    first = scaled[is_first]
    weights = np.where(np.eye(points.shape[1]), 1, _OFF_AXIS)
    extremes = first[(first[:, None] * weights).max(axis=2).argmin(axis=0)]
    slopes, _, rank, _ = np.linalg.lstsq(extremes, np.ones(len(extremes)))
    if rank == len(extremes) and (slopes > 0).all():
        return scaled * np.maximum(slopes, 1)  # type: ignore[no-any-return]
    worst = first.max(axis=0)
    return scaled / np.where(worst > 1e-9, worst, 1)


class SPEA2(_ParetoSelection):
    """SPEA2 (Zitzler, Laumanns and Thiele, 2001) selects by the strength of a member's dominators, then by density.

    A front that is too large loses its most crowded members.
    """

    def choose(self, candidates: ef.Population, points: Reals, count: int, rng: np.random.Generator) -> Indices:
        violations = self.context.counted(candidates.violations, candidates.skills.item(0))
        columns = np.array(points.T, order="C")
        raw = _raw_fitness(columns, ef.frozen(violations))
        rows = np.flatnonzero(raw <= np.partition(raw, count - 1)[count - 1])
        if len(rows) > count and not raw[rows].any():
            rows = rows[_truncate(scale_to_unit_box(columns.take(rows, 1)), count)]
        neighbour = min(math.isqrt(len(raw)), len(raw) - 1)
        squares = np.partition(_squared_distances(scale_to_unit_box(columns), rows), neighbour, axis=1)[:, neighbour]
        fitness = raw[rows] + 1 / (2 + np.sqrt(squares, dtype=np.float64))
        return rows[fitness.argsort(kind="stable")[:count]]  # type: ignore[no-any-return]


@ef.kernel(allocates=True)
def _raw_fitness(columns: Reals, violations: Reals) -> Reals:
    """Return each member's sum, over those that dominate it, of the number that they dominate."""
    count = len(violations)
    raw = np.zeros(count)
    signs = np.empty(count, np.int64)  # Bit 0: it is better than the other in some objective. Bit 1: worse in some.
    for row in range(count):
        signs[:] = 0
        for objective in range(len(columns)):
            cost = columns[objective, row]
            for other in range(count):
                signs[other] |= (cost < columns[objective, other]) + 2 * (cost > columns[objective, other])
        strength, violation = 0, violations[row]
        for other in range(count):
            signs[other] = (violation < violations[other]) | ((violation == violations[other]) & (signs[other] == 1))
            strength += signs[other]
        for other in range(count):
            raw[other] += strength * signs[other]
    return raw


@ef.kernel(allocates=True)
def _squared_distances(columns: Reals, rows: Indices) -> Floats:
    """Return the squared distances from these rows to every member, themselves included."""
    squares = np.zeros((len(rows), columns.shape[1]), np.float32)
    for at in range(len(rows)):
        _add_squared_distances(columns, rows[at], squares[at])
    return squares


@ef.inlined
def _add_squared_distances(columns: Reals, row: int, squares: Reals) -> None:
    for objective in range(len(columns)):
        origin = columns[objective, row]
        for other in range(len(squares)):
            squares[other] += (columns[objective, other] - origin) ** 2


@ef.kernel(allocates=True)
def _truncate(columns: Reals, count: int) -> Mask:
    """Keep dropping the member whose sorted distances to the rest are lexicographically smallest."""
    size = columns.shape[1]
    absent = np.zeros(size)  # Added to a distance: infinite for those that are dropped.
    nearest, gaps = np.empty(size, np.intp), np.empty(size)
    ours, theirs = np.empty(size), np.empty(size)
    for row in range(size):
        _fill_distances(columns, row, absent, ours)
        nearest[row] = _argmin(ours)
        gaps[row] = ours[nearest[row]]
    for _ in range(size - count):
        dropped = _argmin(gaps)
        for row in range(dropped + 1, size):
            if gaps[row] == gaps[dropped] and _is_more_crowded(columns, row, dropped, absent, ours, theirs):
                dropped = row
        absent[dropped] = gaps[dropped] = np.inf
        for row in range(size):
            if nearest[row] == dropped and not absent[row]:
                _fill_distances(columns, row, absent, ours)
                nearest[row] = _argmin(ours)
                gaps[row] = ours[nearest[row]]
    return absent == 0  # type: ignore[no-any-return]


@ef.inlined
def _fill_distances(columns: Reals, row: int, absent: Reals, squares: Reals) -> None:
    for other in range(len(squares)):
        squares[other] = absent[other]
    _add_squared_distances(columns, row, squares)
    squares[row] = np.inf


@ef.inlined
def _is_more_crowded(columns: Reals, row: int, rival: int, absent: Reals, ours: Reals, theirs: Reals) -> bool:
    is_duplicate = True
    for objective in range(len(columns)):
        is_duplicate &= columns[objective, row] == columns[objective, rival]
    if is_duplicate:
        return False
    _fill_distances(columns, row, absent, ours)
    _fill_distances(columns, rival, absent, theirs)
    while True:
        our, their = _argmin(ours), _argmin(theirs)
        if ours[our] != theirs[their] or ours[our] == np.inf:
            return bool(ours[our] < theirs[their])
        ours[our] = theirs[their] = np.inf


@ef.inlined
def _argmin(squares: Reals) -> int:
    """Find the least of numbers that are not negative, by comparing their bits, as a loop over integers vectorises."""
    bits = squares.view(np.int64)
    least = bits[0]
    for at in range(len(bits)):
        least = min(least, bits[at])
    place = len(bits)
    for at in range(len(bits)):
        place = min(place, at if bits[at] == least else len(bits))
    return place
