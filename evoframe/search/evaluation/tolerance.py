"""Decides whether a task still gives the results that were stored, or that a worker reported.

Results are rows of an `Outcomes.table`. A stored NaN is not known, and a fresh row of NaN is a failed evaluation.
"""

import time
from collections.abc import Callable
from enum import Enum, auto

import numpy as np

from evoframe.arrays import Mask, Reals

_LEAST_REPEATS, _MOST_REPEATS, _SECONDS_TO_REPEAT = 6, 1000, 0.2  # To see whether a solution differs from itself.
_FIRST_DRAWS, _MOST_DRAWS = 3, 24
_SUSPICIOUS, _CERTAIN = 0.01, 1e-7  # The p-values at which to draw more, and at which a noisy mean has moved.
_LEAST_SHIFT = 4  # Standard deviations. A measured objective may drift by less from one day to the next.
_LEAST_EQUAL_DRAWS = 5

Repeat = Callable[[int], Reals]
"""Evaluates one solution so many times."""


class Verdict(Enum):
    SAME = auto()
    DIFFERENT = auto()
    NOISY = auto()
    """The solution does not give the stored result, but it differs from itself too."""


def are_close(found: Reals, expected: Reals) -> Mask:
    """Compare cell by cell. Last bits differ between CPUs, and between a batch and one solution.

    Near an optimum they are all there is. Each allowance has a cap, so that a huge penalty or offset hides nothing.
    """
    finite = np.where(np.isfinite(expected), expected, 0)
    sizes = np.abs(finite)
    with np.errstate(invalid="ignore", over="ignore"):
        usual = np.median(sizes, axis=0)
        is_float32 = (sizes.astype(np.float32) == sizes).all(axis=0) & (sizes % 1).any(axis=0)
        relative = np.minimum(1e-6 * sizes, np.maximum(1e-3 * np.ptp(finite, axis=0), 1e-2) + 1e-12 * sizes)
        coarse = 1e-5 * sizes + np.minimum(1e-5 * usual, 1e-4)
        tolerance = np.where(is_float32, coarse, relative + np.minimum(1e-13 * usual, 1e-9))
        return (found == expected) | (np.abs(found - expected) <= tolerance) | np.isnan(expected)  # type: ignore[no-any-return]


def judge_mismatch(repeat: Repeat, found: Reals, expected: Reals) -> Verdict:
    """Find out by repeating whether a solution that gave `found`, and not the expected row, is only noisy."""
    started, made = time.monotonic(), 0
    while made < _LEAST_REPEATS or (made < _MOST_REPEATS and time.monotonic() - started < _SECONDS_TO_REPEAT):
        draws = repeat(max(made, 2))
        made += len(draws)
        draws = draws[~np.isnan(draws).all(axis=1), : len(expected)]
        if draws.shape[1] == len(found) and not are_close(draws, found[None]).all():
            return Verdict.NOISY
    return Verdict.DIFFERENT


def has_moved(repeat: Repeat, stored: Reals) -> bool:
    """Say whether fresh draws of a noisy solution lie far from the stored ones, beyond all doubt.

    It is Student's test for each column, with more draws for as long as one is suspicious.
    """
    fresh = repeat(_FIRST_DRAWS)
    while True:
        tests = [_test_shift(old[np.isfinite(old)], new[np.isfinite(new)]) for old, new in zip(stored.T, fresh.T)]  # noqa: B905
        if min(tests) < _CERTAIN and len(fresh) > _FIRST_DRAWS:
            return True
        if min(tests) > _SUSPICIOUS or len(fresh) >= _MOST_DRAWS:
            return False
        more = repeat(len(fresh))
        fresh = np.vstack((fresh, more)) if more.shape[1] == fresh.shape[1] else more


def _test_shift(old: Reals, new: Reals) -> float:
    """Return the p-value for equal means, or 1 if they are too near to matter."""
    from scipy.special import stdtr

    if not len(old) or len(new) < 2 or are_close(new[:, None], old[:1, None]).any():
        return 1
    scale = max(np.abs(old).max(), np.abs(new).max())  # Squares of huge values would overflow.
    old, new, freedom = old / scale, new / scale, len(old) + len(new) - 2
    if not (np.ptp(old) or np.ptp(new)):
        # A win-or-lose objective often repeats itself, so it takes many equal draws on each side.
        return 1 if len(old) < _LEAST_EQUAL_DRAWS else 0 if len(new) >= _MOST_DRAWS else _SUSPICIOUS
    deviation = np.sqrt((len(old) * old.var() + len(new) * new.var()) / freedom)
    shift = abs(new.mean() - old.mean()) / deviation
    return 1 if shift < _LEAST_SHIFT else float(2 * stdtr(freedom, -shift / np.sqrt(1 / len(old) + 1 / len(new))))
