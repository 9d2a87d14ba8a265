"""Amounts beyond the training range. There the networks see the range's edge, and a straight line does the rest."""

from dataclasses import replace

import numpy as np

from evoframe.jit import frozen, kernel
from evoframe.tables.extremes import usual_range
from evoframe.tables.features import Features, Floats
from evoframe.tables.preparation import Prepared

REACH = 1.5
"""The line is followed for this many times the training range, so that a wild cell does limited harm."""

_MOST_SLIPS = 2
_MOST_ROWS = 5000  # That the line is fitted to.
_PENALTIES = np.logspace(-2, 4, 13)


def bounded(prepared: Prepared) -> Features:
    """The features, with each number held within its training range."""
    scores = prepared.features.standard_scores(prepared.raw[prepared.weights > 0])
    bounds = np.array([_bounds(column) for column in scores]).reshape(-1, 2).T
    return replace(prepared.features, bounds=bounds)


def _bounds(scores: Floats) -> tuple[float, float]:
    """A slip or two do not widen the range. More far values do, so that the networks can tell them from the rest."""
    low, high = usual_range(scores)
    if np.count_nonzero(scores < low) > _MOST_SLIPS:
        low = scores.min()
    if np.count_nonzero(scores > high) > _MOST_SLIPS:
        high = scores.max()
    return low, high


def fit_slopes(prepared: Prepared, targets: Floats) -> Floats:
    """Those of the scaled columns in a ridge regression on all plain inputs."""
    from sklearn.linear_model import RidgeCV

    features = prepared.features
    assert features.bounds is not None
    rows = np.flatnonzero(prepared.weights)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    scores = features.standard_scores(prepared.raw[rows]).T.clip(*features.bounds)
    others = prepared.inputs(features.views()[0])[rows, len(features.scaled) :]
    weights = prepared.weights[rows] / prepared.weights[rows].mean()
    line = RidgeCV(_PENALTIES).fit(np.hstack([scores, others]), targets[rows], weights)
    return np.asarray(line.coef_[: len(features.scaled)])


def continuation(features: Features, slopes: Floats, scores: Floats) -> Floats:
    """What each row gains from the part of its standard scores that lies beyond the bounds."""
    assert features.bounds is not None
    gains = np.zeros(scores.shape[1])
    _add_gains(scores, frozen(features.bounds), frozen(slopes.reshape(len(scores))), gains)
    return gains


@kernel
def _add_gains(scores: Floats, bounds: Floats, slopes: Floats, gains: Floats) -> None:
    for place in range(len(scores)):
        low, high = bounds[0, place], bounds[1, place]
        reach = REACH * (high - low)
        for row in range(len(gains)):
            beyond = scores[place, row] - min(max(scores[place, row], low), high)
            gains[row] += slopes[place] * min(max(beyond, -reach), reach)
