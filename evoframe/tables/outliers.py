"""Finds values that lie far from all others, such as -9999 for "missing" or a typo."""

import numpy as np
import pandas as pd

from evoframe.arrays import Mask, Reals

_GAP = 8  # An outlier lies this many times as far from the median as the next one in.
_MOST_OUTLIERS = 0.15  # The share of the different values that can be outliers.
_MOST_OUTLIER_ROWS = 0.1  # The share of the rows whose target can be an outlier.
_FEWEST_TARGETS = 8  # Among fewer different targets, none is an outlier.
_MOST_CHECKED = 5000  # The usual rows that the trees see.
_EXPLAINED = 0.25  # The out-of-bag R² above which the columns explain the outliers.


def usual_range(values: Reals) -> tuple[float, float]:
    """Return the lowest and the highest value, leaving out a few that lie beyond a wide gap.

    Each different value counts once, so a sentinel is found however many rows hold it, and a long tail has no gap.
    """
    distinct = np.unique(values)
    distances = np.abs(distinct - np.median(distinct))
    ranked = np.sort(distances)
    most_outliers = min(len(distinct) // 3, max(4, int(_MOST_OUTLIERS * len(distinct))))
    outermost = ranked[len(ranked) - most_outliers - 1 :]
    gaps = np.flatnonzero(outermost[1:] / _GAP > outermost[:-1])
    usual = distinct[distances <= outermost[gaps[0]]] if len(gaps) else distinct
    return float(usual[0]), float(usual[-1])


def find_target_outliers(parsed: Reals, y: Reals, seed: int) -> Mask:
    """Return which targets lie far from the rest, if they are few and the columns do not tell which rows have them."""
    low, high = usual_range(y)
    is_outlier = (y < low) | (y > high)
    are_few = 0 < is_outlier.sum() <= max(1, _MOST_OUTLIER_ROWS * len(y))
    if are_few and len(np.unique(y)) >= _FEWEST_TARGETS and not _is_explained(parsed, is_outlier, seed):
        return is_outlier
    return np.zeros(len(y), bool)


def _is_explained(parsed: Reals, is_outlier: Mask, seed: int) -> bool:
    """Return whether trees that have not seen a row can tell that it is an outlier."""
    if is_outlier.sum() < 3:
        return False
    from sklearn.ensemble import RandomForestRegressor

    step = len(is_outlier) // _MOST_CHECKED + 1
    rows = np.flatnonzero(is_outlier | (np.arange(len(is_outlier)) % step == 0))
    forest = RandomForestRegressor(50, max_depth=6, max_features=0.5, oob_score=True, random_state=seed)
    ranks = pd.DataFrame(parsed[rows]).rank(method="dense", na_option="top")  # Trees take nothing beyond float32.
    return bool(forest.fit(ranks, is_outlier[rows].astype(float)).oob_score_ > _EXPLAINED)
