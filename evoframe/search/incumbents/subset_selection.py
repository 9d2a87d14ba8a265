"""Well-spread subsets of non-dominated points that are sorted by their first objective. No unit matters."""

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import frozen, inlined, kernel
from evoframe.parts.population import Indices
from evoframe.tasks.outcomes import Costs

_BULK, _FENCE, _WORTHWHILE_GAIN = 0.9, 1.25, 0.01
_LLOYD_ROUNDS = 8


def clusters(points: Costs, count: int) -> tuple[Indices, Indices]:
    """The rows of at most `count` centres, in order, and for each point the row of a centre near it.

    The centres include the best point in each objective, if there is room.
    """
    if len(points) <= count:
        return np.arange(len(points)), np.arange(len(points))
    scaled = in_unit_box(points)
    return _along_a_curve(scaled, count) if points.shape[1] == 2 else _far_apart(scaled, count)


def representatives(points: Costs, count: int) -> Indices:
    """The rows, in order, of at most `count` points that stand for all. It takes more care than `clusters`."""
    if len(points) <= count:
        return np.arange(len(points))
    rows = np.flatnonzero(~_are_stragglers(points))
    centres, _ = clusters(points[rows], count)
    if points.shape[1] > 2 and len(rows) > count:
        centres = _evened(in_unit_box(points[rows]), centres)
    return rows[centres]


def in_unit_box(points: Costs) -> Costs:
    columns = np.ascontiguousarray(points.T) / 2  # Halves cannot overflow.
    columns -= columns.min(axis=1, keepdims=True)
    spans = columns.max(axis=1, keepdims=True)
    return (columns / np.where(spans > 0, spans, 1)).T


def _are_stragglers(points: Costs) -> NDArray[np.bool_]:
    """Points far beyond the others in one objective, for next to no gain in any. They would distort the scale."""
    scaled = in_unit_box(points)
    is_far = (scaled > _FENCE * np.quantile(scaled, _BULK, axis=0)).any(axis=1)
    bulk, are_stragglers = scaled[~is_far], np.zeros(len(points), np.bool_)
    if len(bulk):
        margins = _WORTHWHILE_GAIN * np.ptp(bulk, axis=0)
        are_stragglers[is_far] = [(bulk <= point + margins).all(axis=1).any() for point in scaled[is_far]]
    return are_stragglers


def _along_a_curve(points: Costs, count: int) -> tuple[Indices, Indices]:
    """At even steps along it. A gap counts as one step, however wide it is."""
    gaps = np.hypot(*np.diff(points.T))
    ascending = np.sort(gaps)
    # With the k widest gaps as a step each, the others share the remaining steps. The least such step fits.
    step = (ascending.cumsum()[::-1][: count - 1] / np.arange(count - 1, 0, -1)).min()
    places = np.append(0, np.minimum(gaps / step, 1).cumsum()) if step > 0 else np.linspace(0, count - 1, len(points))
    centres = np.unique(np.searchsorted((places[:-1] + places[1:]) / 2, np.arange(count)))
    centres[-1] = len(points) - 1
    # No point joins a centre across a gap.
    along = np.append(0, gaps.cumsum())
    return centres, centres[np.searchsorted((along[centres[:-1]] + along[centres[1:]]) / 2, along)]


def _far_apart(points: Costs, count: int) -> tuple[Indices, Indices]:
    nearest = np.zeros(len(points), np.intp)
    _choose_farthest(frozen(points.T, np.float32), points.argmin(axis=0), count, nearest)
    return np.unique(nearest), nearest


@kernel(allocates=True)
def _choose_farthest(columns: Costs, firsts: Indices, count: int, nearest: Indices) -> None:
    """After `firsts`, each centre is the point that is farthest from those before it."""
    least = np.full(len(nearest), np.inf, np.float32)
    squares = np.empty(len(nearest), np.float32)
    for turn in range(count):
        centre = firsts[turn] if turn < len(firsts) else _argmax(least)
        squares[:] = 0
        for objective in range(len(columns)):
            column, origin = columns[objective], columns[objective, centre]
            for row in range(len(nearest)):
                squares[row] += (column[row] - origin) * (column[row] - origin)
        for row in range(len(nearest)):
            nearest[row] = centre if squares[row] < least[row] else nearest[row]
            least[row] = min(least[row], squares[row])


@inlined
def _argmax(squares: NDArray[np.float32]) -> int:
    """Numbers that are not negative have the order of their bits, and a loop over integers vectorises."""
    bits, marked = squares.view(np.int32), 0
    for row in range(len(bits)):
        marked = max(marked, int(bits[row]) << 32 | row)
    return marked & 0xFFFFFFFF


def _evened(points: Costs, centres: Indices) -> Indices:
    """Lloyd's algorithm moves each centre to the middle of its cluster, unless it is the best in an objective."""
    from scipy.cluster.vq import vq

    is_free = ~np.isin(centres, points.argmin(axis=0))
    means = points[centres]
    for _ in range(_LLOYD_ROUNDS):
        labels, _ = vq(points, means)
        sizes = np.bincount(labels, minlength=len(means))
        sums = np.column_stack([np.bincount(labels, column, len(means)) for column in points.T])
        moves = is_free & (sizes > 0)
        means[moves] = sums[moves] / sizes[moves, None]
    return np.unique(vq(means, points)[0]).astype(np.intp)
