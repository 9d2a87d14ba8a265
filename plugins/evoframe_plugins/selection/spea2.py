"""SPEA2's survival (Zitzler, Laumanns and Thiele, 2001). The kernels take a row for each objective."""

import math

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.selection.classic import Indices
from evoframe_plugins.selection.pareto import ByObjectives, in_unit_box

Flags = NDArray[np.bool_]


class SPEA2(ByObjectives):
    """By the strength of a member's dominators, and then by density. A front too large loses its most crowded."""

    def choose(self, candidates: ef.Population, points: Reals, count: int, rng: np.random.Generator) -> Indices:
        violations = self.context.counted(candidates.violations, candidates.skills.item(0))
        columns = np.array(points.T, order="C")
        raw = _raw_fitness(columns, ef.frozen(violations))
        rows = np.flatnonzero(raw <= np.partition(raw, count - 1)[count - 1])
        if len(rows) > count and not raw[rows].any():
            rows = rows[_truncate(in_unit_box(columns.take(rows, 1)), count)]
        neighbour = min(math.isqrt(len(raw)), len(raw) - 1)
        squares = np.partition(_all_squares(in_unit_box(columns), rows), neighbour, axis=1)[:, neighbour]
        fitness = raw[rows] + 1 / (2 + np.sqrt(squares, dtype=np.float64))
        return rows[fitness.argsort(kind="stable")[:count]]  # type: ignore[no-any-return]


@ef.kernel(allocates=True)
def _raw_fitness(columns: Reals, violations: Reals) -> Reals:
    """Each member's sum, over those that dominate it, of the number that they dominate."""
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
def _all_squares(columns: Reals, rows: Indices) -> NDArray[np.float32]:
    """The squared distances from these rows to every member, themselves included."""
    squares = np.zeros((len(rows), columns.shape[1]), np.float32)
    for at in range(len(rows)):
        _add_squares(columns, rows[at], squares[at])
    return squares


@ef.inlined
def _add_squares(columns: Reals, row: int, squares: Reals) -> None:
    for objective in range(len(columns)):
        origin = columns[objective, row]
        for other in range(len(squares)):
            squares[other] += (columns[objective, other] - origin) ** 2


@ef.kernel(allocates=True)
def _truncate(columns: Reals, count: int) -> Flags:
    """Keep dropping the member whose sorted distances to the rest are lexicographically smallest."""
    size = columns.shape[1]
    absent = np.zeros(size)  # Added to a distance: infinite for those that are dropped.
    nearest, gaps = np.empty(size, np.intp), np.empty(size)
    ours, theirs = np.empty(size), np.empty(size)
    for row in range(size):
        _measure(columns, row, absent, ours)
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
                _measure(columns, row, absent, ours)
                nearest[row] = _argmin(ours)
                gaps[row] = ours[nearest[row]]
    return absent == 0  # type: ignore[no-any-return]


@ef.inlined
def _measure(columns: Reals, row: int, absent: Reals, squares: Reals) -> None:
    for other in range(len(squares)):
        squares[other] = absent[other]
    _add_squares(columns, row, squares)
    squares[row] = np.inf


@ef.inlined
def _is_more_crowded(columns: Reals, row: int, rival: int, absent: Reals, ours: Reals, theirs: Reals) -> bool:
    is_twin = True
    for objective in range(len(columns)):
        is_twin &= columns[objective, row] == columns[objective, rival]
    if is_twin:
        return False
    _measure(columns, row, absent, ours)
    _measure(columns, rival, absent, theirs)
    while True:
        our, their = _argmin(ours), _argmin(theirs)
        if ours[our] != theirs[their] or ours[our] == np.inf:
            return bool(ours[our] < theirs[their])
        ours[our] = theirs[their] = np.inf


@ef.inlined
def _argmin(squares: Reals) -> int:
    """Numbers that are not negative have the order of their bits, and a loop over integers vectorises."""
    bits = squares.view(np.int64)
    least = bits[0]
    for at in range(len(bits)):
        least = min(least, bits[at])
    place = len(bits)
    for at in range(len(bits)):
        place = min(place, at if bits[at] == least else len(bits))
    return place
