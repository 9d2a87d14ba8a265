"""Values that lie far from all others, such as -9999 for "missing" or a slip of the finger."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_GAP = 8  # A wild value lies this many times as far from the median as the next one in.
_MOST_WILD = 0.15  # The share of the different values that can be wild.
_MOST_WILD_TARGETS = 0.1  # The share of the rows whose target can be wild.
_FEWEST_AMOUNTS = 8  # Among fewer different targets, none is wild.
_MOST_CHECKED = 5000  # The usual rows that the trees see.
_EXPLAINED = 0.25  # The out-of-bag R² above which the columns explain the wild rows.


def usual_range(values: NDArray[np.float64]) -> tuple[float, float]:
    """The lowest and highest value, leaving out a few that lie beyond a wide gap.

    Each different value counts once, so a code is found however many rows hold it, and a long tail has no such gap.
    """
    distinct = np.unique(values)
    distances = np.abs(distinct - np.median(distinct))
    ranked = np.sort(distances)
    most_wild = min(len(distinct) // 3, max(4, int(_MOST_WILD * len(distinct))))
    outermost = ranked[len(ranked) - most_wild - 1 :]
    gaps = np.flatnonzero(outermost[1:] / _GAP > outermost[:-1])
    usual = distinct[distances <= outermost[gaps[0]]] if len(gaps) else distinct
    return float(usual[0]), float(usual[-1])


def wild_targets(raw: NDArray[Any], y: NDArray[np.float64], seed: int) -> NDArray[np.bool_]:
    """The few amounts that lie far from the rest, unless the columns tell which rows have them."""
    low, high = usual_range(y)
    is_wild = (y < low) | (y > high)
    are_few = 0 < is_wild.sum() <= max(1, _MOST_WILD_TARGETS * len(y))
    if are_few and len(np.unique(y)) >= _FEWEST_AMOUNTS and not _is_explained(raw, is_wild, seed):
        return is_wild
    return np.zeros(len(y), bool)


def _is_explained(raw: NDArray[Any], is_wild: NDArray[np.bool_], seed: int) -> bool:
    """Whether trees that have not seen a row can tell that it is one of them."""
    if is_wild.sum() < 3:
        return False
    from sklearn.ensemble import RandomForestRegressor

    step = len(is_wild) // _MOST_CHECKED + 1
    rows = np.flatnonzero(is_wild | (np.arange(len(is_wild)) % step == 0))
    forest = RandomForestRegressor(50, max_depth=6, max_features=0.5, oob_score=True, random_state=seed)
    ranks = pd.DataFrame(raw[rows]).rank(method="dense", na_option="top")  # Trees take nothing beyond float32.
    return bool(forest.fit(ranks, is_wild[rows].astype(float)).oob_score_ > _EXPLAINED)
