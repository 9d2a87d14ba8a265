"""The overstep (vượt khe) line search lands past the line's minimum, and so crosses a ravine."""

import inspect
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

import evoframe as ef
from evoframe import Objective
from evoframe_plugins.trainers.base import GradientTrainer, MethodAndSettings, Vector, assign, combine, dot

_LAST_STEP = 0  # This is an index into a method's `numbers`.

# These four are the paper's.
_FIRST_TRIAL = 0.5
_GROWTH = 1.5  # The bracket grows by this until its end lies past the minimum.
_GAMMA = 0.1  # How far into the bracket each trial lies.
_EPSILON = 0.01  # The search ends when the bracket is this share of its end.

_MOST_GROWTHS = 60
_MOST_TRIALS = 200
_LONGEST_MOVE = 1e10
_SHORTEST_STEP = 1e-20  # This is a multiple of the first trial.
_LEAST_COSINE = 1e-6
_USUAL_TRIALS = 12

_CONVERGED, _AT_MAXITER, _STUCK, _NOT_FINITE = range(4)
_STOPPED = 99  # As in SciPy.
_MESSAGES = {
    _CONVERGED: "The gradient is within gtol.",
    _AT_MAXITER: "It reached maxiter.",
    _STUCK: "No step along the gradient lowers the function.",
    _NOT_FINITE: "The function or its gradient is not finite.",
    _STOPPED: "The callback raised StopIteration.",
}


@dataclass(kw_only=True)
class Overstep(GradientTrainer):
    """Steps past each line's minimum, along the steepest descent or the bisector of it and the last direction."""

    direction: str = "bisector"
    overshoot: float = 0.5
    """The share λ of the line's fall that a step may give back."""

    vectors: ClassVar[int] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        ef.check_choice("direction", self.direction, ("bisector", "steepest"))
        ef.check_number("overshoot", self.overshoot, 0, 1)

    def epoch_charge(self, task: Any) -> float:
        return ef.GRADIENT_CHARGE + _USUAL_TRIALS + _MOST_GROWTHS / self.epochs

    def method(self) -> MethodAndSettings:
        return _overstep, (self.direction == "bisector", float(self.overshoot))


@ef.jitable
def _overstep(
    objective: Objective, point: Vector, vectors: Vector, numbers: Vector, epochs: int, bisect: bool, overshoot: float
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
        last = numbers[_LAST_STEP]
        numbers[_LAST_STEP] = 0
        if not 0 < norm < math.inf:
            return
        if not (bisect and last and _bisect(direction, gradient, norm)):
            assign(direction, -1.0, gradient)
        first = last if last else _FIRST_TRIAL
        step = _line_search(objective, point, direction, loss, first, _LONGEST_MOVE / norm, overshoot, trial)
        combine(point, 1.0, point, step, direction)
        numbers[_LAST_STEP] = step


@ef.jitable
def _bisect(direction: Vector, gradient: Vector, norm: float) -> bool:
    """Set direction = |g| unit(unit(direction) - unit(g)). Return False if that hardly descends."""
    combine(direction, 1 / np.sqrt(dot(direction, direction)), direction, -1 / norm, gradient)
    length = math.sqrt(dot(direction, direction))
    if not -dot(direction, gradient) > _LEAST_COSINE * length * norm:
        return False
    assign(direction, norm / length, direction)
    return True


@ef.jitable
def _line_search(
    objective: Objective,
    point: Vector,
    direction: Vector,
    start: float,
    first: float,
    longest: float,
    overshoot: float,
    trial: Vector,
) -> float:
    """Return a step t whose h(t) is past the lowest value seen and yet well below `start`, or 0 if none descends."""
    low, lowest = 0.0, start
    high = min(first, longest)
    at_high = _loss_along(objective, point, direction, high, trial)
    for _ in range(_MOST_GROWTHS):
        if not (at_high < lowest and high < longest):
            break
        low, lowest = high, at_high
        high = min(_GROWTH * high, longest)
        at_high = _loss_along(objective, point, direction, high, trial)
    for _ in range(_MOST_TRIALS):
        if high - low <= _EPSILON * high or high <= _SHORTEST_STEP * first or not objective.affords(1.0):
            break
        theta = low + _GAMMA * (high - low)
        value = _loss_along(objective, point, direction, theta, trial)
        if value < lowest:
            low, lowest = theta, value
        elif _is_overstep(value, start, lowest, overshoot):
            return theta
        else:
            high, at_high = theta, value
    return high if _is_overstep(at_high, start, lowest, overshoot) else low


@ef.jitable
def _is_overstep(value: float, start: float, lowest: float, overshoot: float) -> bool:
    return value < start and value - lowest <= overshoot * (start - lowest)


@ef.jitable
def _loss_along(objective: Objective, point: Vector, direction: Vector, step: float, trial: Vector) -> float:
    """Return h(step), the loss after that step, or +inf if it is not finite or not affordable."""
    combine(trial, 1.0, point, step, direction)
    value = objective.loss(trial) if objective.affords(1.0) else math.inf
    return value if math.isfinite(value) else math.inf


def minimize_overstep(
    fun: Callable[..., float],
    x0: ArrayLike,
    args: tuple[Any, ...] = (),
    jac: Callable[..., ArrayLike] | None = None,
    callback: Callable[..., None] | None = None,
    bounds: object = None,
    constraints: object = (),
    tol: float = 1e-5,
    gtol: float | None = None,
    maxiter: int | None = None,
    direction: str = "bisector",
    overshoot: float = 0.5,
    **unknown: object,
) -> Any:
    """Minimise with the overstep search. Pass this to `scipy.optimize.minimize` as `method=`.

    Without `jac`, it uses finite differences. `gtol` bounds the gradient's largest entry.
    """
    from scipy.optimize import OptimizeResult, OptimizeWarning, approx_fprime

    # SciPy asks methods to accept any argument that it may add, so this cannot be an error.
    ignored = [name for name, value in unknown.items() if value is not None and name != "disp"]
    if ignored:
        warnings.warn(f"The overstep search ignores {', '.join(ignored)}.", OptimizeWarning, stacklevel=3)
    maxiter = 100_000 if maxiter is None else maxiter
    if bounds is not None or constraints:
        raise ef.EvoframeError("The overstep search takes no bounds or constraints here. For bounds, use ef.Task.")
    method, settings = Overstep(direction=direction, overshoot=overshoot).method()
    state = OptimizeResult(x=np.array(x0, np.float64), nit=0, nfev=0, njev=0, status=None)

    def value(point: Any) -> float:
        state.nfev += 1
        return float(np.asarray(fun(point.copy(), *args)).item())

    def evaluate() -> None:
        state.fun = value(state.x)
        state.njev += 1
        gradient = jac(state.x.copy(), *args) if jac else approx_fprime(state.x, value)
        state.jac = np.asarray(gradient, np.float64).reshape(state.x.shape)

    # The search starts at the point that `evaluate` has just seen, so it need not be evaluated twice.
    objective = ef.FunctionObjective(lambda point: state.fun if point is state.x else value(point), lambda _: state.jac)
    vectors = np.zeros((1, len(state.x)))
    numbers = np.zeros(1)
    failures = 0
    evaluate()
    while state.status is None:
        if not np.isfinite([state.fun, *state.jac]).all():
            state.status = _NOT_FINITE
        elif np.abs(state.jac).max() <= (tol if gtol is None else gtol):
            state.status = _CONVERGED
        elif failures == 2:  # After one failure, it tries the steepest descent afresh.
            state.status = _STUCK
        elif state.nit >= maxiter:
            state.status = _AT_MAXITER
        else:
            state.x = state.x.copy()
            state.nit += 1
            method(objective, state.x, vectors, numbers, 1, *settings)
            failures = 0 if numbers[_LAST_STEP] else failures + 1
            evaluate()
            state.status = _report(callback, OptimizeResult(x=state.x, fun=state.fun)) if callback else None
    state.success = state.status == _CONVERGED
    state.message = _MESSAGES[state.status]
    return state


def _report(callback: Callable[..., None], progress: Any) -> int | None:
    """Call the user's callback in either of its two documented forms, which SciPy leaves to a custom method."""
    try:
        if set(inspect.signature(callback).parameters) == {"intermediate_result"}:
            callback(intermediate_result=progress)
        else:
            callback(progress.x)
    except StopIteration:
        return _STOPPED
    return None
