"""Whether a task still gives the costs that were stored, or that a worker reported."""

import time
from collections.abc import Callable

import numpy as np

from evoframe.errors import EvaluationError
from evoframe.tasks.outcomes import Costs

_FEW = 3  # Solutions that are tried whatever they cost.
_CHEAP = 0.1  # Seconds. If those took less, all the rest are tried too.
_REPEATS_TO_SEE_NOISE, _REPEATS_TO_MEASURE_IT = 6, 12
_DEVIATIONS = 7


def agrees(evaluate: Callable[[slice], Costs], expected: Costs) -> bool:
    """`evaluate` gives the costs of these solutions anew, with NaN for an evaluation that failed."""
    started = time.monotonic()
    if not _agrees_on(evaluate, expected, slice(_FEW)):
        return False
    is_cheap = time.monotonic() - started < _CHEAP
    return len(expected) <= _FEW or not is_cheap or _agrees_on(evaluate, expected, slice(_FEW, None))


def _agrees_on(evaluate: Callable[[slice], Costs], all_expected: Costs, rows: slice) -> bool:
    """Other costs mean another task, unless the task differs as much from itself: then it is noisy."""
    expected, tolerance = all_expected[rows], _tolerance(all_expected)[rows]
    draws = evaluate(rows)[None]
    if draws.shape[1:] != expected.shape:
        return False
    while True:
        is_close = _is_close(draws[-1], expected, tolerance)
        has_failed = np.isnan(draws[-1])
        if (is_close | has_failed).all() and is_close.any():
            return True
        repeats = (len(draws) - 1) * len(expected)
        if not np.isnan(draws).all() and (~_is_close(draws, draws[0], tolerance) & ~np.isnan(draws)).any():
            if _is_within_noise(draws, expected):
                return True
            if repeats >= _REPEATS_TO_MEASURE_IT:
                return False
        elif repeats >= _REPEATS_TO_SEE_NOISE:
            if np.isnan(draws).all():
                raise EvaluationError("Every stored solution now fails, so it cannot be seen whose work this is.")
            return False
        draws = np.concatenate((draws, evaluate(rows)[None]))


def _tolerance(costs: Costs) -> Costs:
    """Last bits differ between CPUs, and between a batch and one solution. Near an optimum they are all there is."""
    sizes = np.abs(np.where(np.isfinite(costs), costs, 0))
    with np.errstate(over="ignore"):
        is_float32 = (sizes.astype(np.float32) == sizes).all()
    return 1e-6 * sizes + (1e-5 if is_float32 else 1e-13) * np.median(sizes, axis=0)  # type: ignore[no-any-return]


def _is_close(found: Costs, expected: Costs, tolerance: Costs) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
    with np.errstate(invalid="ignore", over="ignore"):
        return (found == expected) | (np.abs(found - expected) <= tolerance)  # type: ignore[no-any-return]


def _is_within_noise(draws: Costs, expected: Costs) -> bool:
    """For most of the solutions, since noise may have long tails."""
    finite = np.ma.masked_invalid(draws)
    deviation = np.ma.sqrt(finite.var(axis=0, ddof=1).mean(axis=0))
    distance = np.ma.abs(finite.mean(axis=0) - np.ma.masked_invalid(expected))
    is_near = np.ma.filled(distance <= _DEVIATIONS * deviation, False) | (draws == expected).any(axis=0)
    return bool((is_near.mean(axis=0) > 0.5).all())
