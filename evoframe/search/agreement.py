"""Whether a task still gives the costs that were stored, or that a worker reported."""

import time
from collections.abc import Callable
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvaluationError
from evoframe.tasks.outcomes import Costs

_FEW = 3  # Solutions that are tried whatever they cost.
_CHEAP = 0.1  # Seconds. If those took less, all the rest are tried too.
_EVALUATIONS_TO_SEE_NOISE, _EVALUATIONS_TO_MEASURE_IT = 6, 12
_DEVIATIONS = 7


class IfNoisy(Enum):
    """What to conclude if a task differs from itself."""

    JUDGE = auto()
    """It agrees if the expected costs lie within its noise."""
    ACCEPT = auto()
    REFUSE = auto()


def agrees(evaluate: Callable[[slice], Costs], expected: Costs, if_noisy: IfNoisy, tries_all: bool) -> bool:
    """`evaluate` gives the costs of these solutions anew, with NaN for an evaluation that failed."""
    tolerance = _tolerance(expected)

    def agrees_on(rows: slice) -> bool:
        return _agrees(lambda: evaluate(rows), expected[rows], tolerance[rows], if_noisy)

    started = time.monotonic()
    if not agrees_on(slice(_FEW)):
        return False
    goes_on = tries_all or time.monotonic() - started < _CHEAP
    return len(expected) <= _FEW or not goes_on or agrees_on(slice(_FEW, None))


def _agrees(evaluate: Callable[[], Costs], expected: Costs, tolerance: Costs, if_noisy: IfNoisy) -> bool:
    """Other costs mean another task, unless it differs as much from itself. Only repeating can show which."""
    draws = np.empty((0, *expected.shape))
    is_noisy = False
    while (len(draws) - 1) * len(expected) < (_EVALUATIONS_TO_MEASURE_IT if is_noisy else _EVALUATIONS_TO_SEE_NOISE):
        found = evaluate()
        if found.shape != expected.shape:
            return False
        is_close = _is_close(found, expected, tolerance)
        if is_close.any() and (is_close | np.isnan(found)).all():
            return True
        draws = np.concatenate((draws, found[None]))
        is_noisy = bool((~_is_close(draws, draws[0], tolerance) & ~np.isnan(draws) & ~np.isnan(draws[0])).any())
        if is_noisy and if_noisy is not IfNoisy.JUDGE:
            return if_noisy is IfNoisy.ACCEPT
        if is_noisy and _is_within_noise(draws, expected):
            return True
    if np.isnan(draws).all():
        raise EvaluationError("Every stored solution now fails, so it cannot be seen whose work this is.")
    return False


def _tolerance(costs: Costs) -> Costs:
    """Last bits differ between CPUs, and between a batch and one solution. Near an optimum they are all there is.

    Each allowance has a cap, so that a huge penalty or offset hides no real difference.
    """
    finite = np.where(np.isfinite(costs), costs, 0)
    sizes = np.abs(finite)
    usual = np.median(sizes, axis=0)
    with np.errstate(over="ignore"):
        is_float32 = (sizes.astype(np.float32) == sizes).all() and (sizes % 1).any()
        spread = np.ptp(finite, axis=0)
    if is_float32:
        return 1e-5 * sizes + np.minimum(1e-5 * usual, 1e-4)  # type: ignore[no-any-return]
    relative = np.minimum(1e-6 * sizes, np.maximum(1e-3 * spread, 1e-2) + 1e-12 * sizes)
    return relative + np.minimum(1e-13 * usual, 1e-9)  # type: ignore[no-any-return]


def _is_close(found: Costs, expected: Costs, tolerance: Costs) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore", over="ignore"):
        return (found == expected) | (np.abs(found - expected) <= tolerance)  # type: ignore[no-any-return]


def _is_within_noise(draws: Costs, expected: Costs) -> bool:
    """For most of the solutions, since noise may have long tails."""
    finite = np.ma.masked_invalid(draws)
    deviation = np.ma.sqrt(finite.var(axis=0, ddof=1).mean(axis=0))
    distance = np.ma.abs(finite.mean(axis=0) - np.ma.masked_invalid(expected))
    is_near = np.ma.filled(distance <= _DEVIATIONS * deviation, False) | (draws == expected).any(axis=0)
    return bool((is_near.mean(axis=0) > 0.5).all())
