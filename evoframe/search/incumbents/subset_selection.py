"""Chooses well-spread subsets of non-dominated points that are sorted by their first objective. No unit matters."""

import numpy as np

from evoframe.arrays import Floats, Indices, Mask, Reals
from evoframe.jit import frozen, inlined, kernel

_BULK, _FENCE, _WORTHWHILE_GAIN = 0.9, 1.25, 0.01
_LLOYD_ROUNDS = 8


def find_clusters(points: Reals, count: int) -> tuple[Indices, Indices]:
    """Return the rows of at most `count` centres, in order, and for each point the row of a centre near it.

    The centres include the best point in each objective, if there is room.
    """
    if len(points) <= count:
        return np.arange(len(points)), np.arange(len(points))
    scaled = scale_to_unit_box(points)
    return _cluster_along_curve(scaled, count) if points.shape[1] == 2 else _cluster_far_apart(scaled, count)


def choose_representatives(points: Reals, count: int) -> Indices:
    """Return the rows, in order, of at most `count` points that stand for all, with more care than `find_clusters`."""
    if len(points) <= count:
        return np.arange(len(points))
    rows = np.flatnonzero(~_are_dominance_resistant(points))
    centres, _ = find_clusters(points[rows], count)
    if points.shape[1] > 2 and len(rows) > count:
        centres = _even_out(scale_to_unit_box(points[rows]), centres)
    return rows[centres]


def scale_to_unit_box(points: Reals) -> Reals:
    columns = np.ascontiguousarray(points.T) / 2  # Halves cannot overflow.
    columns -= columns.min(axis=1, keepdims=True)
    spans = columns.max(axis=1, keepdims=True)
    return (columns / np.where(spans > 0, spans, 1)).T


def _are_dominance_resistant(points: Reals) -> Mask:
    """Mark points far beyond the others in one objective, for next to no gain in any. They would distort the scale."""
    scaled = scale_to_unit_box(points)
    is_far = (scaled > _FENCE * np.quantile(scaled, _BULK, axis=0)).any(axis=1)
    bulk, are_resistant = scaled[~is_far], np.zeros(len(points), np.bool_)
    if len(bulk):
        margins = _WORTHWHILE_GAIN * np.ptp(bulk, axis=0)
        are_resistant[is_far] = [(bulk <= point + margins).all(axis=1).any() for point in scaled[is_far]]
    return are_resistant


def _cluster_along_curve(points: Reals, count: int) -> tuple[Indices, Indices]:
    """Put the centres at even steps along a curve. A gap counts as one step, however wide it is."""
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


def _cluster_far_apart(points: Reals, count: int) -> tuple[Indices, Indices]:
    nearest = np.zeros(len(points), np.intp)
    _choose_farthest(frozen(points.T, np.float32), points.argmin(axis=0), count, nearest)
    return np.unique(nearest), nearest


@kernel(allocates=True)
def _choose_farthest(columns: Reals, firsts: Indices, count: int, nearest: Indices) -> None:
    """Choose as each centre after `firsts` the point that is farthest from those before it."""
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
def _argmax(squares: Floats) -> int:
    # Numbers that are not negative have the order of their bits, and a loop over integers vectorises.
    bits, marked = squares.view(np.int32), 0
    for row in range(len(bits)):
        marked = max(marked, int(bits[row]) << 32 | row)
    return marked & 0xFFFFFFFF


def _even_out(points: Reals, centres: Indices) -> Indices:
    """Move each centre to the middle of its cluster by Lloyd's algorithm, unless it is the best in an objective."""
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
