"""The overstep (vượt khe) line search: land past the line's minimum, and so cross a ravine."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.trainers.base import GradientTrainer, Method, Vector, assign, combine, dot

LAST_STEP = 0  # Its place among the remembered numbers.

# These four are the paper's.
_FIRST_TRIAL = 0.5
_GROWTH = 1.5  # Of the bracket, until its end lies past the minimum.
_GAMMA = 0.1  # How far into the bracket each trial lies.
_EPSILON = 0.01  # The search ends when the bracket is this share of its end.

_MOST_GROWTHS = 60
_MOST_TRIALS = 200
_LONGEST_MOVE = 1e10
_SHORTEST_STEP = 1e-20  # Times the first trial.
_LEAST_COSINE = 1e-6
_USUAL_TRIALS = 12


@dataclass(kw_only=True)
class Overstep(GradientTrainer):
    """Steps past each line's minimum, along the steepest descent or the bisector of it and the last direction."""

    direction: str = "bisector"
    overshoot: float = 0.5
    """λ: how much of the line's fall a step may give back."""

    vectors: ClassVar[int] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_choice("direction", self.direction, ("bisector", "steepest"))
        ef.check_number("overshoot", self.overshoot, 0, 1)

    def epoch_charge(self, task: Any) -> float:
        return ef.GRADIENT_CHARGE + _USUAL_TRIALS + _MOST_GROWTHS / self.epochs

    def method(self) -> tuple[Method, tuple[Any, ...]]:
        return _overstep, (self.direction == "bisector", float(self.overshoot))


@ef.jitable
def _overstep(
    objective: ef.Objective,
    point: Vector,
    vectors: Vector,
    numbers: Vector,
    epochs: int,
    bisect: bool,
    overshoot: float,
) -> None:
    direction = vectors[0]
    gradient = np.empty_like(point)
    trial = np.empty_like(point)
    for _ in range(epochs * objective.batches):
        objective.next_batch()
        if not objective.affords(ef.GRADIENT_CHARGE + 1):
            return
        loss = objective.gradient(point, gradient)
        norm = math.sqrt(dot(gradient, gradient))
        last = numbers[LAST_STEP]
        numbers[LAST_STEP] = 0
        if not 0 < norm < math.inf:
            return
        if not (bisect and last and _bisect(direction, gradient, norm)):
            assign(direction, -1.0, gradient)
        first = last if last else _FIRST_TRIAL
        step = _search(objective, point, direction, loss, first, _LONGEST_MOVE / norm, overshoot, trial)
        combine(point, 1.0, point, step, direction)
        numbers[LAST_STEP] = step


@ef.jitable
def _bisect(direction: Vector, gradient: Vector, norm: float) -> bool:
    """direction = |g| unit(unit(direction) - unit(g)), or False where that hardly descends."""
    combine(direction, 1 / np.sqrt(dot(direction, direction)), direction, -1 / norm, gradient)
    length = math.sqrt(dot(direction, direction))
    if not -dot(direction, gradient) > _LEAST_COSINE * length * norm:
        return False
    assign(direction, norm / length, direction)
    return True


@ef.jitable
def _search(
    objective: ef.Objective,
    point: Vector,
    direction: Vector,
    start: float,
    first: float,
    longest: float,
    overshoot: float,
    trial: Vector,
) -> float:
    """A step t whose h(t) is past the lowest value seen and yet well below h(0) = start, or 0 if none descends."""
    low, lowest = 0.0, start
    high = min(first, longest)
    at_high = _along(objective, point, direction, high, trial)
    for _ in range(_MOST_GROWTHS):
        if not (at_high < lowest and high < longest):
            break
        low, lowest = high, at_high
        high = min(_GROWTH * high, longest)
        at_high = _along(objective, point, direction, high, trial)
    for _ in range(_MOST_TRIALS):
        if high - low <= _EPSILON * high or high <= _SHORTEST_STEP * first or not objective.affords(1.0):
            break
        theta = low + _GAMMA * (high - low)
        value = _along(objective, point, direction, theta, trial)
        if value < lowest:
            low, lowest = theta, value
        elif _oversteps(value, start, lowest, overshoot):
            return theta
        else:
            high, at_high = theta, value
    return high if _oversteps(at_high, start, lowest, overshoot) else low


@ef.jitable
def _oversteps(value: float, start: float, lowest: float, overshoot: float) -> bool:
    return value < start and value - lowest <= overshoot * (start - lowest)


@ef.jitable
def _along(objective: ef.Objective, point: Vector, direction: Vector, step: float, trial: Vector) -> float:
    """h(step), or +inf where it is not finite or not affordable."""
    combine(trial, 1.0, point, step, direction)
    value = objective.loss(trial) if objective.affords(1.0) else math.inf
    return value if math.isfinite(value) else math.inf
