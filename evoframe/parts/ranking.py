"""Gives each member one rank, where constraints or several objectives decide who is better."""

import numpy as np

from evoframe.arrays import Indices, Mask, Reals
from evoframe.jit import inlined, kernel
from evoframe.tasks.outcomes import Outcomes


def joint_ranks(objectives: Reals, violations: Reals) -> Reals:
    """Rank these members of one task, from 0 for the best. An evaluation that tells nothing gets +inf.

    A smaller violation comes first, and then the cost. With several objectives, the rank is the number of the
    member's front plus ½ / (1 + its crowding distance), as NSGA-II orders them. A repeated point has a distance of 0.
    """
    if objectives.shape[1] > 1:
        return _rank_by_front_and_crowding(np.ascontiguousarray(objectives), violations)
    order = Outcomes.of(objectives[:, 0], violations).order()
    costs, violations = objectives[order, 0], violations[order]
    is_worse = (costs[1:] != costs[:-1]) | (violations[1:] != violations[:-1])
    ranks = np.empty(len(order))
    ranks[order] = np.where(violations < np.inf, np.cumsum(np.append(0, is_worse)), np.inf)
    return ranks


def _rank_by_front_and_crowding(points: Reals, violations: Reals) -> Reals:
    # Within a front of two objectives, the second's order is the first's reversed.
    orders = (points.T if points.shape[1] > 2 else points.T[:1]).argsort()
    _settle_ties(points, orders)
    order = orders[0]
    if np.count_nonzero(violations):
        order = order[violations[order].argsort(kind="stable")]
    return _rank(points, violations, order, orders)


@kernel
def _settle_ties(points: Reals, orders: Indices) -> None:
    """Put points that tie in an order's objective in lexicographic order, by Shell's sort."""
    for column in range(len(orders)):
        order, start = orders[column], 0
        for end in range(1, len(order) + 1):
            if end < len(order) and points[order[end], column] == points[order[start], column]:
                continue
            gap = end - start
            while gap > 1:
                gap = (gap + 1) // 3
                for at in range(start + gap, end):
                    while at - gap >= start and _precedes(points, order[at], order[at - gap]):
                        order[at], order[at - gap] = order[at - gap], order[at]
                        at -= gap
            start = end


@inlined
def _precedes(points: Reals, first: int, second: int) -> bool:
    for column in range(points.shape[1]):
        if points[first, column] != points[second, column]:
            return bool(points[first, column] < points[second, column])
    return first < second


@kernel(allocates=True)
def _rank(points: Reals, violations: Reals, order: Indices, orders: Indices) -> Reals:
    """Rank by efficient non-dominated sorting with binary search (Zhang, Tian, Cheng and Jin, 2015).

    In `order`, nobody is dominated by a later member. Each front is a list, linked from its `last` member backwards.
    """
    count = len(order)
    fronts, last, earlier = np.empty(count, np.intp), np.empty(count, np.intp), np.empty(count, np.intp)
    is_repeat = np.zeros(count, np.bool_)
    first_open = opened = 0
    for at in range(count):
        row, previous = order[at], order[at - 1]
        if at and violations[row] > violations[previous]:
            first_open = opened
        elif at and _weakly_dominates(points, row, previous) and _weakly_dominates(points, previous, row):
            fronts[row], is_repeat[row] = fronts[previous], True
            continue
        low, high = first_open, opened
        while low < high:
            middle = (low + high) // 2
            if _is_dominated(points, row, last[middle], earlier):
                low = middle + 1
            else:
                high = middle
        earlier[row] = last[low] if low < opened else -1
        fronts[row], last[low] = low, row
        opened = max(opened, low + 1)

    ranks = np.zeros(count)
    for column in range(points.shape[1]):
        if points.shape[1] > 2:
            _link(orders[column], fronts, is_repeat, last[:opened], earlier)
        for front in range(opened):
            _add_gaps(points, column, last[front], earlier, ranks)
    for row in range(count):
        ranks[row] = fronts[row] + 0.5 / (1 + ranks[row]) if violations[row] < np.inf else np.inf
    return ranks


@inlined
def _weakly_dominates(points: Reals, first: int, second: int) -> bool:
    is_no_worse = True
    for column in range(points.shape[1]):
        is_no_worse &= points[first, column] <= points[second, column]
    return is_no_worse


@inlined
def _is_dominated(points: Reals, row: int, rival: int, earlier: Indices) -> bool:
    """Say whether a member of the front that ends with `rival` dominates this row."""
    if points.shape[1] == 2:
        return bool(points[rival, 1] <= points[row, 1])
    while rival >= 0 and not _weakly_dominates(points, rival, row):
        rival = earlier[rival]
    return rival >= 0


@inlined
def _link(order: Indices, fronts: Indices, is_repeat: Mask, last: Indices, earlier: Indices) -> None:
    """Link each front's distinct points in this order."""
    last[:] = -1
    for row in order:
        if not is_repeat[row]:
            earlier[row] = last[fronts[row]]
            last[fronts[row]] = row


@inlined
def _add_gaps(points: Reals, column: int, last: int, earlier: Indices, distances: Reals) -> None:
    """Add one objective's share of the crowding distance, for the front that is linked in its order."""
    first = last
    while earlier[first] >= 0:
        first = earlier[first]
    span = points[last, column] / 2 - points[first, column] / 2  # Halves cannot overflow.
    if first != last and points[first, column] == points[last, column]:
        return
    distances[first] = distances[last] = np.inf
    later, row = last, earlier[last]
    while row != first and row >= 0 and abs(span) < np.inf:
        distances[row] += (points[later, column] / 2 - points[earlier[row], column] / 2) / span
        later, row = row, earlier[row]
