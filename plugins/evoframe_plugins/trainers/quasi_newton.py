"""Conjugate gradients and L-BFGS share one line search here (Nocedal and Wright, chapters 3, 5 and 7).

Both compare gradients from step to step, so one training keeps one batch and one dropout mask.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import evoframe as ef
from evoframe import Objective
from evoframe_plugins.trainers.base import GradientTrainer, MethodAndSettings, Vector, assign, combine, dot

_PAIRS = 10
_MOST_TRIALS = 20
_SPARE_TRIALS = 10  # For the first gradient, and for a search that starts badly scaled.
_SUFFICIENT_DECREASE = 1e-4  # Wolfe's c₁.
_CG_CURVATURE, _LBFGS_CURVATURE = 0.1, 0.9  # Wolfe's c₂.

# These are indices into a method's `numbers`.
_STORED = 0  # L-BFGS: the pairs so far.
_DECREASE, _NORM = 0, 1  # Conjugate gradients: the last step's decrease, and its gradient's squared norm.


@dataclass(kw_only=True)
class ConjugateGradient(GradientTrainer):
    """Runs Polak-Ribière conjugate gradients, with a strong Wolfe line search."""

    vectors: ClassVar[int] = 2

    def epoch_charge(self, task: Any) -> float:
        return ef.GRADIENT_CHARGE * (4 + _SPARE_TRIALS / self.epochs)

    def method(self) -> MethodAndSettings:
        return _conjugate_gradient, ()


@dataclass(kw_only=True)
class LBFGS(GradientTrainer):
    """Runs L-BFGS with ten pairs, and a strong Wolfe line search."""

    vectors: ClassVar[int] = 2 * _PAIRS

    def epoch_charge(self, task: Any) -> float:
        return ef.GRADIENT_CHARGE * (2 + _SPARE_TRIALS / self.epochs)

    def method(self) -> MethodAndSettings:
        return _lbfgs, ()


@ef.jitable
def _conjugate_gradient(objective: Objective, point: Vector, vectors: Vector, numbers: Vector, epochs: int) -> None:
    direction = vectors[0]
    previous = vectors[1]
    gradient = np.empty_like(point)
    start = np.empty_like(point)
    objective.next_batch()
    loss = objective.gradient(point, gradient)
    for _ in range(epochs):
        norm = dot(gradient, gradient)
        beta = max((norm - dot(gradient, previous)) / numbers[_NORM], 0.0) if numbers[_DECREASE] > 0 else 0.0
        combine(direction, beta, direction, -1.0, gradient)
        if not dot(gradient, direction) < 0:
            assign(direction, -1.0, gradient)
        if not 0 < norm < math.inf:
            return
        assign(previous, 1.0, gradient)
        # Expect the same decrease as in the last step.
        step = 2 * numbers[_DECREASE] / -dot(gradient, direction) if numbers[_DECREASE] > 0 else 1 / math.sqrt(norm)
        reached = _wolfe_search(objective, point, gradient, loss, direction, step, _CG_CURVATURE, start)
        numbers[_DECREASE] = loss - reached
        numbers[_NORM] = norm
        loss = reached
        if not numbers[_DECREASE] > 0:
            return


@ef.jitable
def _lbfgs(objective: Objective, point: Vector, vectors: Vector, numbers: Vector, epochs: int) -> None:
    gradient, previous = np.empty_like(point), np.empty_like(point)
    direction, start = np.empty_like(point), np.empty_like(point)
    objective.next_batch()
    loss = objective.gradient(point, gradient)
    for _ in range(epochs):
        if not 0 < dot(gradient, gradient) < math.inf:
            return
        stored = int(numbers[_STORED])
        _two_loop_recursion(vectors, stored, gradient, direction)
        assign(previous, 1.0, gradient)
        loss = _wolfe_search(objective, point, gradient, loss, direction, 1.0, _LBFGS_CURVATURE, start)
        if math.isnan(loss):
            if objective.affords(ef.GRADIENT_CHARGE):  # The pairs misled the search.
                numbers[_STORED] = 0
            return
        combine(start, 1.0, point, -1.0, start)
        combine(previous, 1.0, gradient, -1.0, previous)
        if dot(start, previous) > 0:
            assign(vectors[stored % _PAIRS], 1.0, start)
            assign(vectors[_PAIRS + stored % _PAIRS], 1.0, previous)
            numbers[_STORED] += 1


@ef.kernel(allocates=True)
def _two_loop_recursion(pairs: Vector, stored: int, gradient: Vector, direction: Vector) -> None:
    """Set direction = -H gradient, from the last steps s and changes of gradient y."""
    s, y = pairs[:_PAIRS], pairs[_PAIRS:]
    alphas = np.empty(_PAIRS)
    oldest = max(stored - _PAIRS, 0)
    assign(direction, -1.0, gradient)
    for age in range(stored - 1, oldest - 1, -1):
        k = age % _PAIRS
        alphas[k] = dot(s[k], direction) / dot(s[k], y[k])
        combine(direction, 1.0, direction, -alphas[k], y[k])
    k = (stored - 1) % _PAIRS
    scale = dot(s[k], y[k]) / dot(y[k], y[k]) if stored else 1 / math.sqrt(dot(gradient, gradient))
    assign(direction, scale, direction)
    for age in range(oldest, stored):
        k = age % _PAIRS
        beta = dot(y[k], direction) / dot(s[k], y[k])
        combine(direction, 1.0, direction, alphas[k] - beta, s[k])


@ef.jitable
def _wolfe_search(
    objective: Objective,
    point: Vector,
    gradient: Vector,
    loss: float,
    direction: Vector,
    step: float,
    curvature: float,
    start: Vector,
) -> float:
    """Move the point and its gradient along the direction, and return the new loss. `start` gets the old point.

    If no step meets the conditions, take the lowest point seen and return NaN: the gradient is then stale.
    """
    assign(start, 1.0, point)
    first_slope = dot(gradient, direction)
    low, low_loss, low_slope = 0.0, loss, first_slope
    high, high_loss = math.inf, math.inf
    for _ in range(_MOST_TRIALS):
        if not objective.affords(ef.GRADIENT_CHARGE):
            break
        combine(point, 1.0, start, step, direction)
        value = objective.gradient(point, gradient)
        slope = dot(gradient, direction)
        if not (value <= loss + _SUFFICIENT_DECREASE * step * first_slope and value < low_loss):
            high, high_loss = step, value
        elif abs(slope) <= -curvature * first_slope:
            return value
        else:
            if (slope > 0) == (high > low):
                high, high_loss = low, low_loss
            low, low_loss, low_slope = step, value, slope
        if high == math.inf:
            step *= 4
        else:  # The minimum of a parabola through what is known, kept off the ends.
            fall = -low_slope * (high - low)
            share = fall / (2 * (high_loss - low_loss + fall))
            step = low + (high - low) * (min(share, 0.9) if share > 0.1 else 0.1)
    combine(point, 1.0, start, low, direction)
    return math.nan
