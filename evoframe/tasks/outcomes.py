"""From what a task returns to what a search compares. Signs and numbers that are not finite are handled only here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvoframeError

Values = NDArray[np.float64]
"""What a task returned for a batch, with its own signs. A failed evaluation has NaN."""
Costs = NDArray[np.float64]


class Outcomes(NamedTuple):
    """For each solution of one task's batch. Lower is better, and whatever was not finite is +inf."""

    costs: Costs
    are_finite: bool
    validation: Costs | None = None


def as_values(returned: ArrayLike, count: int, task: str, hint: str = "") -> Values:
    """A checked copy, since an objective may fill the same array again. `hint` follows a complaint about its shape."""
    if type(returned) is np.ndarray and returned.shape == (count,) and returned.dtype == np.float64:
        return returned.copy()
    try:
        values = np.ma.filled(returned, np.nan) if np.ma.isMaskedArray(returned) else np.asarray(returned)
        values = values.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise EvoframeError(f"The costs of task {task!r} must be real numbers, not {returned!r:.80}.") from error
    if values.shape not in ((count,), (count, 1)):
        raise EvoframeError(
            f"Task {task!r} needs one cost for each of {count} solutions, and got shape {values.shape}.{hint}"
        )
    return values.reshape(count)


def as_outcomes(values: Values, sign: int, validation: Values | None = None) -> Outcomes:
    costs = values if sign > 0 else -values
    finite = np.isfinite(costs)
    are_finite = np.count_nonzero(finite) == len(costs)  # Quicker than all().
    if not are_finite:
        costs = np.where(finite, costs, np.inf)
    if validation is not None:
        validation = np.where(finite & np.isfinite(validation), sign * validation, np.inf)
    return Outcomes(costs, are_finite, validation)
