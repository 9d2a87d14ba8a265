"""Checks the bounds that a user gives a task."""

from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from evoframe.arrays import Mask, Reals
from evoframe.errors import EvoframeError
from evoframe.jit import frozen


def as_bounds(task: str, lower: ArrayLike, upper: ArrayLike, integers: ArrayLike) -> tuple[Reals, Reals, Mask]:
    """Return each variable's least and greatest value, and whether it is whole."""
    try:
        lower, upper = np.array(lower, np.float64), np.array(upper, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise EvoframeError(f"The bounds of task {task!r} must be numbers: {error}") from error
    shapes = {lower.shape, upper.shape} - {()}
    if len(shapes) != 1 or max(lower.ndim, upper.ndim) > 1 or (0,) in shapes:
        raise EvoframeError(
            f"The bounds of task {task!r} are shaped {lower.shape} and {upper.shape}. "
            "Each needs one value a variable, as in [-5] * 10, though one of them may be a single number."
        )
    whole = _as_mask(task, integers, max(lower.size, upper.size))
    lower, upper = np.where(whole, np.ceil(lower), lower), np.where(whole, np.floor(upper), upper)
    with np.errstate(all="ignore"):
        wrong = ~(np.isfinite(upper - lower) & (lower <= upper))
    if wrong.any():
        at = wrong.argmax()
        raise EvoframeError(
            f"The bounds of task {task!r} are crossed or not finite: at index {at}, "
            f"lower is {lower[at]} and upper is {upper[at]}{', as whole numbers' if whole[at] else ''}."
        )
    return frozen(lower), frozen(upper), frozen(whole)


def as_point(task: str, optimum: ArrayLike, lower: Reals, upper: Reals) -> Reals:
    with suppress(TypeError, ValueError, OverflowError):
        point = np.full(lower.shape, optimum, np.float64)
        if np.shape(optimum) in ((), lower.shape) and ((lower <= point) & (point <= upper)).all():
            return point
    raise EvoframeError(f"The optimum of task {task!r} must be {len(lower)} numbers in bounds, not {optimum!r:.80}.")


def _as_mask(task: str, integers: ArrayLike, dimension: int) -> Mask:
    mask, chosen = np.zeros(dimension, np.bool_), np.asarray(integers)
    try:
        mask[chosen if chosen.size else []] = True
    except IndexError as error:
        raise EvoframeError(
            f"The integers of task {task!r} must be indices below {dimension}, {dimension} booleans, or True: {error}"
        ) from error
    if chosen.dtype != np.bool_ and mask.sum() < chosen.size:  # Such as [0, 1, 1], meant as a mask.
        raise EvoframeError(f"The integers of task {task!r} repeat an index. Write a mask with True and False.")
    return mask
