"""What a trainer gets from a task."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.contracts import GRADIENT_CHARGE, Objective

Point = NDArray[Any]


class Descent(NamedTuple):
    objective: Objective
    point: Point
    """Where to start. The trainer may change it in place."""
    finish: Callable[[Point], Any]
    """From the last point to a solution."""


class FunctionObjective:
    """A Python function of one point, with its gradient, as an `Objective`."""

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
