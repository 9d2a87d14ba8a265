"""A trainer gets a `Descent` from its task: an objective with a gradient, and a point to start from."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Point = NDArray[Any]

GRADIENT_CHARGE = 3
"""Training is charged by its arithmetic, in evaluations: a forward pass over the training rows is 1."""


class Objective(Protocol):
    """A trainer descends this function, which counts what is spent. A network's also works in kernels."""

    @property
    def batches(self) -> int:
        """The number of batches in an epoch."""

    def next_batch(self) -> None:
        """Draw rows and a dropout mask. Call it first. Until the next call, the function does not change."""

    def affords(self, charge: float) -> bool:
        """Say whether the allowance covers this many passes over the present batch."""

    def spent(self) -> float: ...

    def loss(self, point: NDArray[Any]) -> float:
        """Return the loss at this point, which takes one pass."""

    def gradient(self, point: NDArray[Any], out: NDArray[Any]) -> float:
        """Fill `out` and return the loss. It takes GRADIENT_CHARGE passes."""


class Descent(NamedTuple):
    objective: Objective
    point: Point
    """The point to start from. The trainer may change it in place."""
    finish: Callable[[Point], Any]
    """Turns the last point into a solution."""


class FunctionObjective:
    """Makes an `Objective` of a Python function of one point and its gradient."""

    batches = 1

    def __init__(
        self, value: Callable[[Point], float], slope: Callable[[Point], ArrayLike], allowance: float = math.inf
    ) -> None:
        self._value, self._slope, self._allowance, self._spent = value, slope, allowance, 0

    def next_batch(self) -> None:
        pass

    def affords(self, charge: float) -> bool:
        return self._spent + charge <= self._allowance

    def spent(self) -> float:
        return self._spent

    def loss(self, point: Point) -> float:
        self._spent += 1
        return np.float64(self._value(point))  # It divides by zero as a kernel does.

    def gradient(self, point: Point, out: Point) -> float:
        self._spent += GRADIENT_CHARGE - 1
        loss = self.loss(point)
        out[:] = self._slope(point) if math.isfinite(loss) else np.nan
        return loss
