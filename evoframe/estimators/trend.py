"""Extrapolates a regression. Beyond the training range the networks see its edge, and a line does the rest."""

import numpy as np

from evoframe.arrays import Reals
from evoframe.jit import frozen, kernel
from evoframe.tables.features import Features
from evoframe.tables.outliers import usual_range
from evoframe.tables.preparation import TrainingData

REACH = 1.5
"""The line is followed for this many times the training range, so that an outlier does limited harm."""

_MOST_TYPOS = 2
_MOST_ROWS = 5000  # The line is fitted to a sample of this size.
_PENALTIES = np.logspace(-2, 4, 13)


def fit_bounds(training: TrainingData) -> Reals:
    """Return the lowest and the highest standard score of each scaled column in training."""
    scores = training.features.standard_scores(training.parsed[training.weights > 0])
    return np.array([_find_range(column) for column in scores]).reshape(-1, 2).T


def _find_range(scores: Reals) -> tuple[float, float]:
    """Return the range without an outlier or two. More of them count, so that the networks can tell them apart."""
    low, high = usual_range(scores)
    if np.count_nonzero(scores < low) > _MOST_TYPOS:
        low = scores.min()
    if np.count_nonzero(scores > high) > _MOST_TYPOS:
        high = scores.max()
    return low, high


def fit_slopes(training: TrainingData) -> Reals:
    """Return the scaled columns' coefficients in a ridge regression on all plain inputs."""
    from sklearn.linear_model import RidgeCV

    features = training.features
    assert features.bounds is not None
    rows = np.flatnonzero(training.weights)
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    scores = features.standard_scores(training.parsed[rows]).T.clip(*features.bounds)
    others = training.inputs(features.views()[0])[rows, len(features.scaled) :]
    weights = training.weights[rows] / training.weights[rows].mean()
    line = RidgeCV(_PENALTIES).fit(np.hstack([scores, others]), training.targets[rows], weights)
    return np.asarray(line.coef_[: len(features.scaled)])


def extrapolate(features: Features, slopes: Reals, scores: Reals) -> Reals:
    """Return what each row gains from the part of its standard scores that lies beyond the bounds."""
    assert features.bounds is not None
    gains = np.zeros(scores.shape[1])
    _add_gains(scores, frozen(features.bounds), frozen(slopes.reshape(len(scores))), gains)
    return gains


@kernel
def _add_gains(scores: Reals, bounds: Reals, slopes: Reals, gains: Reals) -> None:
    for column in range(len(scores)):
        low, high = bounds[0, column], bounds[1, column]
        reach = REACH * (high - low)
        for row in range(len(gains)):
            beyond = scores[column, row] - min(max(scores[column, row], low), high)
            gains[row] += slopes[column] * min(max(beyond, -reach), reach)
