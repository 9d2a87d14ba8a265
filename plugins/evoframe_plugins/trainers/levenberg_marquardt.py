"""The Levenberg-Marquardt method takes damped Gauss-Newton steps."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import evoframe as ef
from evoframe import Objective
from evoframe_plugins.trainers.base import GradientTrainer, MethodAndSettings, Vector, assign, combine, dot

MAX_WEIGHTS = 3000  # Its matrix grows with their square, and its solution with their cube.

_DAMPING = 0  # This is an index into a method's `numbers`.
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-2, 1e-8, 1e6
_FACTOR = 3  # The damping falls by this after a good step, and rises by it after a bad one.
_MOMENTUM = 0.8  # The cheap steps have this momentum.
_TRIALS = 4  # The budget allows this many for each step, on average.


@dataclass(kw_only=True)
class LevenbergMarquardt(GradientTrainer):
    """This is the strongest trainer for small networks. A step is charged 3 + weights / 2, and 1 for each trial."""

    standardise: bool = True
    reuse: int = 0
    """Up to this many cheap steps, with momentum, follow each full one on the same matrix."""

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_number("reuse", self.reuse, 0, 1000, whole=True)

    def epoch_charge(self, task: Any) -> float:
        if not isinstance(task, ef.NetworkTask) or task.dimension > MAX_WEIGHTS:
            raise ef.EvoframeError(
                f"levenberg-marquardt is for a given architecture of at most {MAX_WEIGHTS:,} weights, "
                f"which task {task.name!r} is not. Use lbfgs or adam."
            )
        return ef.GRADIENT_CHARGE + task.dimension / 2 + _TRIALS + self.reuse * (ef.GRADIENT_CHARGE + 2)

    def method(self) -> MethodAndSettings:
        return _levenberg_marquardt, (int(self.reuse),)


@ef.jitable
def _levenberg_marquardt(
    objective: Any, point: Vector, vectors: Vector, numbers: Vector, epochs: int, reuse: int
) -> None:
    size = len(point)
    gradient, trial = np.empty_like(point), np.empty_like(point)
    matrix = np.empty((size, size), np.float32)
    factor = np.empty((size, size))
    step = np.empty(size)
    move = np.empty(size)
    damping = numbers[_DAMPING] if 0 < numbers[_DAMPING] <= _MOST_DAMPING else _FIRST_DAMPING
    for _ in range(epochs * objective.batches):
        objective.next_batch()
        if damping > _MOST_DAMPING or not objective.affords(ef.GRADIENT_CHARGE + size / 2 + 1):
            break
        loss = start = objective.gradient(point, gradient)
        objective.curvature(point, matrix)
        while not loss < start and damping <= _MOST_DAMPING and objective.affords(1.0):
            if _factorise(matrix, damping, factor):
                _solve(factor, gradient, move)
                loss = _move_if_better(objective, point, move, start, trial)
            damping = max(damping / _FACTOR, _LEAST_DAMPING) if loss < start else damping * _FACTOR
        for _ in range(reuse):
            if not (loss < start and objective.affords(ef.GRADIENT_CHARGE + 2.0)):
                break
            start = objective.gradient(point, gradient)
            _solve(factor, gradient, step)
            combine(move, _MOMENTUM, move, 1.0, step)
            loss = _move_if_better(objective, point, move, start, trial)
            if not loss < start:
                assign(move, 0.5, step)
                loss = _move_if_better(objective, point, move, start, trial)
    numbers[_DAMPING] = damping


@ef.jitable
def _move_if_better(objective: Objective, point: Vector, move: Vector, loss: float, trial: Vector) -> float:
    combine(trial, 1.0, point, -1.0, move)
    value = objective.loss(trial)
    if value < loss:
        assign(point, 1.0, trial)
    return value


@ef.kernel
def _factorise(matrix: Vector, damping: float, factor: Vector) -> bool:
    """Write the Cholesky factor of matrix + damping I. Return False if rounding has made that indefinite.

    LAPACK would start threads of its own inside ours, and its last bits depend on their number.
    """
    for row in range(len(factor)):
        for column in range(row):
            rest = matrix[row, column] - dot(factor[row, :column], factor[column])
            factor[row, column] = rest / factor[column, column]
        pivot = matrix[row, row] + damping - dot(factor[row, :row], factor[row])
        if not pivot > 0:
            return False
        factor[row, row] = math.sqrt(pivot)
    return True


@ef.kernel
def _solve(factor: Vector, gradient: Vector, step: Vector) -> None:
    for row in range(len(step)):
        step[row] = (gradient[row] - dot(factor[row, :row], step)) / factor[row, row]
    for row in range(len(step) - 1, -1, -1):
        solved = step[row] = step[row] / factor[row, row]
        for column in range(row):
            step[column] -= factor[row, column] * solved
